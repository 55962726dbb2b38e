"""Standardising channels."""

import numpy as np

from tutee.arrays import Array, thinned


def standardiser(x: Array) -> tuple[Array, Array]:
    """Each channel's offset and gain. A constant channel is shut off, since nothing can be learned about it."""
    x = thinned(x)
    axes = (0, *range(2, x.ndim))
    varies = x.max(axes) > x.min(axes)
    return x.mean(axes, dtype=np.float64), varies / np.maximum(x.std(axes, dtype=np.float64), 1e-20)
