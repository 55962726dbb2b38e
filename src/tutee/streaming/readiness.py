"""How good a student is, from answers that it gave before learning each sample."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from tutee.arrays import Array
from tutee.records import Record
from tutee.streaming.labeller import Lesson

RISK = 0.05
"""The chance, over all looks together, that a lower bound is too high."""
_DRAWS = 400
_AGREEMENT_ERROR = 0.15
"""How far agreement usually is from the truth."""
_MOST_CLASSES = 64
_TRUE_LABELS, _TEACHER = "true labels", "the teachers' errors"


class Bounds(Record):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.0%} ({self.low:.0%} to {self.high:.0%})"


class Accuracy(Record):
    balanced: Bounds
    recalls: dict[str, Bounds]
    basis: str
    """What it rests on, in words."""


@dataclass(frozen=True)
class Errors:
    """What is known of the teachers' mistakes."""

    tables: Array
    """Plausible tables of P(verdict | true class), (draws, classes, classes)."""
    inverses: Array
    checked_cases: int
    independent: bool

    @classmethod
    def of(cls, lesson: Lesson, at: Array) -> Self | None:
        """`at` gives each of the student's classes its place among the lesson's."""
        if at.min() < 0 or len(at) > _MOST_CLASSES:
            return None
        if (tables := lesson.draw_errors(np.random.default_rng(1), _DRAWS)) is None:
            return None
        tables = tables[:, at][:, :, at]
        return cls(tables, np.linalg.pinv(tables.swapaxes(1, 2)), lesson.checked_cases, lesson.independent)


def risk_at(look: int) -> float:
    """The share of `RISK` spent on a look, counted from 1. The shares sum to 1."""
    return RISK * 10 / ((look + 9) * (look + 10))


def estimate(
    classes: list[str], by_teacher: Array, by_truth: Array, errors: Errors | None, look: int
) -> Accuracy | None:
    """From counts of (verdict, answer) and of (true label, answer)."""
    rng, views = np.random.default_rng(0), {}
    if by_truth.any():
        hits, totals = np.diag(by_truth), by_truth.sum(1)
        draws = rng.beta(hits + 0.5, totals - hits + 0.5, (_DRAWS, len(classes)))
        views[_TRUE_LABELS] = draws, draws, draws
    if errors and by_teacher.any():
        views[_TEACHER] = _through_errors(by_teacher, errors, rng)
    if not views:
        return None
    z = NormalDist().inv_cdf(1 - risk_at(max(look, 1)) / len(views))
    summaries = {name: _summarise(*view, z) for name, view in views.items()}
    value, low, high = np.moveaxis(np.array(list(summaries.values())), 1, 0)
    weights = (high - low + 1e-6) ** -2
    low, high = low.max(0), high.min(0)
    if _TRUE_LABELS in summaries:  # Where the two cannot both be right, the teacher is the one to doubt.
        low, high = np.where(low > high, summaries[_TRUE_LABELS][1:], [low, high])
    value = np.clip(np.average(value, 0, weights), low, high)
    *recalls, balanced = (Bounds(value=v, low=a, high=b) for v, a, b in zip(value, low, high, strict=True))
    words = [f"{int(by_truth.sum())} true labels"] if by_truth.any() else []
    if errors and _TEACHER in views:
        how = "taken as independent of the student's" if errors.independent else "at their worst"
        allowed = f"{_TEACHER} on {errors.checked_cases} cases, {how}"
        words.append(f"{int(by_teacher.sum())} verdicts of the rules, allowing for {allowed}")
    return Accuracy(balanced=balanced, recalls=dict(zip(classes, recalls, strict=True)), basis=" and ".join(words))


def _through_errors(counts: Array, errors: Errors, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Draws of each class's recall if the errors are independent, and of the least and the most that it can be.

    A student learns a teacher's steady mistakes and then agrees with them, so by default the bounds assume nothing.
    """
    joint = rng.gamma(counts + 0.5 / len(counts), size=errors.tables.shape)
    joint /= joint.sum((1, 2), keepdims=True)
    true_and_answer = errors.inverses @ joint
    shares = true_and_answer.sum(2)
    # A class that the stream may not hold at all has no recall to speak of.
    known = shares > 0
    shares = np.where(known, shares, 1)
    recall = np.where(known, np.einsum("dcc->dc", true_and_answer) / shares, 0)
    # Where few checked cases leave the correction wild, plain agreement is the better guess.
    agreement, tamed = (np.diag(counts) + 0.5) / (counts.sum(1) + 1), np.clip(recall, -0.5, 1.5)
    value = agreement + (tamed - agreement) / (1 + (tamed.std(0) / _AGREEMENT_ERROR) ** 2)
    if errors.independent:
        return value, recall, np.where(known, recall, 1)
    true_and_verdict = shares[:, :, None] * errors.tables
    answer_and_verdict = joint.swapaxes(1, 2)
    least = np.maximum(true_and_verdict + answer_and_verdict - joint.sum(2)[:, None], 0).sum(2) / shares
    most = np.minimum(true_and_verdict, answer_and_verdict).sum(2) / shares
    return value, np.where(known, least, 0), np.where(known, most, 1)


def _summarise(value: Array, low: Array, high: Array, z: float) -> Array:
    """The value, low and high of each class's recall, and then of their mean: (3, classes + 1)."""

    def edge(draws: Array, sign: int) -> Array:
        draws = np.clip(draws, -0.5, 1.5)
        draws = np.column_stack([draws, draws.mean(1)])
        # Far tails are past what the draws show, so the distance to a near one is stretched.
        middle, near = np.sort(draws, 0)[[_DRAWS // 2, int(_DRAWS * (0.5 + sign * 0.475))]]
        return np.asarray(middle + (near - middle) * (z / 1.96) ** 1.25)

    return np.clip([edge(value, 0), edge(low, -1), edge(high, 1)], 0, 1)
