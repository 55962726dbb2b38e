"""One continuous recording of any source, and the windows that are cut from it."""

import logging
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from tutee.arrays import Array, allocate
from tutee.errors import TuteeError
from tutee.reading.picking import channel_positions
from tutee.reading.request import Request
from tutee.reading.times import typical_step
from tutee.samples.checks import as_numbers
from tutee.samples.layout import RATE_TOLERANCE
from tutee.samples.places import Clock

_GAP_STEPS = 5
_REGULAR = 0.25
"""Times that stay within this share of a step of an even grid are taken as they are."""
_MOST_UPSAMPLING = 50


@dataclass(frozen=True)
class Take:
    columns: list[Array]
    """A float32 array for each channel."""
    channels: tuple[str, ...] | None = None
    times: Array | None = None
    """In seconds."""
    rate_hz: float | None = None
    clock: Clock = Clock(is_stated=False)  # noqa: RUF009
    labels: Array | None = None
    """For each sample, a position in `classes`."""
    classes: tuple[str | None, ...] = (None,)
    domain: str | None = None
    header: tuple[str, ...] = ()
    spare: tuple[str, ...] = ()
    """The columns of numbers that were left out."""

    @classmethod
    def of_array(cls, array: Array, request: Request) -> "Take":
        """(steps, channels), as a table would be."""
        if array.ndim > 2:
            raise TuteeError(f"a log must have the shape (steps, channels), not {array.shape}")
        columns = list(as_numbers(array.reshape(-1, 1) if array.ndim < 2 else array, "it").T)
        if request.channels:
            columns = [columns[i] for i in channel_positions(request.channels, len(columns))]
        return cls(columns, rate_hz=request.rate_hz)

    @property
    def steps(self) -> int:
        return len(self.columns[0])

    def rows(self, picked: Array | slice) -> "Take":
        times, labels = (None if values is None else values[picked] for values in (self.times, self.labels))
        return replace(self, columns=[column[picked] for column in self.columns], times=times, labels=labels)


@dataclass(frozen=True)
class Cut:
    """The samples of one stretch or file."""

    x: Array
    labels: list[str | None]
    recordings: Array
    """Numbered from 0."""
    times: Array | None
    """(n, 2): starts and ends."""


def rounded_rate(rate_hz: float) -> float:
    """
    >>> rounded_rate(49.87), rounded_rate(12.503), rounded_rate(198.6), rounded_rate(128.1)
    (50.0, 12.5, 200.0, 128.0)
    """
    return next(near for digits in (1, 3) if abs((near := float(f"{rate_hz:.{digits}g}")) / rate_hz - 1) < 0.01)


def measured_rate(take: Take) -> float | None:
    if take.times is None or len(times := take.times[np.isfinite(take.times)]) < 2:
        return take.rate_hz
    if not (step := abs(typical_step(times))):
        raise TuteeError("its times do not change: give --time-column none and --rate in Hz")
    return 1 / step


def without_holes(take: Take, file: str) -> Take:
    assert take.times is not None
    whole = np.isfinite(take.times)
    for column in take.columns:
        whole &= np.isfinite(column)
    if whole.all():
        return take
    logging.getLogger("tutee").warning("%s: %d rows lack a value, and were left out", file, (~whole).sum())
    return take.rows(whole)


def stretches(take: Take, rate_hz: float | None, file: str) -> list[Take]:
    """The parts between gaps, each with even times at `rate_hz`."""
    own = measured_rate(take) or rate_hz or 1
    if rate_hz and rate_hz > _MOST_UPSAMPLING * own:
        raise TuteeError(f"it is at {own:.3g} Hz, far under the {rate_hz:g} Hz that are needed: check its times")
    times = np.arange(take.steps) / own if take.times is None else take.times
    has_clock, take = take.times is not None, without_holes(replace(take, times=times), file)
    assert take.times is not None
    times = take.times
    if len(times) > 1 and typical_step(times) < 0:
        take, times = take.rows(slice(None, None, -1)), times[::-1]
    steps = np.diff(times)
    longest = 1.5 / own
    if has_clock and (steps > 0).any():
        # Bursts are not gaps: their pauses come again and again.
        longest = max(_GAP_STEPS / own, 2 * np.quantile(steps[steps > 0][:100_000], 0.9, method="lower"))
    edges = [0, *(np.flatnonzero((steps > longest) | (steps < -longest)) + 1).tolist(), len(times)]
    return [_evened(take.rows(slice(a, b)), own, rate_hz or own) for a, b in pairwise(edges) if b > a]


