"""Turning what users pass into clean arrays and names, or saying why that cannot be done."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import TuteeError, listing
from tutee.stats import classes

LARGEST_VALUE = 1e15  # Sums of squares must stay within float32.


def as_numbers(x: ArrayLike, name: str) -> Array:
    """Float32 values, (n, channels, ...)."""
    try:
        given = np.asarray(x)
    except ValueError as error:
        raise TuteeError(f"the rows of {name} differ in length: cut them into windows of one length") from error
    if given.dtype.kind not in "biuf":
        raise TuteeError(f"{name} must hold real numbers, not {given.dtype}")
    if given.size == 0:
        raise TuteeError(f"{name} holds no samples: its shape is {given.shape}")
    if given.ndim < 2:
        raise TuteeError(f"{name} must have the shape (samples, channels, ...), not {given.shape}")
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(given, dtype=np.float32)


def as_values(x: ArrayLike, name: str = "x") -> Array:
    """Finite float32 values, (n, channels, ...)."""
    values = as_numbers(x, name)
    if not -LARGEST_VALUE <= values.min() <= values.max() <= LARGEST_VALUE:
        rows = np.reshape(x, (len(values), -1))
        if len(bad := np.flatnonzero(~np.isfinite(rows).all(1))):
            raise TuteeError(f"{name} has NaN or infinite values in row {listing(bad, 5)}: drop or fill them")
        raise TuteeError(f"{name} has values beyond ±{LARGEST_VALUE:g}: rescale them")
    return values


def one_a_row(values: Iterable[Any], n: int, name: str) -> list[Any]:
    try:
        is_flat = not isinstance(values, str | bytes) and np.ndim(column := list(values)) == 1
    except (TypeError, ValueError):  # It is a single value, or lists of unequal length.
        is_flat = False
    if not is_flat:
        raise TuteeError(f"{name} must be a list with one value for each sample")
    if len(column) != n:
        raise TuteeError(f"there are {n} samples and {len(column)} values in {name}: give one for each sample")
    return column


def as_labels(labels: Iterable[Any], n: int) -> tuple[str | None, ...]:
    """Class names, each in one spelling, and None for a row without one."""
    names = [as_label(label) for label in one_a_row(labels, n, "labels")]
    given = [name for name in dict.fromkeys(names) if name is not None]
    spellings = classes.union(given)
    spelled: dict[str | None, str] = {
        name: spellings[i] for name, i in zip(given, classes.positions(given, spellings), strict=True)
    }
    return tuple(map(spelled.get, names))


def _is_missing(value: Any) -> bool:
    """None, NaN or the NA of pandas, whose comparisons give NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_label(label: Any) -> str | None:
    if _is_missing(label):
        return None
    if isinstance(label, Real) and not isinstance(label, bool):
        if label == -1:
            raise TuteeError('the label -1 is ambiguous: write None for an unlabelled row, or "-1" for a class')
        label = int(float(label)) if float(label).is_integer() else label
    if isinstance(label, bytes):
        label = label.decode(errors="replace")
    return str(label).strip() or None


def as_rate(rate_hz: float | None) -> float | None:
    if rate_hz is None:
        return None
    if not isinstance(rate_hz, Real) or not 0 < float(rate_hz) < math.inf:
        raise TuteeError(f"rate_hz must be a positive number, not {rate_hz!r}")
    return float(rate_hz)


def as_channels(channels: Iterable[str] | None, count: int) -> tuple[str, ...] | None:
    if channels is None:
        return None
    names = tuple(str(name).strip() for name in channels)
    if len(names) != count or isinstance(channels, str):
        raise TuteeError(f"x has {count} channels on its second axis, so channels must be a list of {count} names")
    if len({name.casefold() for name in names}) != count:
        raise TuteeError(f"channel names must differ from each other: {listing(names)}")
    return names


def as_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise TuteeError(f"the seed must be a whole number from 0, not {seed!r}")
    return int(seed)


def for_each_modality(value: Any, arrays: Mapping[str, Array], what: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        return dict.fromkeys(arrays, value)
    if not value.keys() <= arrays.keys():
        raise TuteeError(f"{what} names {listing(value)}, and the modalities are {listing(arrays)}")
    return value


def as_column(values: Iterable[Any] | None, n: int, name: str) -> Array | None:
    if values is None:
        return None
    given = one_a_row(values, n, name)
    column = np.array(["" if _is_missing(value) else value for value in given])
    return column.astype(str) if column.dtype == object else column
