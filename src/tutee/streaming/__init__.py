"""Learning on from a stream that other models label: rules, teachers, the learner and its readiness."""
