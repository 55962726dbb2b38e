"""Weighing experts by what they do on evidence that they were not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.stats.calibration import fit_temperature
from tutee.stats.moments import cosine
from tutee.stats.probabilities import log_softmax, softmax

_TRUST = 0.25
"""Labels from one sitting are far from independent, so each counts for this much of a witness."""
_MOST_WITNESSES = 40
_UNRELATED, _RELATED = 0.1, 0.25


@dataclass(frozen=True)
class Opinion:
    """What one expert makes of the target's rows."""

    logits: Array
    """For every row, (n, classes)."""
    left_out: Array
    """For the labelled rows, each judged without its own label."""
    odds: float
    """Its weight before any evidence."""
    borrowed: bool
    """Whether it relies on others' idea of the classes, and so must agree with the target's."""


@dataclass(frozen=True)
class Verdict:
    weight: float
    agreement: float | None
    accuracy: float | None
    """On the labels, held out."""
    temperature: float


def agreement(a: Array, b: Array) -> float:
    """The correlation of two experts' logits, without the bias of either towards a class or a row."""
    centred = [logits - logits.mean(0) - logits.mean(1, keepdims=True) + logits.mean() for logits in (a, b)]
    return float(cosine(centred[0].ravel(), centred[1].ravel()))


def weigh(opinions: Sequence[Opinion], labels: Array, reference: Array | None, judged: Array) -> list[Verdict]:
    """Odds × the likelihood of the held-out labels × a gate on agreement with the `reference` logits of all rows.

    Agreement is over the classes marked in `judged`, and needs two of them.
    """
    scores, found = [], []
    for opinion in opinions:
        score, temperature, accuracy, agrees = np.log(opinion.odds), 1.0, None, None
        if len(labels):
            temperature = fit_temperature(opinion.left_out, labels)
            logs = log_softmax(opinion.left_out / temperature)[np.arange(len(labels)), labels]
            score += _TRUST * min(len(labels), _MOST_WITNESSES) * logs.mean()
            accuracy = float((opinion.left_out.argmax(1) == labels).mean())
        if opinion.borrowed and reference is not None and judged.sum() >= 2:
            agrees = agreement(opinion.logits[:, judged], reference[:, judged])
            score += np.log(np.clip((agrees - _UNRELATED) / (_RELATED - _UNRELATED), 1e-3, 1))
        scores.append(score)
        found.append((agrees, accuracy, temperature))
    return [Verdict(float(weight), *rest) for weight, rest in zip(softmax(np.array(scores)), found, strict=True)]
