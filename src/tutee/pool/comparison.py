"""Whether two of a pool's totals are the same, but for rounding."""

import numpy as np

from tutee.pool.summary import Summary
from tutee.records import Record

_OF_SUMS, _OF_PACKED = 1e-9, 1e-2
"""How far figures may differ, as a share of the largest in their array."""


def alike(a: Record | None, b: Record | None) -> bool:
    if isinstance(a, Summary) and isinstance(b, Summary):
        # Near singular, two packed factors can differ much and still give the same covariance.
        first, second = (s.model_dump(exclude={"covariances"}) | vars(s.estimate()) for s in (a, b))
        return _close(first, second, _OF_PACKED)
    return _close(a and a.model_dump(), b and b.model_dump(), _OF_SUMS)


def _close(a: object, b: object, tolerance: float) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_close(a[name], b[name], tolerance) for name in a)
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.shape == b.shape and np.allclose(a, b, atol=1e-8 + tolerance * np.abs(b).max(initial=0))
    return a == b
