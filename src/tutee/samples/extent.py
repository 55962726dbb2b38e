"""Noticing samples in other units than those that a model was made from."""

from typing import Self

import numpy as np

from tutee.arrays import Array, spaced
from tutee.errors import listing
from tutee.records import Record
from tutee.samples.layout import Layout

_AXES = 3
_MARGIN = np.log(3)
_MOST_ROWS = 256
_TINY = 1e-30


class Extent(Record):
    """For one modality, the usual range of a window's log size in each run of three neighbouring channels."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def of(cls, x: Array) -> Self:
        # To a tenth, so that a model's file gives away no single window.
        low, high = np.quantile(_window_sizes(x), [0.01, 0.99], axis=0).round(1).tolist()
        return cls(low=low, high=high)

    def complaint(self, x: Array, layout: Layout) -> str | None:
        """Rest can be quieter than any training row, so the more a size varies, the further it may fall short."""
        size, low, high = np.median(_window_sizes(x), axis=0), np.array(self.low), np.array(self.high)
        excess = np.maximum(size - high, low - size - 2 * (high - low)) * (high > np.log(_TINY) / 4)
        # The front ends for sound ignore loudness.
        if excess[worst := int(excess.argmax())] <= _MARGIN or layout.kind == "audio":
            return None
        ratio = size[worst] - np.clip(size[worst], low[worst], high[worst])
        way = "larger" if ratio > 0 else "smaller"
        return (
            f"the values of channels {run_names(layout, worst)} are at least {np.exp(abs(ratio)):.0f} times {way} "
            "than those that the model learned from: convert them to its units (g or m/s²? degrees or radians?)"
        )


def runs(by_channel: Array) -> Array:
    """Each three neighbouring channels, on a new last axis."""
    return np.lib.stride_tricks.sliding_window_view(by_channel, min(_AXES, by_channel.shape[-1]), -1)


def run_names(layout: Layout, first: int) -> str:
    return listing(layout.channel_name(i) for i in range(first, min(first + _AXES, layout.shape[0])))


def log_sizes(power: Array) -> Array:
    """From each channel's mean square. The root mean square over three does not change when a sensor is turned."""
    result: Array = np.log(runs(power).mean(-1) + _TINY) / 2
    return result


def _window_sizes(x: Array) -> Array:
    rows = spaced(x, _MOST_ROWS)
    windows = rows.reshape(len(rows), x.shape[1], -1)
    return log_sizes(np.einsum("nct,nct->nc", windows, windows, dtype=np.float64) / windows.shape[2])


def extents(layout: Layout, x: Array) -> tuple[Extent, ...]:
    return tuple(Extent.of(part) for part in layout.split(x))
