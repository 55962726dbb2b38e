"""How far to believe an onboarded model: its probabilities, and its accuracy."""

from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.model.metadata import HEAD_BIAS, HEAD_WEIGHT
from tutee.model.model import Model
from tutee.pool.rehearsal import Rehearsal
from tutee.samples.extent import Extent
from tutee.stats.calibration import Calibration, temperature_for
from tutee.stats.intervals import Estimate, later_accuracy
from tutee.stats.metrics import confusion

FEWEST_LABELS = 8
_TYPICAL_WITHOUT_A_POOL = 0.75
_SUREST = 0.99
_WITH_DRIFT = "allowing for the drift between sittings seen in the pool"
_WITHOUT_DRIFT = "for this sitting only: the pool shows nothing of drift"


@dataclass(frozen=True)
class Student:
    model: Model
    logits: Array
    """For the target's rows."""
    fidelity: float
    """How often it gives its teacher's answer."""


def assess(
    student: Student, true: Array, predicted: Array, held_out: str, rehearsal: Rehearsal, extents: tuple[Extent, ...]
) -> tuple[Model, Estimate | None]:
    """The model, as confident as it is expected to be right, and an estimate if the labels support one.

    `predicted` holds the teacher's answers for the labels `true`, each left out in turn.
    """
    rows, n_classes = student.logits.shape
    # Plenty of unlabelled rows teach about half of what their labels would.
    learned = (rows - len(true)) / (rows + 3 * n_classes) / 2
    later = rehearsal.typical_accuracy(len(true) > 0, learned) or _TYPICAL_WITHOUT_A_POOL
    kept = max(float(rehearsal.kept.mean()), 0.1) if len(rehearsal.kept) else 1
    calibration = estimate = None
    # A class's only label has placed the class, so finding it there again proves nothing.
    if len(true) >= FEWEST_LABELS and np.bincount(true).max() >= 2:
        later, low, high = later_accuracy(int((true == predicted).sum()), len(true), rehearsal.kept, later / kept)
        drift = _WITH_DRIFT if len(rehearsal.kept) else _WITHOUT_DRIFT
        basis = f"from {len(true)} held-out {held_out}, {drift}"
        estimate = Estimate(accuracy=_of_student(later, student), low=low * student.fidelity, high=high, basis=basis)
        counts = confusion(true, predicted, n_classes).tolist()
        calibration = Calibration(temperature=1, confusion=counts, held_out=held_out)
    # Drift narrows the margins by itself, so on today's rows the model may be somewhat surer than it will be right.
    confidence = _of_student((later + min(later / kept, _SUREST)) / 2, student)
    model = _as_confident_as(min(confidence, _SUREST), student)
    return model.with_metadata(calibration=calibration, extents=extents), estimate


def why_no_estimate(labels: int, rehearsal: Rehearsal) -> str:
    need = "a second label of some class" if labels >= FEWEST_LABELS else f"{FEWEST_LABELS} labels, two of one class"
    reason = f"the labels cannot support an estimate, which takes {need}"
    if labels or (typical := rehearsal.typical_accuracy(False, 0)) is None:
        return reason
    return f"{reason}. With no labels, the pool's own sources get about {typical:.0%}"


def _as_confident_as(accuracy: float, student: Student) -> Model:
    temperature, weights = temperature_for(student.logits, accuracy), student.model.weights()
    return student.model.with_weights({name: weights[name] / temperature for name in (HEAD_WEIGHT, HEAD_BIAS)})


def _of_student(accuracy: float, student: Student) -> float:
    """Where the two differ the teacher is unsure, so about half of the differences cost the student a right answer."""
    return accuracy * (1 + student.fidelity) / 2
