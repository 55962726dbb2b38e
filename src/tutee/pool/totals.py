"""The sums over all sources, which the index keeps up to date so that a reader need not visit every card."""

import sqlite3
from dataclasses import dataclass

from tutee.pool.card import Card
from tutee.pool.messages import Entry, Overview


@dataclass(frozen=True)
class Totals:
    overview: Overview

    @staticmethod
    def of(entry: Entry, card: Card) -> "Totals":
        return Totals(Overview.of(entry, card))

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.overview + other.overview)

    @staticmethod
    def read_overview(index: sqlite3.Connection) -> Overview | None:
        row = index.execute("SELECT content FROM totals WHERE name = 'overview'").fetchone()
        return Overview.from_bytes(row[0]) if row else None

    @staticmethod
    def read(index: sqlite3.Connection) -> "Totals | None":
        overview = Totals.read_overview(index)
        return Totals(overview) if overview else None

    @staticmethod
    def write(index: sqlite3.Connection, totals: "Totals | None") -> None:
        index.execute("DELETE FROM totals")
        if totals:
            index.execute("INSERT INTO totals VALUES ('overview', ?)", [totals.overview.to_bytes()])

    @staticmethod
    def agree(a: "Totals | None", b: "Totals | None") -> bool:
        return (a and a.overview.to_bytes()) == (b and b.overview.to_bytes())
