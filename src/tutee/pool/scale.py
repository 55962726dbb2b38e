"""Noticing data in other units than the pool's, such as m/s² for g. A cosine of moments cannot."""

from collections.abc import Mapping
from typing import Self, TypeVar

import numpy as np

from tutee.arrays import Array, thinned
from tutee.errors import TuteeError
from tutee.records import ArrayField, Record
from tutee.samples.extent import log_sizes, run_names, runs
from tutee.samples.layout import Layout
from tutee.stats.classes import key
from tutee.stats.moments import moments

LARGEST_RATIO = 5.0


class Level(Record):
    """The typical size of each channel, as a sum over sources. Constant channels say nothing and do not count."""

    log_sum: ArrayField
    count: ArrayField

    @classmethod
    def of(cls, moments: Array) -> Self:
        """Sizes are root mean squares over three neighbouring channels, which turning a sensor does not change."""
        sizes = log_sizes(moments[0] ** 2 + moments[1] ** 2)
        known = runs(moments[1] > 0).all(-1)
        return cls(log_sum=sizes * known, count=known.astype(np.int64))

    def held_near(self, pool: Self) -> Self:
        """One source's level as the pool counts it in: a wild one must not drag the average far."""
        ratio, limit = self.log_ratio(pool), np.log(LARGEST_RATIO) / 2
        return self.replace(log_sum=self.log_sum - ratio + ratio.clip(-limit, limit))

    def __add__(self, other: Self) -> Self:
        return self.replace(log_sum=self.log_sum + other.log_sum, count=self.count + other.count)

    def log_ratio(self, other: Self) -> Array:
        """How much larger this is than `other`, and 0 where either is unknown."""
        mine, theirs = (level.log_sum / np.maximum(level.count, 1) for level in (self, other))
        return np.where(self.count * other.count > 0, mine - theirs, 0)


class Scale(Record):
    overall: Level
    by_class: dict[str, Level]

    @classmethod
    def of(cls, overall: Array, by_class: Mapping[str, Array]) -> Self:
        """From the moments of all rows, and of each class's."""
        return cls(overall=Level.of(overall), by_class={key(name): Level.of(own) for name, own in by_class.items()})

    @classmethod
    def of_windows(cls, windows: Array, rows_by_class: Mapping[str, Array], overall: Array | None = None) -> Self:
        """`overall` are the moments of all the windows, if those are known already."""
        by_class = {name: moments(thinned(windows, rows), 2) for name, rows in rows_by_class.items()}
        return cls.of(moments(windows, 2) if overall is None else overall, by_class)

    def held_near(self, pool: Self) -> Self:
        by_class = {name: own.held_near(pool.by_class.get(name, own)) for name, own in self.by_class.items()}
        return self.replace(overall=self.overall.held_near(pool.overall), by_class=by_class)

    def __add__(self, other: Self) -> Self:
        return self.replace(overall=self.overall + other.overall, by_class=added(self.by_class, other.by_class))

    def check(self, pool: Self, layout: Layout) -> None:
        """Refuse a scale far from the pool's, unless the classes that both have explain it, as in a log of rest."""
        if layout.kind == "audio":  # Its front ends ignore loudness.
            return
        ratio = self.overall.log_ratio(pool.overall)
        far = np.abs(ratio) > np.log(LARGEST_RATIO)
        if shared := [name for name in self.by_class if name in pool.by_class]:
            within_classes = np.median([self.by_class[name].log_ratio(pool.by_class[name]) for name in shared], axis=0)
            far &= within_classes * np.sign(ratio) > np.log(LARGEST_RATIO) / 2
        if far.any():
            worst = int(np.argmax(np.abs(ratio) * far))
            raise TuteeError(
                f"the scale of channels {run_names(layout, worst)} is {np.exp(abs(ratio[worst])):.3g} times "
                f"{'larger' if ratio[worst] > 0 else 'smaller'} than the pool's: convert them to the pool's units "
                "(g or m/s²? degrees or radians?), or pass --same-units (same_units=True) if they already are"
            )


_Sum = TypeVar("_Sum", Level, Scale)


def added(a: dict[str, _Sum], b: dict[str, _Sum]) -> dict[str, _Sum]:
    """Name by name."""
    return a | {name: a[name] + own if name in a else own for name, own in b.items()}
