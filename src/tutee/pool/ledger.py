"""Keeping the index's totals in step with its sources, so that a reader need not visit every card.

A removed source is never subtracted, which would leave its trace in the rounding. The totals are summed afresh, from
stored sums over blocks of sources, so that only its own block's cards are read again.
"""

import itertools
import operator
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from typing import TypeVar

from tutee.errors import TuteeError
from tutee.pool import totals
from tutee.pool.comparison import alike
from tutee.pool.messages import Overview
from tutee.pool.statistics import Statistics
from tutee.pool.store import Store, digest_of
from tutee.pool.summary import Summary
from tutee.pool.totals import Panel, Share
from tutee.records import MALFORMED, Record

BLOCK = 128
_FEWEST_TRUE = 3
_POOL = ""
_DIGEST_LENGTH = 64
DAMAGED = "the pool's totals do not match its cards: removing any source rebuilds them"
Kind = TypeVar("Kind", bound=Record)
Sum = TypeVar("Sum", Overview, Share)


def stored(index: sqlite3.Connection, kind: type[Record], modality: str = _POOL) -> bytes | None:
    """The pool's `Overview`, or a modality's `Panel`, `Share` or `Summary`."""
    select = "SELECT content FROM totals WHERE name = ? AND modality = ?"
    if (row := index.execute(select, [kind.__name__, modality]).fetchone()) is None:
        return None
    if (content := unsealed(row[0])) is None:
        raise TuteeError(DAMAGED)
    return content


def sealed(record: Record) -> bytes:
    """Behind its hash, since SQLite does not notice damage within a value."""
    return digest_of(content := record.to_bytes()).encode() + content


def unsealed(value: bytes) -> bytes | None:
    content = value[_DIGEST_LENGTH:]
    return content if value[:_DIGEST_LENGTH] == digest_of(content).encode() else None


def read(index: sqlite3.Connection, kind: type[Kind], modality: str = _POOL) -> Kind | None:
    return kind.from_bytes(content) if (content := stored(index, kind, modality)) else None


