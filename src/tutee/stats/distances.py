"""Distances between rows."""

import numpy as np

from tutee.arrays import Array


def squared_distances(a: Array, b: Array) -> Array:
    """(n, features) and (m, features) to (n, m)."""
    result: Array = np.maximum((a**2).sum(1)[:, None] - 2 * a @ b.T + (b**2).sum(1), 0)
    return result
