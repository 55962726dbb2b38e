"""Telling a sample that is far from every class."""

from typing import Self

import numpy as np

from tutee.arrays import Array
from tutee.records import ArrayField, Record
from tutee.stats.distances import squared_distances

UNKNOWN = "unknown"
_QUANTILE = 0.99
_FEWEST_ROWS = 12
_FEWEST_ROWS_A_CLASS = 3
_MOST_ROWS = 4000
_MARGIN_FOR_UNKNOWN_DRIFT = 10


class Familiarity(Record):
    """Two squared distances from a sample's features to the nearest class, each over the most that is usual.

    One is along the directions that tell clusters apart, and grows further for a sample that is nearer to a stray
    cluster. The other is over all features, and catches what is strange in any other way.
    """

    n_classes: int
    projection: ArrayField
    """(features, directions)."""
    projected: ArrayField
    """The classes' means and then the stray clusters', (clusters, directions)."""
    gain: ArrayField
    scaled: ArrayField
    """The classes' means, times `gain`."""
    limits: tuple[float, float] = (1, 1)

    @classmethod
    def of_clusters(cls, means: Array, n_classes: int, covariance: Array, usual: Array, margin: float) -> Self:
        """`usual` holds rows that belong to a class. A limit is `margin` times what nearly all of them stay under."""
        factor = np.linalg.cholesky(covariance)
        whitened = np.linalg.solve(factor, (means - means.mean(0)).T)
        projection = np.linalg.solve(factor.T, np.linalg.svd(whitened, full_matrices=False)[0][:, : len(means) - 1])
        gain = 1 / np.sqrt(np.diag(covariance))
        draft = cls(
            n_classes=n_classes,
            projection=projection.astype(np.float32),
            projected=(means @ projection).astype(np.float32),
            gain=gain.astype(np.float32),
            scaled=(means[:n_classes] * gain).astype(np.float32),
        )
        limits = margin * np.quantile(draft._distances(usual), _QUANTILE, axis=1) + 1e-6
        return draft.replace(limits=tuple(limits.tolist()))

    @classmethod
    def of_rows(cls, features: Array, y: Array) -> Self | None:
        """From a network's features of its own training rows, or None if they are too few to show what is usual."""
        step = -(-len(y) // _MOST_ROWS)
        present, y = np.unique(y, return_inverse=True)
        if len(present) < 2 or len(y) < max(_FEWEST_ROWS, _FEWEST_ROWS_A_CLASS * len(present)):
            return None
        means = np.array([features[y == c].mean(0, dtype=float) for c in range(len(present))])
        residuals = features[::step] - means[y[::step]]
        covariance = residuals.T @ residuals / len(residuals)
        covariance += (0.3 * np.trace(covariance) / len(covariance) + 1e-9) * np.eye(len(covariance))
        return cls.of_clusters(means, len(means), covariance, features[::step], _MARGIN_FOR_UNKNOWN_DRIFT)

    def strangeness(self, features: Array) -> Array:
        """Above 1 for a sample that is far from every class."""
        result: Array = (self._distances(features) / np.array(self.limits)[:, None]).max(0)
        return result

    def _distances(self, features: Array) -> Array:
        features = features.astype(float)
        squares = squared_distances(features @ self.projection, self.projected)
        nearest = squares[:, : self.n_classes].min(1)
        overall = squared_distances(features * self.gain, self.scaled).min(1)
        return np.array([2 * nearest - squares.min(1), overall])
