"""Teachers, rules and students at work on one stream. A bad sample is skipped and counted."""

import logging
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from tutee.errors import TuteeError, listing
from tutee.streaming.labeller import Evidence, Labeller
from tutee.streaming.learner import Learner
from tutee.streaming.moments import RESERVED, Moment, report_skip


class Verdict(NamedTuple):
    id: object
    student: str
    answer: str | None
    """What the student took the sample for, before learning from it."""
    label: str | None
    """The true label, or else the class that the rules favour."""
    state: Literal["learned", "answered", "ready", "skipped", "waiting"]


class Classroom:
    STATE = ("skipped", "first_fault", "unheard")

    def __init__(self, labeller: Labeller, learners: Mapping[str, Learner]) -> None:
        """`learners` is keyed like `labeller.lessons`."""
        self.labeller, self.learners = labeller, learners
        for name, learner in learners.items():
            learner.meet(labeller.lessons[name])
        self._keys = {*RESERVED, *labeller.teachers, *map(str.casefold, learners)}
        self.skipped = 0
        self.first_fault: str | None = None
        self.unheard = Counter[str]()
        """For each teacher, the moments for which it had no output."""

    def present(self, moment: Moment) -> list[str]:
        return [name for name in self.learners if moment.inputs.get(name.casefold()) is not None]

    def step(self, moment: Moment) -> list[Verdict]:
        """A verdict for each student that has a sample in a moment that also holds the teachers' outputs."""
        if moment.fault or not (present := self.present(moment)):
            return self.skip(moment, list(self.learners), moment.fault or f"no sample for {listing(self.learners)}")
        outputs = {name: moment.inputs.get(name) for name in self.labeller.needs}
        try:
            evidence = self.labeller(**outputs)
        except TuteeError as error:
            return self.skip(moment, present, str(error))
        for name, output in outputs.items():
            if output is None:
                self.unheard[name] += 1
                if self.unheard[name] == 1 and (unused := [key for key in moment.inputs if key not in self._keys]):
                    logging.getLogger("tutee").warning("%r has no %s, but has %r", moment.id, name, unused)
        return [self._teach(name, moment, evidence.get(name)) for name in present]

    def teach(self, moment: Moment, evidence: Mapping[str, Evidence]) -> list[Verdict]:
        return [self._teach(name, moment, evidence.get(name)) for name in self.present(moment)]

    def answer(self, moment: Moment) -> list[Verdict]:
        """For a sample whose label is yet to come. A bad one is reported when its turn comes."""
        verdicts = []
        for name in self.present(moment):
            with suppress(TuteeError):
                answer = self.learners[name].predict_one(moment.inputs[name.casefold()])
                verdicts.append(Verdict(moment.id, name, answer, None, "waiting"))
        return verdicts

    def _teach(self, name: str, moment: Moment, evidence: Evidence | None) -> Verdict:
        learner, truth = self.learners[name], moment.labels.get(name.casefold())
        label, was_ready = evidence if truth in (None, "") else str(truth), learner.ready
        try:
            answer = learner.learn_one(moment.inputs[name.casefold()], label)
        except TuteeError as error:
            return self.skip(moment, [name], f"{name}: {error}")[0]
        said = label.verdict if isinstance(label, Evidence) else label
        return Verdict(moment.id, name, answer, said, "ready" if was_ready else "learned" if label else "answered")

    def skip(self, moment: Moment, students: list[str], reason: str) -> list[Verdict]:
        self.skipped += 1
        self.first_fault = self.first_fault or reason
        report_skip(moment, reason, self.skipped)
        return [Verdict(moment.id, name, None, None, "skipped") for name in students]
