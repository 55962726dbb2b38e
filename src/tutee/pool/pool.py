"""A folder of source models and their cards."""

import re
import sqlite3
from pathlib import Path
from typing import Self

import numpy as np

from tutee.errors import TuteeError
from tutee.files import PathLike
from tutee.model.model import Model
from tutee.pool import ledger
from tutee.pool.card import Card
from tutee.pool.messages import Entry, Overview, Query, Ranking, Source
from tutee.pool.statistics import Statistics
from tutee.pool.store import Store
from tutee.pool.summary import Summary
from tutee.progress import Progress, silent, track
from tutee.samples.layout import UNNAMED, Layout
from tutee.samples.samples import Samples, require_samples
from tutee.stats.moments import coarse_similarity

_NAME = re.compile(r"\w([\w.@+ -]{0,98}\w)?")


class Pool:
    """Source models with their cards. Several processes can add, remove and read at once."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._store = Store(self.folder.absolute())
        with self._store.index():
            pass

    @classmethod
    def create(cls, folder: PathLike) -> Self:
        """An empty pool in a new or empty folder. Its first source sets the channels, rate, window and scale."""
        Store(Path(folder)).create()
        return cls(folder)

    def add(self, name: str, model: Model, samples: Samples, *, same_units: bool = False) -> Entry:
        """Store a model with a card of the samples that it was trained on. The samples themselves are not stored.

        `same_units` vouches for samples whose scale is far from the pool's.
        """
        check_name(name)
        if not isinstance(model, Model):
            raise TuteeError(f"expected a tutee.Model, not {type(model).__name__}: load a file with tutee.Model.load")
        require_samples(samples)
        samples = samples.conformed(model.layout, "the model")
        if (stated := model.layout.completed_by(samples.layout)) != model.layout:
            model = model.with_metadata(layout=stated)
        # The card is made outside the write lock, so another process can set the pool's channel order meanwhile.
        while True:
            with self._store.index() as index:
                before = ledger.read(index, Overview)
            parts = before.parts_of_source(samples) if before else samples.modalities
            source = Source(name, model, Card.of(model, samples, parts))
            statistics = {part.layout.name: Statistics.of(part) for part in parts if source.card.classes}
            if self._insert(source, statistics, before.layout if before else None, same_units):
                return source.entry()

    def remove(self, name: str) -> None:
        """Delete a source's model and card, and its part in the pool's totals."""
        with self._store.index(write=True) as index:
            if not index.execute("DELETE FROM sources WHERE folded_name = ?", [name.casefold()]).rowcount:
                raise self._no_source(name)
            ledger.rebuild(index, self._store)
        self._store.sweep()

    def entries(self) -> list[Entry]:
        """The sources, oldest first."""
        with self._store.index() as index:
            return [Entry.from_bytes(entry) for (entry,) in index.execute("SELECT entry FROM sources ORDER BY id")]

    def source(self, name: str) -> Source:
        """A source's model and card, checked against their hashes."""
        with self._store.index() as index:
            return self._source(index, name)

    @property
    def layout(self) -> Layout:
        """What its sources' samples look like."""
        return self.overview().layout

    def overview(self) -> Overview:
        with self._store.index() as index:
            if overview := ledger.read(index, Overview):
                return overview
        raise TuteeError(f"the pool {self.folder} is empty: add a source with tutee pool add")

    def summary(self, modality: str = UNNAMED) -> Summary | None:
        """The prior for a modality, or None if no source has a class of three rows to describe."""
        with self._store.index() as index:
            return ledger.read(index, Summary, modality)

    def rank(self, query: Query) -> Ranking:
        """Coarse selection, done where the cards are so that they need not travel."""
        select = """SELECT name, modalities, moments FROM sources JOIN parts ON source = id
            WHERE modality = ? AND model_bytes <= coalesce(?, model_bytes)"""
        scores: dict[tuple[str, int], list[float]] = {}
        with self._store.index() as index:
            for modality, own in query.moments.items():
                rows = index.execute(select, [modality, query.largest]).fetchall()
                moments = np.frombuffer(b"".join(row[2] for row in rows), "<f8").reshape(len(rows), *own.shape)
                for row, score in zip(rows, coarse_similarity(moments, own).tolist(), strict=True):
                    scores.setdefault(row[:2], []).append(score)
        usable = [(name, sum(found) / count) for (name, count), found in scores.items() if len(found) == count]
        return Ranking(
            similarities=dict(sorted(usable, key=lambda pair: (-pair[1], pair[0].casefold()))[: query.count])
        )

    def verify(self, progress: Progress = silent) -> list[str]:
        """What is wrong with the pool, a line each. A sound pool gives an empty list."""
        with self._store.index() as index:
            problems = [
                f"the index is damaged: {row}" for (row,) in index.execute("PRAGMA integrity_check") if row != "ok"
            ]
            sources = index.execute(
                "SELECT name, statistics FROM sources JOIN parts ON source = id ORDER BY id"
            ).fetchall()
            for name, statistics in track(sources, "Verifying", progress):
                try:
                    self._source(index, name)
                    if statistics:
                        self._store.get(statistics, f"the card of {name}")
                except TuteeError as error:
                    problems.append(str(error))
            if not problems and not ledger.adds_up(index, self._store):
                problems.append("the pool's totals do not match its cards: removing any source rebuilds them")
        return list(dict.fromkeys(problems))

    def __len__(self) -> int:
        with self._store.index() as index:
            return int(index.execute("SELECT count(*) FROM sources").fetchone()[0])

    def __contains__(self, name: str) -> bool:
        with self._store.index() as index:
            return _has(index, name)

    def __repr__(self) -> str:
        return f"Pool({str(self.folder)!r})"

    def _insert(
        self, source: Source, statistics: dict[str, Statistics], known: Layout | None, same_units: bool
    ) -> bool:
        """False, with nothing stored, if the pool's layout is no longer the `known` one that the card was made for."""
        card, entry = source.card, source.entry()
        with self._store.index(write=True) as index:
            if _has(index, source.name):
                raise TuteeError(f"the name {source.name!r} is already taken: pick another, or remove that source")
            if before := ledger.read(index, Overview):
                if before.layout != known:
                    return False
                for part in card.layout.modalities:
                    if part.name in before.scales and not same_units:
                        card.scales[part.name].check(before.scales[part.name], part)
            row = {
                "name": source.name,
                "folded_name": source.name.casefold(),
                "model_bytes": entry.model_bytes,
                "modalities": len(card.moments),
                "model": self._store.put(source.model.content),
                "card": self._store.put(card.to_bytes()),
                "entry": entry.to_bytes(),
            }
            number = index.execute(f"INSERT INTO sources ({', '.join(row)}) VALUES (:{', :'.join(row)})", row).lastrowid
            for name, moments in card.moments.items():
                stored = self._store.put(statistics[name].to_bytes()) if statistics else None
                values = [name, number, moments.astype("<f8").tobytes(), stored]
                index.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", values)
            ledger.enter(index, self._store, Overview.of(entry, card), statistics)
        return True

    def _source(self, index: sqlite3.Connection, name: str) -> Source:
        row = index.execute("SELECT name, model, card FROM sources WHERE folded_name = ?", [name.casefold()]).fetchone()
        if row is None:
            raise self._no_source(name)
        name, model, card = row
        what = f"the model of {name}"
        card = Card.from_bytes(self._store.get(card, f"the card of {name}"))
        return Source(name, Model(self._store.get(model, what), what), card)

    def _no_source(self, name: str) -> TuteeError:
        return TuteeError(f"the pool {self.folder} has no source named {name!r}: see tutee pool list")


def check_name(name: str) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name) or ".." in name:
        raise TuteeError(
            f"{name!r} cannot name a source: use up to 100 letters, digits, spaces and _.@+-, and not a path"
        )


def _has(index: sqlite3.Connection, name: str) -> bool:
    return index.execute("SELECT 1 FROM sources WHERE folded_name = ?", [name.casefold()]).fetchone() is not None
