"""A covariance matrix in an eighth of its bytes."""

from typing import Self

import numpy as np

from tutee.arrays import Array
from tutee.records import ArrayField, Record


class Packed(Record):
    """The Cholesky factor of the correlations in half precision. Unlike rounded entries, it stays a covariance."""

    deviations: ArrayField
    factor: ArrayField

    @classmethod
    def of(cls, covariance: Array) -> Self:
        deviations = np.sqrt(np.maximum(np.diag(covariance), 0))
        divisor = np.where(deviations > 0, deviations, np.inf)
        correlations = covariance / np.outer(divisor, divisor)
        try:
            factor = np.linalg.cholesky(correlations + 1e-6 * np.eye(len(divisor)))
        except np.linalg.LinAlgError:  # A difference of large sums can come out slightly negative.
            values, vectors = np.linalg.eigh(np.clip(correlations, -1, 1))
            factor = np.linalg.cholesky((vectors * np.maximum(values, 1e-6)) @ vectors.T)
        return cls(deviations=deviations, factor=factor[np.tri(len(divisor), dtype=bool)].astype(np.float16))

    def root(self) -> Array:
        """The lower triangle whose product with its transpose is the matrix."""
        factor = np.zeros((len(self.deviations),) * 2)
        factor[np.tri(len(factor), dtype=bool)] = self.factor
        result: Array = factor * self.deviations[:, None]
        return result

    def matrix(self) -> Array:
        root = self.root()
        result: Array = root @ root.T
        return result
