"""How far to believe an onboarded model: its probabilities, and its accuracy."""

from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.model.metadata import HEAD_BIAS, HEAD_WEIGHT
from tutee.model.model import Model
from tutee.pool.rehearsal import Rehearsal
from tutee.stats.calibration import Calibration, temperature_for
from tutee.stats.intervals import Estimate, later_accuracy
from tutee.stats.metrics import confusion

FEWEST_LABELS = 8
TOO_FEW_LABELS = f"the labels cannot support an estimate, which takes {FEWEST_LABELS}, two of them of one class"
_TYPICAL_WITHOUT_A_POOL = 0.75


@dataclass(frozen=True)
class Student:
    model: Model
    later_logits: Array
    """Its logits for rows like those of a later sitting."""
    fidelity: float
    """How often it gives its teacher's answer."""


def assess(
    student: Student, true: Array, predicted: Array, held_out: str, rehearsal: Rehearsal
) -> tuple[Model, Estimate | None]:
    """The model, as confident as it is expected to be right, and an estimate if the labels support one.

    `predicted` holds the teacher's answers for the labels `true`, each left out in turn.
    """
    typical = rehearsal.typical_accuracy(with_labels=len(true) > 0) or _TYPICAL_WITHOUT_A_POOL
    # A class's only label has placed the class, so finding it there again proves nothing.
    if len(true) < FEWEST_LABELS or np.bincount(true).max() < 2:
        return _as_confident_as(_of_student(typical, student.fidelity), student), None
    mean, low, high = later_accuracy(int((true == predicted).sum()), len(true), rehearsal.sittings, typical)
    drift = (
        "allowing for the drift between sittings seen in the pool"
        if len(rehearsal.sittings)
        else "for this sitting only: the pool shows nothing of drift"
    )
    accuracy = _of_student(mean, student.fidelity)
    counts = confusion(true, predicted, len(student.model.classes)).tolist()
    calibration = Calibration(temperature=1, confusion=counts, held_out=held_out)
    estimate = Estimate(
        accuracy=accuracy, low=low * student.fidelity, high=high, basis=f"from {len(true)} held-out {held_out}, {drift}"
    )
    return _as_confident_as(accuracy, student).with_metadata(calibration=calibration), estimate


def _as_confident_as(accuracy: float, student: Student) -> Model:
    temperature, weights = temperature_for(student.later_logits, accuracy), student.model.weights()
    return student.model.with_weights({name: weights[name] / temperature for name in (HEAD_WEIGHT, HEAD_BIAS)})


def _of_student(accuracy: float, fidelity: float) -> float:
    """Where the two differ the teacher is unsure, so about half of the differences cost the student a right answer."""
    return accuracy * (1 + fidelity) / 2
