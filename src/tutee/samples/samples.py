"""Windows of sensor data, some of them labelled."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import TuteeError, listing
from tutee.samples import checks
from tutee.samples.layout import Layout
from tutee.stats import classes


class Samples:
    """Samples in raw units, with a class name or None for each.

    `x` is (n, channels, ...), or a dict of such arrays, one a modality. `recording` says which take each row was
    cut from and `domain` whose it is, so that whole ones can be held out.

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
        rate_hz: float | None = None,
        recording: Iterable[Any] | None = None,
        domain: Iterable[Any] | None = None,
        channels: Iterable[str] | None = None,
    ) -> None:
        self._named = isinstance(x, Mapping)
        given = x if isinstance(x, Mapping) else {"x": x}
        self._modalities = {name: self._as_values(values, name) for name, values in given.items()}
        lengths = {name: len(values) for name, values in self._modalities.items()}
        if len(set(lengths.values())) != 1:
            raise TuteeError(f"x must hold modalities with equally many samples, not {lengths}")
        n = max(lengths.values())
        self.labels = (None,) * n if labels is None else checks.as_labels(labels, n)
        self.recording = _column(recording, n, "recording")
        self.domain = _column(domain, n, "domain")
        self.rate_hz = checks.as_rate(rate_hz)
        self.channels = checks.as_channels(channels, sum(values.shape[1] for values in self._modalities.values()))

    @property
    def x(self) -> Any:
        """The values as float32: an array, or a dict of them if one was given."""
        return dict(self._modalities) if self._named else self.values

    @property
    def values(self) -> Array:
        """The one modality's values, (n, channels, ...)."""
        if len(self._modalities) > 1:
            raise TuteeError(f"models take one modality, and the samples have {listing(self._modalities)}: pass one")
        return next(iter(self._modalities.values()))

    @property
    def windows(self) -> Array:
        """The values as (n, channels, steps)."""
        return self.values.reshape(len(self), self.values.shape[1], -1)

    @property
    def layout(self) -> Layout:
        return Layout(shape=self.values.shape[1:], rate_hz=self.rate_hz, channels=self.channels)

    @property
    def classes(self) -> tuple[str, ...]:
        return classes.union(label for label in self.labels if label is not None)

    @property
    def labelled(self) -> Array:
        """True for each row that has a label."""
        return np.array([label is not None for label in self.labels])

    def with_labels(self, labels: Iterable[Any]) -> Self:
        """The same rows under other labels."""
        result = copy.copy(self)
        result.labels = checks.as_labels(labels, len(self))
        return result

    def conformed(self, layout: Layout, owner: str) -> Self:
        """These samples with their channels in the order of `layout`, or an error that says why they do not fit."""
        order = layout.channel_order(self.layout, owner)
        result = copy.copy(self)
        if order != sorted(order):
            result._modalities = {name: values.take(order, axis=1) for name, values in self._modalities.items()}
        result.channels = layout.channels or self.channels
        result.rate_hz = self.rate_hz or layout.rate_hz
        return result

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: ArrayLike | slice) -> Self:
        """The rows picked by a slice, a mask or row numbers."""
        picked = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        if not len(picked):
            raise TuteeError("the selection holds no samples")
        result = copy.copy(self)
        result._modalities = {name: values[picked] for name, values in self._modalities.items()}
        result.labels = tuple(self.labels[i] for i in picked)
        result.recording = None if self.recording is None else self.recording[picked]
        result.domain = None if self.domain is None else self.domain[picked]
        return result

    def __repr__(self) -> str:
        what = self.layout if len(self._modalities) == 1 else listing(self._modalities)
        return f"Samples({len(self)} rows of {what}, {self.labelled.sum()} labelled, classes: {listing(self.classes)})"


class RawSamples(Samples):
    """Rows as a stream brings them: one may hold NaN, or be a single number."""

    @staticmethod
    def _as_values(x: ArrayLike, name: str = "x") -> Array:
        return checks.as_numbers(np.reshape(x, (-1, 1)) if np.ndim(x) == 1 else x, name)


def require_samples(samples: object) -> None:
    if not isinstance(samples, Samples):
        raise TuteeError(f"expected tutee.Samples, not {type(samples).__name__}: wrap it as tutee.Samples(x, labels)")


def _column(values: Iterable[Any] | None, n: int, name: str) -> Array | None:
    if values is None:
        return None
    column = np.array(checks.one_a_row(values, n, name))
    return column.astype(str) if column.dtype == object else column
