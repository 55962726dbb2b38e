"""Classes are names. This is the one place that decides when two names are the same class."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from tutee.arrays import Array

ABSENT = -1


def key(name: str) -> str:
    """Letter case does not tell classes apart, except for single letters, as in handwriting."""
    name = unicodedata.normalize("NFC", name)  # macOS spells accents in folder names apart from their letters.
    return name if len(name) == 1 else name.casefold()


def union(*lists: Iterable[str]) -> tuple[str, ...]:
    """Every class once, sorted, spelled as it first appears.

    >>> union(["Walk", "sit"], ["walk", "run"])
    ('run', 'sit', 'Walk')
    """
    spellings: dict[str, str] = {}
    for names in lists:
        for name in names:
            spellings.setdefault(key(name), name)
    return tuple(spellings[k] for k in sorted(spellings))


def positions(names: Iterable[str | None], classes: Sequence[str]) -> Array:
    """Where each name stands in `classes`, or ABSENT.

    >>> positions(["Walk", None, "fly"], ["sit", "walk"]).tolist()
    [1, -1, -1]
    """
    index = {key(name): i for i, name in enumerate(classes)}
    return np.array([ABSENT if name is None else index.get(key(name), ABSENT) for name in names], dtype=np.int64)


def missing(names: Iterable[str], classes: Iterable[str]) -> list[str]:
    """The names that are not among `classes`."""
    known = {key(name) for name in classes}
    return [name for name in names if key(name) not in known]
