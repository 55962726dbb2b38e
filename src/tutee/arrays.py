"""The array type of every signature, and arrays that may not fit in memory. Docstrings give the shapes."""

import math
import os
import tempfile
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from tutee.errors import TuteeError

Array: TypeAlias = NDArray[Any]
Items = TypeVar("Items", bound=Array | Sequence[Any])

MOST_IN_MEMORY = 2 * 10**9
_VALUES_AT_ONCE = 1 << 24


def allocate(shape: tuple[int, ...]) -> Array:
    """Float32 zeros. A large array lies in a temporary file, which the system pages in and out."""
    if (size := 4 * math.prod(shape)) <= MOST_IN_MEMORY:
        return np.zeros(shape, np.float32)
    with tempfile.TemporaryFile() as file:
        try:
            # Claimed now: a mapped file that meets a full disk kills the process.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            return np.memmap(file, np.float32, "w+", shape=shape)
        except OSError as error:
            folder = tempfile.gettempdir()
            raise TuteeError(f"the samples need {size / 1e9:.0f} GB in {folder}: point TMPDIR at more room") from error


def take_rows(values: Array, rows: Array) -> Array:
    # Only the mode "raise" would gather into a buffer first.
    return np.take(values, rows, 0, allocate((len(rows), *values.shape[1:])), "wrap")


def spaced(items: Items, most: int) -> Items:
    """At `most` so many, evenly spaced.

    >>> spaced([1, 2, 3, 4, 5], 2)
    [1, 4]
    """
    return cast(Items, items[:: -(-len(items) // most)])


def thinned(values: Array, rows: Array | None = None) -> Array:
    """The rows, or evenly spaced ones among them where a statistic of all would take much memory."""
    most = max(64, _VALUES_AT_ONCE // values[0].size)
    return spaced(values, most) if rows is None else values[spaced(rows, most)]
