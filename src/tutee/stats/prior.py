"""What is believed about a new domain's features before its labels are seen.

A row of class c is Gaussian around  mean_c + person + specific_c,  where `person` is one offset for all of the
domain's classes and `specific_c` is the class's own. Part of each offset is drift: it changes between sittings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from tutee.arrays import Array
from tutee.records import Record

_DIAGONAL_SHARE = 0.05
_LIKE_CLASSES = 0.05
_SMALLEST_VARIANCE = 1e-4
_COVARIANCES = ("rows", "person", "specific", "person_drift", "specific_drift", "between")


class Settings(Record):
    """How far to trust the estimates behind a prior. A pool learns these from its sources."""

    spread: float = 1.0
    """Multiplies how far a domain's class may lie from the pool's."""
    shrinkage: float = 0.5
    """How far covariances between domains, which few sources estimate, are pulled to the shape of that of rows."""
    drift: float = 0.5
    """How much of the drift seen in the sources is expected before the model is used."""
    sharing: float = 2.0
    """How many rows for each feature the pool's covariance of rows counts for, beside the domain's own."""


@dataclass(frozen=True)
class Prior:
    """`means` is (classes, features), `unseen` is (classes,), and the others are covariances."""

    means: Array
    unseen: Array
    """1 for a class that the pool lacks, whose mean is no better known than that of any class."""
    rows: Array
    person: Array
    specific: Array
    person_drift: Array
    specific_drift: Array
    between: Array
    """Between classes."""

    @classmethod
    def from_spread_of(cls, features: Array, n_classes: int) -> Self:
        """A prior that owes nothing to a pool: classes differ in the directions where the rows do."""
        centred = features - features.mean(0)
        scatter = centred.T @ centred
        diagonal = np.diag(np.diag(scatter) / len(features) + _SMALLEST_VARIANCE)
        total = (scatter + features.shape[1] * diagonal) / (len(features) + features.shape[1])
        nothing = np.zeros_like(total)
        rows, between = 0.5 * diagonal + 0.2 * total, 0.3 * total
        means = np.tile(features.mean(0), (n_classes, 1))
        return cls(means, np.zeros(n_classes), rows, 0.01 * total, between, nothing, nothing, nothing)

    @classmethod
    def blend(cls, priors: Sequence[Self], weights: Sequence[float]) -> Self:
        shares = np.divide(weights, sum(weights))
        return cls(*(sum(w * getattr(p, f.name) for p, w in zip(priors, shares, strict=True)) for f in fields(cls)))  # type: ignore[arg-type]

    @classmethod
    def unknown(cls, n_classes: int, size: int) -> Self:
        """For features that the pool has never seen."""
        return cls(np.zeros((n_classes, size)), np.zeros(n_classes), *np.zeros((6, size, size)))

    @classmethod
    def side_by_side(cls, priors: Sequence[Self]) -> Self:
        """Over the features of several modalities, taken as independent within a class."""
        edges = np.cumsum([0, *(len(prior.rows) for prior in priors)])
        covariances = {name: np.zeros((edges[-1], edges[-1])) for name in _COVARIANCES}
        for prior, start, end in zip(priors, edges, edges[1:], strict=False):
            for name, matrix in covariances.items():
                matrix[start:end, start:end] = getattr(prior, name)
        return cls(np.hstack([p.means for p in priors]), np.max([p.unseen for p in priors], 0), **covariances)

    @property
    def variance(self) -> Array:
        """Of each feature, over all domains and classes."""
        return np.diag(self.rows + self.person + self.specific + self.between)

    def smoothed(self, settings: Settings) -> Self:
        """From raw estimates to a prior whose covariances are of full rank and include drift."""
        rows, precision = self._smoothed_rows

        def shrunk(covariance: Array) -> Array:
            size = np.minimum((covariance * precision).sum() / len(rows), 2)
            result: Array = (1 - settings.shrinkage) * covariance + (settings.shrinkage * size + 1e-4) * rows
            return result

        person_drift, specific_drift = shrunk(self.person_drift), shrunk(self.specific_drift)
        return replace(
            self,
            rows=rows,
            person=shrunk(self.person) + person_drift / 2,
            specific=settings.spread * (shrunk(self.specific) + _LIKE_CLASSES * self.between) + specific_drift / 2,
            person_drift=person_drift,
            specific_drift=specific_drift,
        )

    @cached_property
    def _smoothed_rows(self) -> tuple[Array, Array]:
        """The covariance and its inverse, which no setting changes."""
        # A domain's rows may come from more than one sitting.
        drift = (self.person_drift + self.specific_drift) / 2
        own = np.diag(self.rows + drift) + _SMALLEST_VARIANCE * self.variance + 1e-12
        noise = (
            (own - np.diag(self.rows))  # Drift comes in jumps, which no covariance between features foretells.
            + own** 2 / (own + 10 * np.diag(self.between + self.specific))  # What hardly differs is mostly noise.
        )
        rows = self.rows + drift + np.diag(_DIAGONAL_SHARE * own + noise)
        return rows, np.linalg.inv(rows)

    def for_classes(self, at: Array) -> Self:
        """The classes at these positions, where -1 is a class that the pool lacks."""
        means = np.vstack([self.means, self.means.mean(0)])[at]
        return replace(self, means=means, unseen=np.append(self.unseen, 1)[at])

    def without_means(self) -> Self:
        """For a domain whose sensor is like the pool's, but whose classes are not."""
        means = np.tile(self.means.mean(0), (len(self.means), 1))
        return replace(self, means=means, specific=self.specific + self.between, unseen=np.zeros_like(self.unseen))

    def transformed(self, keep: Array, offset: Array, gain: Array) -> Self:
        """The prior of (features[keep] − offset) · gain."""
        gains = np.outer(gain, gain)
        covariances = {name: getattr(self, name).take(keep, 0).take(keep, 1) * gains for name in _COVARIANCES}
        return replace(self, means=(self.means[:, keep] - offset) * gain, **covariances)


def between_classes(means: Array) -> Array:
    centred = means - means.mean(0)
    result: Array = centred.T @ centred / len(means)
    return result
