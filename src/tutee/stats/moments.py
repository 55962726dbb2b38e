"""HaT's lightweight description of a domain, and how two descriptions compare (section 4.2)."""

import numpy as np

from tutee.arrays import Array, thinned


def moments(windows: Array) -> Array:
    """Mean, deviation, skewness and excess kurtosis of each channel: (n, channels, steps) to (4, channels)."""
    windows = thinned(windows)
    result = np.zeros((4, windows.shape[1]))
    for channel in range(windows.shape[1]):
        values = windows[:, channel].astype(np.float64)
        result[0, channel] = mean = values.mean()
        if values.max() > values.min():
            result[1, channel] = deviation = values.std()
            scores = (values - mean) / deviation
            squares = scores * scores
            result[2:, channel] = np.vdot(squares, scores) / values.size, np.vdot(squares, squares) / values.size - 3
    return result


def cosine(a: Array, b: Array) -> Array:
    """Over the last axis. A vector of zeros resembles nothing."""
    lengths = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    result: Array = (a * b).sum(-1) / np.where(lengths > 0, lengths, 1)
    return result


def coarse_similarity(sources: Array, target: Array) -> Array:
    """The mean cosine over the four moments: (sources, 4, channels) and (4, channels) to (sources,)."""
    result: Array = cosine(sources, target).mean(-1)
    return result
