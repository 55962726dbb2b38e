"""Finding features that measure only rounding, such as the variation in the length of a gravity vector."""

import numpy as np

from tutee.arrays import Array
from tutee.model.frontend import Features

_ROWS = 32
_SMOOTHING = 0.03


def fragile(front: Features, x: Array, features: Array) -> Array:
    """True for each feature that a trace of smoothing moves by more than it varies. Any resampling would do more."""
    timed = [part.kind == "signal" and part.steps > 2 for part in front.layout.modalities]
    if not any(timed) or len(x) < _ROWS // 4:
        return np.zeros(front.size, bool)
    rows = np.linspace(0, len(x) - 1, min(_ROWS, len(x))).astype(int)
    smoothed = x[rows]
    for part in (part for part, is_timed in zip(front.layout.split(smoothed), timed, strict=True) if is_timed):
        part[..., 1:-1] += _SMOOTHING * np.diff(part, 2) / 2
    moved = np.sqrt(np.mean((front(smoothed) - features[rows]).astype(float) ** 2, 0))
    result: Array = moved > features.std(0, dtype=float)
    return result