class Ledger:
    def __init__(self, index: sqlite3.Connection, store: Store) -> None:
        self._index, self._store = index, store

    def enter(self, number: int, overview: Overview, statistics: dict[str, tuple[str, Statistics]]) -> None:
        """Count in the source that was just inserted last, given its statistics with their digests."""
        if number % BLOCK == 0:
            self.rebuild()
            return
        before = read(self._index, Overview)
        self._write(_POOL, before + overview if before else overview)
        for modality, part in statistics.items():
            former, share = read(self._index, Panel, modality), read(self._index, Share, modality)
            if (panel := self._panel(modality, former)) and panel is former and share:
                self._write_share(modality, panel, share + panel.share_of(*part))
            else:
                self._rebuild_modality(modality, panel)

    def rebuild(self) -> None:
        modalities = self._modalities()
        self._index.execute("DELETE FROM totals WHERE modality = ?", [_POOL])
        self._write(_POOL, self._overview(trusting=True))
        for modality in modalities:
            try:
                former = read(self._index, Panel, modality)
            except TuteeError:  # Rebuilding is the remedy for damaged totals.
                former = None
            self._rebuild_modality(modality, self._panel(modality, former))

    def adds_up(self) -> bool:
        """Whether the totals are those of the cards, as far as arithmetic on two machines can agree."""

        def agree(modality: str) -> bool:
            panel = self._panel(modality, None)
            share = panel and self._share(modality, panel, trusting=False)
            if not alike(read(self._index, Share, modality), share):
                return False
            panel = read(self._index, Panel, modality)  # A rehearsal can come out otherwise on another machine.
            return alike(read(self._index, Summary, modality), panel and share and panel.summary_of(share))

        try:
            same = alike(read(self._index, Overview), self._overview(trusting=False))
            return same and all(map(agree, self._modalities()))
        except (TuteeError, *MALFORMED):
            return False

    def _modalities(self) -> list[str]:
        select = "SELECT modality FROM parts UNION SELECT modality FROM totals WHERE modality != ?"
        return [name for (name,) in self._index.execute(select, [_POOL])]

    def _rebuild_modality(self, modality: str, panel: Panel | None) -> None:
        self._index.execute("DELETE FROM totals WHERE modality = ?", [modality])
        if panel is None:
            self._index.execute("DELETE FROM blocks WHERE modality = ?", [modality])
            return
        self._write(modality, panel)
        self._write_share(modality, panel, self._share(modality, panel, trusting=True) or Share())

    def _drawn(self, modality: str) -> list[str]:
        """The digests of the panel. Sources that a model labelled sit on it only while there are too few others."""
        select = """SELECT name, statistics, guessed FROM parts WHERE modality = ? AND guessed NOT NULL
            ORDER BY guessed, source LIMIT ?"""
        rows = self._index.execute(select, [modality, totals.MOST_ELIGIBLE]).fetchall()
        true = [row for row in rows if not row[2]]
        rows = true if len(true) >= _FEWEST_TRUE else rows[: totals.PANEL_SIZE]
        return [rows[place][1] for place in totals.by_lot([row[0] for row in rows])]

    def _panel(self, modality: str, former: Panel | None) -> Panel | None:
        """The `former` one itself, if the same sources are drawn."""
        drawn = self._drawn(modality)
        if former and list(former.members) == list(dict.fromkeys(drawn)):
            return former
        sound = dict(self._statistics(drawn))
        return Panel.of([digest for digest in drawn if digest in sound], sound) if sound else None

    def _statistics(self, digests: Iterable[str]) -> Iterator[tuple[str, Statistics]]:
        # Passing over a damaged file: otherwise two damaged sources would each block the other's removal.
        for digest in digests:
            with suppress(TuteeError):
                yield digest, Statistics.from_bytes(self._store.get(digest, "a card"))

    def _overview(self, trusting: bool) -> Overview | None:
        def parts(numbers: list[str]) -> Iterator[Overview]:
            for number in numbers:
                select = "SELECT overview FROM sources WHERE id = ?"
                yield Overview.from_bytes(self._index.execute(select, [number.split()[0]]).fetchone()[0])

        rows = self._index.execute("SELECT id, id || ' ' || model || card FROM sources ORDER BY id")
        return self._summed(Overview, _POOL, "", rows, parts, trusting)

    def _share(self, modality: str, panel: Panel, trusting: bool) -> Share | None:
        def parts(digests: list[str]) -> Iterator[Share]:
            return (panel.share_of(*pair) for pair in self._statistics(digests))

        select = "SELECT source, statistics FROM parts WHERE modality = ? AND statistics NOT NULL ORDER BY source"
        rows = self._index.execute(select, [modality])
        return self._summed(Share, modality, "".join(panel.members), rows, parts, trusting)

    def _summed(
        self,
        kind: type[Sum],
        modality: str,
        context: str,
        rows: Iterable[tuple[int, str]],
        parts: Callable[[list[str]], Iterator[Sum]],
        trusting: bool,
    ) -> Sum | None:
        """Over `rows` of a source's number and key. A block's stored sum is named by its keys and their `context`."""
        grouped = itertools.groupby(rows, lambda row: (row[0] - 1) // BLOCK)
        blocks = [[row[1] for row in block] for _, block in grouped]
        names = [digest_of((context + " ".join(block)).encode()) for block in blocks]
        if not trusting:
            return _total(itertools.chain.from_iterable(map(parts, blocks)))
        known = {name for (name,) in self._index.execute("SELECT digest FROM blocks WHERE modality = ?", [modality])}
        outdated = [(modality, name) for name in known - set(names)]
        self._index.executemany("DELETE FROM blocks WHERE modality = ? AND digest = ?", outdated)

        def block_sum(name: str, keys: list[str]) -> Sum | None:
            select = "SELECT content FROM blocks WHERE modality = ? AND digest = ?"
            if name in known and (content := unsealed(self._index.execute(select, [modality, name]).fetchone()[0])):
                return kind.from_bytes(content)
            result = _total(parts(keys))
            if result and len(keys) > BLOCK // 4:
                self._index.execute("REPLACE INTO blocks VALUES (?, ?, ?)", [modality, name, sealed(result)])
            return result

        return _total(filter(None, map(block_sum, names, blocks)))

    def _write_share(self, modality: str, panel: Panel, share: Share) -> None:
        self._write(modality, share)
        self._write(modality, panel.summary_of(share))

    def _write(self, modality: str, record: Record | None) -> None:
        if record:
            values = [type(record).__name__, modality, sealed(record)]
            self._index.execute("REPLACE INTO totals VALUES (?, ?, ?)", values)


def _total(parts: Iterable[Sum]) -> Sum | None:
    remaining = iter(parts)
    return (first := next(remaining, None)) and reduce(operator.add, remaining, first)
