"""Sums of the sources' class statistics, from which the prior is estimated whatever their number."""

from collections.abc import Iterable
from functools import reduce
from typing import Self

import numpy as np

from tutee.arrays import Array
from tutee.pool.statistics import Statistics
from tutee.records import ArrayField, Record
from tutee.stats.classes import positions, union
from tutee.stats.prior import Prior, between_classes

_MOST_FREEDOM = 1000  # One huge source must not speak for all.
_BY_CLASS = ("sources", "means", "centres")


class Aggregate(Record):
    """For a source with k classes, m is a class's mean and its centre is the average of those k means."""

    classes: tuple[str, ...]
    count: int
    sources: ArrayField
    """How many sources have each class."""
    means: ArrayField
    """Σ m for each class."""
    centres: ArrayField
    """Σ centre for each class, over the sources that have it."""
    together: ArrayField
    """Σ 1/k for each pair of classes, over the sources that have both."""
    mean_squares: ArrayField
    """Σ m mᵀ."""
    centre_squares: ArrayField
    """Σ k · centre centreᵀ."""
    rows: ArrayField
    rows_freedom: int
    person_drift: ArrayField
    person_drift_freedom: int
    specific_drift: ArrayField
    specific_drift_freedom: int

    @classmethod
    def of(cls, source: Statistics) -> Self:
        means, k = source.class_means, len(source.classes)
        centre, freedom = means.mean(0), int(source.freedom.sum())
        # Each half drifts on its own, so a step has twice the variance of one sitting. A model's labels hide drift.
        steps = (source.means[1] - source.means[0])[(source.counts[1] > 0) & (not source.guessed)] / np.sqrt(2)
        shared = steps.sum(0) / max(1, len(steps))
        return cls(
            classes=source.classes,
            count=1,
            sources=np.ones(k),
            means=means,
            centres=np.tile(centre, (k, 1)),
            together=np.full((k, k), 1 / k),
            mean_squares=means.T @ means,
            centre_squares=k * np.outer(centre, centre),
            rows=sum(half.matrix() for half in source.scatter) * min(1, _MOST_FREEDOM / freedom),
            rows_freedom=min(freedom, _MOST_FREEDOM),
            person_drift=np.outer(shared, shared),
            person_drift_freedom=min(1, len(steps)),
            specific_drift=(steps - shared).T @ (steps - shared),
            specific_drift_freedom=max(0, len(steps) - 1),
        )

    def __add__(self, other: Self) -> Self:
        classes = union(self.classes, other.classes)
        a, b = self._over(classes), other._over(classes)
        return a.replace(**{f: getattr(a, f) + getattr(b, f) for f in type(self).model_fields if f != "classes"})

    def estimate(self) -> Prior:
        """A two-way analysis of variance, by source and class. The covariances are raw: see `Prior.smoothed`."""
        means = self.means / self.sources[:, None]
        freedom = self.sources.sum() - len(means)
        total = self.mean_squares - means.T @ self.means
        cross = self.centres.T @ means
        person = self.centre_squares - cross - cross.T + means.T @ self.together @ means
        between = between_classes(means)
        rows = self.rows / self.rows_freedom
        # Until sources share classes, all that is known of people is that they differ somewhat as classes do.
        guess, trust = (between + rows) / 4, freedom / (freedom + 1)
        return Prior(
            means=means,
            unseen=np.zeros(len(means)),
            rows=rows,
            person=trust * person / max(1, freedom) + (1 - trust) * guess,
            specific=trust * (total - person) / max(1, freedom - self.count + 1) + (1 - trust) * guess,
            person_drift=self.person_drift / max(1, self.person_drift_freedom),
            specific_drift=self.specific_drift / max(1, self.specific_drift_freedom),
            between=between,
        )

    def _over(self, classes: tuple[str, ...]) -> Self:
        if classes == self.classes:
            return self
        spread: Array = np.eye(len(classes))[:, positions(self.classes, classes)]
        by_class = {name: spread @ getattr(self, name) for name in _BY_CLASS}
        return self.replace(classes=classes, together=spread @ self.together @ spread.T, **by_class)


def total(aggregates: Iterable[Aggregate]) -> Aggregate:
    return reduce(Aggregate.__add__, aggregates)
