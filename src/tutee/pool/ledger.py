"""Keeping the index's totals in step with its sources, so that a reader need not visit every card."""

import operator
import sqlite3
from contextlib import suppress
from functools import reduce
from typing import TypeVar

import numpy as np

from tutee.errors import TuteeError
from tutee.pool.card import Card
from tutee.pool.messages import Entry, Overview
from tutee.pool.statistics import Statistics
from tutee.pool.store import Store
from tutee.pool.totals import Totals, panel_changes_at
from tutee.records import Record

Kind = TypeVar("Kind", bound=Record)


def read(index: sqlite3.Connection, kind: type[Kind], modality: str = "") -> Kind | None:
    """The pool's `Overview`, or a modality's `Totals` or `Summary`."""
    select = "SELECT content FROM totals WHERE name = ? AND modality = ?"
    row = index.execute(select, [kind.__name__, modality]).fetchone()
    return kind.from_bytes(row[0]) if row else None


def enter(index: sqlite3.Connection, store: Store, overview: Overview, statistics: dict[str, Statistics]) -> None:
    """Count in the source that was just inserted."""
    before = read(index, Overview)
    _write(index, "", before + overview if before else overview)
    for modality, part in statistics.items():
        (count,) = index.execute("SELECT count(statistics) FROM parts WHERE modality = ?", [modality]).fetchone()
        totals = None if panel_changes_at(count) else read(index, Totals, modality)
        _write_totals(index, modality, totals.plus(part) if totals else _sum_statistics(index, store, modality))


def rebuild(index: sqlite3.Connection, store: Store) -> None:
    """Sum everything afresh: subtracting a source would leave its trace in the rounding."""
    index.execute("DELETE FROM totals")
    _write(index, "", _sum_overviews(index, store))
    for modality in _modalities(index):
        _write_totals(index, modality, _sum_statistics(index, store, modality))


def adds_up(index: sqlite3.Connection, store: Store) -> bool:
    """Whether the totals are those of the cards, as far as arithmetic on two machines can agree."""

    def agree(modality: str) -> bool:
        both = read(index, Totals, modality), _sum_statistics(index, store, modality)
        a, b = (totals and totals.aggregate for totals in both)
        return a is b or bool(a and b and a.classes == b.classes and np.allclose(a.mean_squares, b.mean_squares))

    try:
        return read(index, Overview) == _sum_overviews(index, store) and all(map(agree, _modalities(index)))
    except ValueError:
        return False


def _modalities(index: sqlite3.Connection) -> list[str]:
    return [name for (name,) in index.execute("SELECT DISTINCT modality FROM parts")]


def _write_totals(index: sqlite3.Connection, modality: str, totals: Totals | None) -> None:
    index.execute("DELETE FROM totals WHERE modality = ?", [modality])
    _write(index, modality, totals)
    _write(index, modality, totals and totals.summary())


def _write(index: sqlite3.Connection, modality: str, record: Record | None) -> None:
    if record:
        index.execute("REPLACE INTO totals VALUES (?, ?, ?)", [type(record).__name__, modality, record.to_bytes()])


# Both sums pass over a damaged file. Otherwise two damaged sources would each block the other's removal.


def _sum_overviews(index: sqlite3.Connection, store: Store) -> Overview | None:
    overviews = []
    for entry, card in index.execute("SELECT entry, card FROM sources ORDER BY id"):
        with suppress(TuteeError):
            overviews.append(Overview.of(Entry.from_bytes(entry), Card.from_bytes(store.get(card, "a card"))))
    return reduce(operator.add, overviews) if overviews else None


def _sum_statistics(index: sqlite3.Connection, store: Store, modality: str) -> Totals | None:
    sound = []
    select = "SELECT statistics FROM parts WHERE modality = ? AND statistics NOT NULL ORDER BY source"
    for (digest,) in index.execute(select, [modality]):
        with suppress(TuteeError):
            store.get(digest, "a card")
            sound.append(digest)
    return Totals.of(sound, lambda digest: Statistics.from_bytes(store.get(digest, "a card"))) if sound else None
