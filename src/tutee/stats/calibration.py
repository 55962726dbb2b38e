"""Making probabilities mean what they say."""

from typing import Self

import numpy as np
from pydantic import PositiveFloat

from tutee.arrays import Array
from tutee.records import Record
from tutee.stats.metrics import confusion
from tutee.stats.probabilities import log_softmax, softmax

_TEMPERATURES = np.geomspace(0.25, 64, 65)


class Calibration(Record):
    """What a model did on rows that it had not been trained on."""

    temperature: PositiveFloat
    confusion: tuple[tuple[int, ...], ...]
    """Counts, (true class, predicted class), in the model's order of classes."""
    held_out: str
    """What was kept apart, in words."""
    shares: tuple[PositiveFloat, ...] | None = None
    """Each class's share of the training rows, which the probabilities lean towards. None means equal shares."""

    @classmethod
    def fit(cls, logits: Array, true: Array, held_out: str) -> Self:
        """From held-out logits (n, classes) and class numbers (n,)."""
        counts = confusion(true, logits.argmax(1), logits.shape[1])
        return cls(temperature=fit_temperature(logits, true), confusion=counts.tolist(), held_out=held_out)

    @property
    def rows(self) -> int:
        return int(np.sum(self.confusion))

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion)) / self.rows


def doubted(true: Array, n_classes: int) -> Array:
    """Labels as probabilities, doubted by 1 / (n + 2) as in Platt scaling: a few right answers buy no certainty."""
    doubt = 1 / (len(true) + 2)
    return np.where(np.arange(n_classes) == true[:, None], 1 - doubt, doubt / (n_classes - 1))


def fit_temperature(logits: Array, true: Array) -> float:
    """The divisor of the logits that gives the labels the highest likelihood."""
    targets = doubted(true, logits.shape[1])
    losses = [-(targets * log_softmax(logits / temperature)).sum() for temperature in _TEMPERATURES]
    return float(_TEMPERATURES[np.argmin(losses)])


def temperature_for(logits: Array, accuracy: float) -> float:
    """The divisor of the logits at which the mean confidence is `accuracy`."""
    low, high = np.log([0.25, 1e4])
    for _ in range(16):
        middle = (low + high) / 2
        low, high = (middle, high) if softmax(logits / np.exp(middle)).max(1).mean() > accuracy else (low, middle)
    return float(np.exp(high))
