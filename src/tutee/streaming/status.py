"""What a learner says about itself."""

import numpy as np

from tutee.arrays import Array
from tutee.records import Record
from tutee.streaming.readiness import Accuracy
from tutee.tables import table


class ClassScore(Record):
    count: int
    precision: float
    recall: float
    f1: float


def class_scores(classes: list[str], counts: Array) -> dict[str, ClassScore]:
    """From counts of (label, answer)."""
    hits, labelled, answered = np.diag(counts), counts.sum(1), counts.sum(0)
    precision, recall, f1 = (hits / np.maximum(total, 0.5) for total in (answered, labelled, (answered + labelled) / 2))
    return {
        name: ClassScore(count=labelled[c], precision=precision[c], recall=recall[c], f1=f1[c])
        for c, name in enumerate(classes)
    }


class Status(Record):
    """Scores are of recent answers, each given before the sample was learned."""

    seen: int
    learned: int
    dropped: int
    """Updates that were not finite."""
    agreement: float | None
    """With the labels as given, right or wrong."""
    per_class: dict[str, ClassScore]
    """Against those labels too."""
    confusion: tuple[tuple[int, ...], ...]
    """Counts of (label, answer), in the order of `per_class`."""
    accuracy: Accuracy | None
    """None without true labels or a calibrated teacher."""
    ready: bool
    drifts: int
    learning: tuple[str, ...]
    """The tensors that learn. The model's others are frozen."""
    frozen: tuple[str, ...]
    notes: tuple[str, ...]

    def __str__(self) -> str:
        unknown = "not known: that takes true labels, or calibrated teachers whose rules give one class each time"
        facts = {
            "Samples": f"{self.seen} seen, {self.learned} learned"
            + (f", {self.dropped} dropped" if self.dropped else ""),
            "Agreement": "none yet" if self.agreement is None else f"{self.agreement:.0%} with the labels",
            "Accuracy": f"{self.accuracy.balanced} balanced, from {self.accuracy.basis}" if self.accuracy else unknown,
            "State": ("ready" if self.ready else "learning") + (f", after {self.drifts} drifts" if self.drifts else ""),
            "Layers": f"only {', '.join(self.learning)} learn" if self.frozen else "all learn",
        }
        header = ["class", "labels", "precision", "recall", "F1"]
        rows = [[n, s.count, f"{s.precision:.2f}", f"{s.recall:.2f}", f"{s.f1:.2f}"] for n, s in self.per_class.items()]
        return f"{table([*facts.items(), *(('Note', note) for note in self.notes)])}\n\n{table([header, *rows])}"
