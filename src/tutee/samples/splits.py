"""Holding rows out without letting near-copies of them into training."""

from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.samples.samples import Samples
from tutee.stats.classes import positions

FEWEST_HELD_OUT = 6
FEWEST_DOMAINS = 3


@dataclass(frozen=True)
class Split:
    held: Array
    """True for each row that is held out."""
    kind: str
    """What the held-out rows are, in words."""


def recordings(samples: Samples) -> Array | None:
    """A number for each row's recording. Two domains that use the same name do not share a recording."""
    if samples.recording is None:
        return None
    numbers = _numbered(samples.recording)
    return numbers if samples.domain is None else _numbered(_numbered(samples.domain) * len(samples) + numbers)


def hold_out(samples: Samples, rng: np.random.Generator, share: float = 0.2) -> Split | None:
    """About `share` of each class of fully labelled samples, or None if there is too little to hold out.

    Whole domains go first, then whole recordings. A class that has neither to spare gives its last stretch.
    """
    y = positions(samples.labels, samples.classes)
    totals = np.bincount(y)
    held = np.zeros(len(y), bool)
    kinds = []
    several = samples.domain is not None and len(np.unique(samples.domain)) >= FEWEST_DOMAINS
    for kind, groups in (("domains", samples.domain if several else None), ("recordings", recordings(samples))):
        if groups is not None and (more := _whole_groups(y, _numbered(groups), held, share, rng)).any():
            held |= more
            kinds.append(kind)
    for c in np.flatnonzero(np.bincount(y[held], minlength=len(totals)) == 0):
        if count := int(share * totals[c]):
            held[np.flatnonzero(y == c)[-count:]] = True
            kinds.append("stretches")
    return Split(held, " and ".join(dict.fromkeys(kinds))) if held.sum() >= FEWEST_HELD_OUT else None


def _whole_groups(y: Array, groups: Array, held: Array, share: float, rng: np.random.Generator) -> Array:
    """Groups that bring the classes with nothing held out towards `share`, leaving each a third to train on."""
    totals = np.bincount(y)
    counts = np.zeros((groups.max() + 1, len(totals)), int)
    np.add.at(counts, (groups[~held], y[~held]), 1)
    taken = np.bincount(y[held], minlength=len(totals))
    open_classes = taken == 0
    chosen = []
    for group in rng.permutation(len(counts)):
        wanted = open_classes & (counts[group] > 0) & ((taken == 0) | (taken + counts[group] / 2 <= share * totals))
        if wanted.any() and (3 * (taken + counts[group]) <= 2 * totals).all():
            taken += counts[group]
            chosen.append(group)
    result: Array = np.isin(groups, chosen) & ~held
    return result


def _numbered(names: Array) -> Array:
    return np.unique(names, return_inverse=True)[1]


def later_half(n: int, recording: Array | None, fewest: int) -> Array:
    """True for the later half of one class's recordings, or else of its rows. All false if a half would be too few.

    Numbered recordings are in the order of their numbers, and named ones in the order of their first rows.
    """
    candidates = [np.arange(n) >= n // 2]
    if recording is not None:
        _, first_rows, numbers = np.unique(recording, return_index=True, return_inverse=True)
        order = numbers if recording.dtype.kind in "iuf" else _numbered(first_rows[numbers])
        candidates.insert(0, order >= len(first_rows) // 2)
    return next((later for later in candidates if fewest <= later.sum() <= n - fewest), np.zeros(n, bool))
