"""How well predictions match labels."""

from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array
from tutee.stats.classes import key


def confusion(true: Array, predicted: Array, n_classes: int) -> Array:
    """Counts, (true class, predicted class), from class numbers."""
    return np.bincount(true * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, n_classes)


def accuracy(labels: Sequence[str | None], predicted: Sequence[str]) -> float:
    """The share of labelled rows that were given their own class."""
    return float(np.mean([key(a) == key(b) for a, b in zip(labels, predicted, strict=True) if a is not None]))
