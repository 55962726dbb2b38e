"""A pool that is kept in a folder. Several processes can add, remove and read at once."""

import copy
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from tutee.errors import NotFoundError, TuteeError
from tutee.model.model import Model
from tutee.pool import admission, ledger, lineage, ranking
from tutee.pool.card import Card
from tutee.pool.keeper import Offer
from tutee.pool.messages import Descendants, Entry, Listing, Overview, Query, Ranking, Source
from tutee.pool.store import Store
from tutee.pool.summary import Summary
from tutee.pool.vetting import check_name, vet
from tutee.progress import Progress, silent, track


class Folder:
    def __init__(self, path: Path) -> None:
        self.store, self.bytes_moved = Store(path.absolute()), 0
        with self.store.index():
            pass

    def for_reading(self) -> Self:
        fresh = copy.copy(self)
        fresh.bytes_moved = 0
        return fresh

    def overview(self) -> bytes | None:
        with self.store.index() as index:
            return self._moved(ledger.stored(index, Overview))

    def summary(self, modality: str) -> bytes | None:
        with self.store.index() as index:
            return self._moved(ledger.stored(index, Summary, modality))

    def rank(self, query: Query) -> Ranking:
        with self.store.index() as index:
            answer = ranking.rank(index, query)
        self._moved(query.to_bytes() + answer.to_bytes())
        return answer

    def source(self, name: str) -> Source:
        with self.store.index() as index:
            name, model, card = _row(index, name, "name, model, card")
            what = f"the model of {name}"
            model, card = self.store.get(model, what), self.store.get(card, f"the card of {name}")
        self.bytes_moved += len(model) + len(card)
        return Source(name, Model(model, what), Card.from_bytes(card))

    def listing(self, name: str) -> Listing:
        with self.store.index() as index:
            name, model, card = _row(index, name, "name, model, card")
        return Listing(name=name, model=model, card=card)

    def file(self, digest: str) -> bytes:
        """A source's model or card."""
        with self.store.index() as index:
            if row := index.execute("SELECT name FROM sources WHERE model = ?1 OR card = ?1", [digest]).fetchone():
                return self.store.get(digest, f"a file of {row[0]}")
        raise NotFoundError("no source has that file: it may just have been removed")

    def entries(self) -> list[Entry]:
        with self.store.index() as index:
            rows = index.execute("SELECT entry FROM sources ORDER BY id").fetchall()
        return [Entry.from_bytes(entry) for (entry,) in rows]

    def entry(self, name: str) -> Entry:
        with self.store.index() as index:
            return Entry.from_bytes(_row(index, name, "entry")[0])

    def descendants(self, name: str) -> Descendants:
        with self.store.index() as index:
            return lineage.descendants(index, _row(index, name, "id")[0])

    def require_writable(self) -> None:
        with self.store.index(write=True):
            pass

    def insert(self, name: str, offer: Offer) -> Entry:
        check_name(name)
        vet(model := Model(offer.model), offer.description)
        entry = Entry.of(name, model, offer.description.card)
        try:
            with self.store.index(write=True) as index:
                has_replaced = admission.admit(index, self.store, entry, model, offer)
        except TuteeError as error:
            if isinstance(error.__cause__, OSError | sqlite3.Error):  # Give a full disk its room back.
                with suppress(TuteeError):
                    self.store.sweep()
            raise
        if has_replaced:
            self.store.sweep()
        return entry

    def remove(self, name: str) -> None:
        try:
            with self.store.index(write=True) as index:
                (number,) = _row(index, name, "id")
                lineage.hand_down(index, number)
                index.execute("DELETE FROM sources WHERE id = ?", [number])
                ledger.Ledger(index, self.store).rebuild()
        finally:  # Even for a source that is gone: a crash may have left its files.
            self.store.sweep()

    def verify(self, progress: Progress = silent) -> list[str]:
        with self.store.snapshot() as index:
            if not self._problems(index, progress):
                return []
        with self.store.index() as index:  # A removal since the snapshot would look like damage.
            return self._problems(index, progress)

    def _problems(self, index: sqlite3.Connection, progress: Progress) -> list[str]:
        problems = [f"the index is damaged: {row}" for (row,) in index.execute("PRAGMA integrity_check") if row != "ok"]
        select = "SELECT sources.name, model, card, statistics FROM sources JOIN parts ON source = id ORDER BY id"
        for name, *digests in track(index.execute(select).fetchall(), "Verifying", progress):
            try:
                for digest, what in zip(filter(None, digests), ("model", "card", "card"), strict=False):
                    self.store.get(digest, f"the {what} of {name}")
            except TuteeError as error:
                problems.append(str(error))
        if not problems and not ledger.Ledger(index, self.store).adds_up():
            problems.append(ledger.DAMAGED)
        return list(dict.fromkeys(problems))

    def _moved(self, content: bytes | None) -> bytes | None:
        self.bytes_moved += len(content or b"")
        return content


def _row(index: sqlite3.Connection, name: str, columns: str) -> Any:
    if row := index.execute(f"SELECT {columns} FROM sources WHERE folded_name = ?", [name.casefold()]).fetchone():
        return row
    raise no_source(name)


def no_source(name: object) -> NotFoundError:
    return NotFoundError(f"the pool has no source named {name!r}: see tutee pool list")
