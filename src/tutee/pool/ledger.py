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


def read(index: sqlite3.Connection, kind: type[Kind]) -> Kind | None:
    """The pool's `Overview`, `Totals` or `Summary`."""
    row = index.execute("SELECT content FROM totals WHERE name = ?", [kind.__name__]).fetchone()
    return kind.from_bytes(row[0]) if row else None


def enter(index: sqlite3.Connection, store: Store, overview: Overview, statistics: Statistics | None) -> None:
    """Count in the source that was just inserted."""
    before, totals = read(index, Overview), read(index, Totals)
    if statistics:
        (count,) = index.execute("SELECT count(statistics) FROM sources").fetchone()
        totals = totals.plus(statistics) if totals and not panel_changes_at(count) else _sum_statistics(index, store)
    _write(index, before + overview if before else overview, totals)


def rebuild(index: sqlite3.Connection, store: Store) -> None:
    """Sum everything afresh: subtracting a source would leave its trace in the rounding."""
    _write(index, _sum_overviews(index, store), _sum_statistics(index, store))


def adds_up(index: sqlite3.Connection, store: Store) -> bool:
    """Whether the totals are those of the cards, as far as arithmetic on two machines can agree."""
    try:
        stored, overview = read(index, Totals), read(index, Overview)
    except ValueError:
        return False
    if overview != _sum_overviews(index, store):
        return False
    a, b = (totals and totals.aggregate for totals in (stored, _sum_statistics(index, store)))
    return a is b or bool(a and b and a.classes == b.classes and np.allclose(a.mean_squares, b.mean_squares))


def _write(index: sqlite3.Connection, overview: Overview | None, totals: Totals | None) -> None:
    records = filter(None, (overview, totals, totals and totals.summary()))
    index.execute("DELETE FROM totals")
    index.executemany("INSERT INTO totals VALUES (?, ?)", [(type(r).__name__, r.to_bytes()) for r in records])


# Both sums pass over a damaged file. Otherwise two damaged sources would each block the other's removal.


def _sum_overviews(index: sqlite3.Connection, store: Store) -> Overview | None:
    overviews = []
    for entry, card in index.execute("SELECT entry, card FROM sources ORDER BY id"):
        with suppress(TuteeError):
            overviews.append(Overview.of(Entry.from_bytes(entry), Card.from_bytes(store.get(card, "a card"))))
    return reduce(operator.add, overviews) if overviews else None


def _sum_statistics(index: sqlite3.Connection, store: Store) -> Totals | None:
    sound = []
    for (digest,) in index.execute("SELECT statistics FROM sources WHERE statistics NOT NULL ORDER BY id"):
        with suppress(TuteeError):
            store.get(digest, "a card")
            sound.append(digest)
    return Totals.of(sound, lambda digest: Statistics.from_bytes(store.get(digest, "a card"))) if sound else None
