"""HaT's lightweight description of a domain, and how two descriptions compare (section 4.2)."""

from typing import Literal

import numpy as np

from tutee.arrays import Array, thinned


def moments(windows: Array, order: Literal[2, 4] = 4) -> Array:
    """Mean, deviation, skewness and excess kurtosis of each channel: (n, channels, steps) to (order, channels)."""
    windows = thinned(windows)
    origin = windows[0].mean(1, dtype=np.float64)
    return moments_from(power_sums(windows, origin, order), origin)


def power_sums(windows: Array, origin: Array, order: Literal[2, 4] = 4) -> Array:
    """Σ (value − origin)ᵏ in each channel for k from 0 to `order`. Those of several batches add up."""
    sums = np.zeros((order + 1, windows.shape[1]))
    for channel in range(windows.shape[1]):
        values = (windows[:, channel] - origin[channel : channel + 1]).ravel()
        sums[:3, channel] = values.size, values.sum(), values @ values
        if order == 4:
            squares = values * values
            sums[3:, channel] = squares @ values, squares @ squares
    return sums


def moments_from(sums: Array, origin: Array) -> Array:
    m1, m2, *higher = sums[1:] / sums[0]
    variance = np.where(m2 - m1**2 > 1e-12 * m2, m2 - m1**2, 0)
    if not higher:
        return np.array([origin + m1, np.sqrt(variance)])
    m3, m4 = higher
    divisor = np.where(variance > 0, variance, np.inf)
    skewness = (m3 - 3 * m1 * m2 + 2 * m1**3) / divisor**1.5
    kurtosis = (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) / divisor**2 - 3 * (variance > 0)
    return np.array([origin + m1, np.sqrt(variance), skewness, kurtosis])


def cosine(a: Array, b: Array) -> Array:
    """Over the last axis. A vector of zeros resembles nothing."""
    lengths = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    result: Array = (a * b).sum(-1) / np.where(lengths > 0, lengths, 1)
    return result


def coarse_similarity(sources: Array, target: Array) -> Array:
    """The mean cosine over the four moments: (sources, 4, channels) and (4, channels) to (sources,)."""
    result: Array = cosine(sources, target).mean(-1)
    return result
