"""One self-contained HTML page about an onboarding, an evaluation or a stream."""