def _evened(take: Take, own: float, wanted: float) -> Take:
    assert take.times is not None
    if (np.diff(take.times) < 0).any():
        take = take.rows(np.argsort(take.times, kind="stable"))
    assert take.times is not None
    times, is_wanted = _spread(take.times, own), math.isclose(own, wanted, rel_tol=RATE_TOLERANCE)
    take = replace(take, times=times)
    if np.abs(times - np.linspace(times[0], times[-1], len(times))).max() > _REGULAR / own:
        own = wanted if is_wanted else own
        grid = times[0] + np.arange(int((times[-1] - times[0]) * own + _REGULAR) + 1) / own
        take = _on_grid(take, grid, [np.interp(grid, times, column) for column in take.columns])
    if is_wanted or take.steps < 2:
        return take
    columns = [resampled(column, own, wanted) for column in take.columns]
    return _on_grid(take, times[0] + np.arange(len(columns[0])) / wanted, columns)


def _spread(times: Array, rate_hz: float) -> Array:
    """Samples that share a time are spaced out up to the next one."""
    if len(firsts := np.r_[0, np.flatnonzero(np.diff(times)) + 1]) == len(times):
        return times
    ticks = np.r_[times[firsts], times[-1] + (len(times) - firsts[-1]) / rate_hz]
    if len(firsts) > 2:  # A log starts in the middle of a tick.
        ticks[0] = max(ticks[0], ticks[1] - firsts[1] / rate_hz)
    return np.interp(np.arange(len(times)), np.r_[firsts, len(times)], ticks)


def _on_grid(take: Take, grid: Array, columns: list[Array]) -> Take:
    assert take.times is not None
    labels = None if take.labels is None else take.labels[np.searchsorted(take.times, grid + 1e-6, "right") - 1]
    return replace(take, columns=[column.astype(np.float32) for column in columns], times=grid, labels=labels)


def resampled(values: Array, own: float, wanted: float) -> Array:
    """With a filter, so that what is too fast for the new rate does not fold back into it."""
    from scipy.signal import resample_poly

    ratio = Fraction(wanted / own).limit_denominator(max(500, math.ceil(100 * own / wanted)))
    result: Array = resample_poly(values, ratio.numerator, ratio.denominator, padtype="mean")
    return result


def cut(stretch: Take, length: int, step: int, rate_hz: float | None) -> Cut | None:
    """Windows that span no change of label."""
    total, labels = stretch.steps, stretch.labels
    edges = np.r_[0, np.flatnonzero(np.diff(labels)) + 1 if labels is not None else np.arange(0), total]
    counts = np.maximum((np.diff(edges) - length) // step + 1, 0)
    if not counts.any():
        return None
    runs = np.repeat(np.arange(len(counts)), counts)
    starts = edges[runs] + step * (np.arange(len(runs)) - np.repeat(np.cumsum(counts) - counts, counts))
    x = allocate((len(starts), len(stretch.columns), length))
    for channel, column in enumerate(stretch.columns):
        x[:, channel] = np.lib.stride_tricks.sliding_window_view(column, length)[starts]
    assert stretch.times is not None
    times = np.c_[stretch.times[starts], stretch.times[starts + length - 1] + 1 / (rate_hz or 1)]
    codes = np.zeros(len(starts), int) if labels is None else labels[starts]
    return Cut(x, [stretch.classes[code] for code in codes.tolist()], runs, times)
