"""Windows of sensor data, some of them labelled."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array, allocate, take_rows
from tutee.errors import TuteeError, listing
from tutee.samples import checks
from tutee.samples.layout import UNNAMED, Layout
from tutee.samples.places import Places
from tutee.stats import classes


class Samples:
    """Samples in raw units, with a class name or None for each.

    `x` is (n, channels, ...), or a dict of such arrays, one a modality; `rate_hz` and `channels` can then be dicts
    too. `recording` says which take each row was cut from and `domain` whose it is, so that whole ones can be held out.

    >>> samples = Samples(np.zeros((3, 6, 100)), ["walk", None, "sit"], rate_hz=50)
    >>> samples
    Samples(3 rows of 6×100 at 50 Hz, 2 labelled, classes: sit, walk)
    >>> samples[1:].labels
    (None, 'sit')
    """

    _as_values = staticmethod(checks.as_values)

    def __init__(
        self,
        x: ArrayLike | Mapping[str, ArrayLike],
        labels: Iterable[Any] | None = None,
        *,
        rate_hz: float | Mapping[str, float | None] | None = None,
        recording: Iterable[Any] | None = None,
        domain: Iterable[Any] | None = None,
        channels: Iterable[str] | Mapping[str, Iterable[str] | None] | None = None,
    ) -> None:
        given = x if isinstance(x, Mapping) else {UNNAMED: x}
        arrays = {name: self._as_values(values, name) for name, values in given.items()}
        lengths = {name: len(values) for name, values in arrays.items()}
        if len(set(lengths.values())) != 1:
            raise TuteeError(f"x must hold modalities with equally many samples, not {lengths}")
        n = max(lengths.values())
        self.labels = (None,) * n if labels is None else checks.as_labels(labels, n)
        self.recording = checks.as_column(recording, n, "recording")
        self.domain = checks.as_column(domain, n, "domain")
        self.places: Places | None = None
        """Where in the user's files each row is from, if `read` cut it."""
        self.marks: list[dict[str, object]] = []
        """The labels that `read` took from a file of labels, each with its place spelled as `place` would."""
        rates = checks.for_each_modality(rate_hz, arrays, "rate_hz")
        names = checks.for_each_modality(channels, arrays, "channels")
        layouts = [
            Layout(
                shape=values.shape[1:],
                rate_hz=checks.as_rate(rates.get(name)),
                channels=checks.as_channels(names.get(name), values.shape[1]),
                name=str(name).strip().casefold(),
            )
            for name, values in arrays.items()
        ]
        if len({UNNAMED, *(part.name for part in layouts)}) <= len(layouts) > 1:
            raise TuteeError(f"modalities need names that differ, and none can be {UNNAMED}: {listing(arrays)}")
        self.layout, self.values = _joined(layouts, list(arrays.values()))
        """`values` is float32, (n, *layout.shape)."""

    @property
    def x(self) -> Any:
        """The values as float32: an array, or a dict of them if one was given."""
        if self.layout.modalities[0].name == UNNAMED:
            return self.values
        return {part.layout.name: part.values for part in self.modalities}

    @property
    def modalities(self) -> list[Self]:
        """The same rows, for each modality alone."""
        parts = zip(self.layout.modalities, self.layout.split(self.values), strict=True)
        return [self._holding(*part) for part in parts]

    @property
    def windows(self) -> Array:
        """One modality's values as (n, channels, steps)."""
        return self.values.reshape(len(self), self.values.shape[1], -1)

    @property
    def rate_hz(self) -> float | None:
        return self.layout.rate_hz

    @property
    def channels(self) -> tuple[str, ...] | None:
        return self.layout.channels

    @property
    def classes(self) -> tuple[str, ...]:
        return classes.union(label for label in self.labels if label is not None)

    @property
    def labelled(self) -> Array:
        """True for each row that has a label."""
        return np.array([label is not None for label in self.labels])

    def place(self, row: int) -> dict[str, object]:
        """Where a row is from: its `file`, with `start` and `end` if it is a window, or else just its `row`."""
        return dict(self.places.describe(row)) if self.places else {"row": row}

    def by_domain(self) -> dict[str, Self]:
        """Each domain's rows, in the order that the domains appear. Rows without one are left out."""
        if self.domain is None:
            raise TuteeError("each row needs a domain, such as the person or device, from a column or a folder")
        names, firsts, numbers = np.unique(self.domain.astype(str), return_index=True, return_inverse=True)
        rows = np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum())
        return {str(names[i]): self[rows[i]] for i in np.argsort(firsts) if names[i]}

    def with_labels(self, labels: Iterable[Any]) -> Self:
        """The same rows under other labels."""
        result = copy.copy(self)
        result.labels = checks.as_labels(labels, len(self))
        return result

    def with_channels(self, picked: Sequence[int]) -> Self:
        names = self.channels and tuple(self.channels[i] for i in picked)
        layout = self.layout.replace(shape=(len(picked), *self.layout.shape[1:]), channels=names)
        return self._holding(layout, self.values.take(picked, axis=1))

    def named(self, modality: str) -> Self:
        """The same samples as one named modality."""
        return self._holding(self.layout.replace(name=modality.strip().casefold()), self.values)

    def completed_by(self, layout: Layout) -> Self:
        """The same values, with the rate and channel names of `layout` where these samples state none."""
        return self._holding(self.layout.completed_by(layout), self.values)

    def conformed(self, layout: Layout, owner: str) -> Self:
        """Just the modalities of `layout`, with its names and order of channels, or an error that says why not."""
        if layout == self.layout:
            return self
        fitted = {part.layout.name: part for part in self.shared_with(layout, owner).values()}
        if any(part.name not in fitted for part in layout.modalities):
            raise TuteeError(f"{owner} takes {layout}, and the samples have {self.layout}: give each modality by name")
        return self.joined(list(fitted.values()))

    @classmethod
    def laid_out(cls, layout: Layout, values: Array) -> Self:
        """Unlabelled samples from values as a model of that layout takes them."""
        return cls(values)._holding(layout, values)

    @classmethod
    def joined(cls, modalities: Sequence[Self]) -> Self:
        """The inverse of `modalities`."""
        layouts, arrays = [part.layout for part in modalities], [part.values for part in modalities]
        return modalities[0]._holding(*_joined(layouts, arrays))

    def shared_with(self, layout: Layout, owner: str) -> dict[str, Self]:
        """By our name for it, each modality that `layout` has too, with its name and order of channels there."""
        shared = {}
        for part in self.modalities:
            if theirs := layout.counterpart(part.layout, self.layout):
                order = theirs.channel_order(
                    part.layout, owner if theirs.name == UNNAMED else f"{owner}'s {theirs.name}"
                )
                values = part.values if order == sorted(order) else part.values.take(order, axis=1)
                shared[part.layout.name] = self._holding(theirs.completed_by(part.layout), values)
        return shared

    def _holding(self, layout: Layout, values: Array) -> Self:
        result = copy.copy(self)
        result.layout, result.values = layout, values
        return result

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: ArrayLike | slice) -> Self:
        """The rows picked by a slice, a mask or row numbers."""
        picked = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        if not len(picked):
            raise TuteeError("the selection holds no samples")
        if np.array_equal(picked, np.arange(len(self))):
            return copy.copy(self)
        result = self._holding(self.layout, take_rows(self.values, picked))
        result.labels = tuple(self.labels[i] for i in picked)
        result.recording = None if self.recording is None else self.recording[picked]
        result.domain = None if self.domain is None else self.domain[picked]
        result.places = self.places and self.places[picked]
        return result

    def __repr__(self) -> str:
        labels = f"{self.labelled.sum()} labelled, classes: {listing(self.classes)}"
        return f"Samples({len(self)} rows of {self.layout}, {labels})"


class RawSamples(Samples):
    """Rows as a stream brings them: one may hold NaN, or be a single number."""

    @staticmethod
    def _as_values(x: ArrayLike, name: str = "x") -> Array:
        return checks.as_numbers(np.reshape(x, (-1, 1)) if np.ndim(x) == 1 else x, name)


def require_samples(samples: object) -> Samples:
    if isinstance(samples, Samples):
        return samples
    remedy = "read it with tutee.read" if isinstance(samples, str | PathLike) else "wrap it as tutee.Samples(x, labels)"
    raise TuteeError(f"expected tutee.Samples, not {type(samples).__name__}: {remedy}")


def _joined(layouts: Sequence[Layout], arrays: Sequence[Array]) -> tuple[Layout, Array]:
    if not (layout := Layout.joined(layouts)).parts:
        return layout, arrays[0]
    by_name = {part.name: values for part, values in zip(layouts, arrays, strict=True)}
    flat = [by_name[part.name].reshape(len(arrays[0]), -1) for part in layout.parts]
    return layout, np.concatenate(flat, 1, out=allocate((len(arrays[0]), *layout.shape)))
