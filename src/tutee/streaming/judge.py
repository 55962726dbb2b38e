"""Deciding that a student is ready, and that it no longer is."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

from tutee.errors import TuteeError, listing
from tutee.stats.classes import key, missing
from tutee.streaming import readiness
from tutee.streaming.monitor import Monitor

_TEACHERS_LIKELY_ERROR = 0.15


class Judge:
    STATE = ("monitor", "ready", "_errors")

    def __init__(self, classes: Sequence[str], accuracy: float | None, recalls: Mapping[str, float]) -> None:
        """`accuracy` and `recalls` are the goals. With none, a student is never ready."""
        self._goals = [*recalls.values(), *([] if accuracy is None else [accuracy])]
        for goal in self._goals:
            if not isinstance(goal, Real) or not 0 < float(goal) < 1:
                raise TuteeError(f"a goal must lie between 0 and 1, such as 0.95, not {goal!r}")
        self._classes, self._accuracy, self._recalls = list(classes), accuracy, recalls
        self.monitor = Monitor(len(classes))
        self.errors: readiness.Errors | None = None
        self.ready = False

    @property
    def _errors(self) -> dict[str, Any] | None:
        return vars(self.errors) if self.errors else None

    @_errors.setter
    def _errors(self, saved: dict[str, Any] | None) -> None:
        self.errors = readiness.Errors(**saved) if saved else None

    def record(self, label: int, answer: int, true: bool) -> bool:
        """Count an answer against a true label or a verdict. True if that shows a drift."""
        event = self.monitor.record(label, answer, true)
        if event == "look" and self._goals and (estimate := self.estimate()):
            if self.ready and not self._reached(estimate, lambda bounds: bounds.high):
                self.monitor.declare_drift()
                event = "drift"
            elif not self.ready and self._reached(estimate, lambda bounds: bounds.low):
                self.ready = True
                self.monitor.hold(1 - min(self._goals) + _TEACHERS_LIKELY_ERROR)
        self.ready &= event != "drift"
        return event == "drift"

    @property
    def is_blind(self) -> bool:
        """Whether there is a goal, and nothing to judge it by."""
        return bool(self._goals and not self.errors and not self.monitor.counts()[1].any())

    def estimate(self) -> readiness.Accuracy | None:
        by_teacher, by_truth = self.monitor.counts()
        return readiness.estimate(self._classes, by_teacher, by_truth, self.errors, self.monitor.looks)

    def grow(self, name: str) -> None:
        self._classes.append(name)
        self.monitor.grow()
        self.errors, self.ready = None, False

    def check_goals(self) -> None:
        """Not on creation, since the rules may yet add the class."""
        if unknown := missing(self._recalls, self._classes):
            raise TuteeError(f"there is a goal for {listing(unknown)}, and the student has {listing(self._classes)}")

    def _reached(self, estimate: readiness.Accuracy, edge: Callable[[readiness.Bounds], float]) -> bool:
        recalls = {key(name): edge(bounds) for name, bounds in estimate.recalls.items()}
        recalled = all(recalls.get(key(name), 0) >= level for name, level in self._recalls.items())
        return recalled and edge(estimate.balanced) >= (self._accuracy or 0)
