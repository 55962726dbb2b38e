"""The part of a card that feeds the prior: class statistics of the fixed features."""

from typing import Self

import numpy as np

from tutee.arrays import Array
from tutee.model.frontend import front_end
from tutee.pool.card import FEWEST_ROWS, rows_by_class
from tutee.records import ArrayField, Record
from tutee.samples.samples import Samples
from tutee.samples.splits import later_half
from tutee.stats.packed import Packed


class Statistics(Record):
    """Each class's rows are cut into an earlier and a later half: the step between the two is the source's drift.

    A class too small to halve is all in the first.
    """

    front_end: str
    """The digest of the features' graph."""
    classes: tuple[str, ...]
    counts: ArrayField
    """(2, classes)."""
    means: ArrayField
    """(2, classes, features)."""
    scatter: tuple[Packed, Packed]
    """Of each half's rows around their class's mean."""
    guessed: bool = False
    """Whether a model, rather than a person, gave some of the labels."""

    @classmethod
    def of(cls, samples: Samples, guessed: bool = False) -> Self:
        front = front_end(samples.layout)
        features, by_class = front(samples.values).astype(float), rows_by_class(samples, FEWEST_ROWS)
        counts = np.zeros((2, len(by_class)), np.int64)
        means, scatter = np.zeros((*counts.shape, front.size)), np.zeros((2, front.size, front.size))
        for c, rows in enumerate(by_class.values()):
            values = tamed(features[rows])
            later = later_half(len(rows), None if samples.recording is None else samples.recording[rows], FEWEST_ROWS)
            for half, part in enumerate((values[~later], values[later])):
                counts[half, c], means[half, c] = len(part), (part if len(part) else values).mean(0)
                scatter[half] += (part - means[half, c]).T @ (part - means[half, c])
        packed = Packed.of(scatter[0]), Packed.of(scatter[1])
        classes = tuple(by_class)
        return cls(front_end=front.digest, classes=classes, counts=counts, means=means, scatter=packed, guessed=guessed)

    @property
    def freedom(self) -> Array:
        return freedom_of(self.counts)

    @property
    def class_means(self) -> Array:
        result: Array = self.means.mean(0)
        return result


def freedom_of(counts: Array) -> Array:
    """The degrees of freedom of each half's scatter."""
    result: Array = np.maximum(counts - 1, 0).sum(1)
    return result


def tamed(values: Array) -> Array:
    """A few wild rows, such as a sensor's dropouts, must not set the covariance."""
    low, high = np.quantile(values, [0.1, 0.9], axis=0)
    result: Array = np.clip(values, low - 3 * (high - low), high + 3 * (high - low))
    return result
