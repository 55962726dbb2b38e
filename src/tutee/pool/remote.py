"""A pool that is kept by `tutee serve`."""

import copy
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar
from urllib.parse import quote

from pydantic import TypeAdapter

from tutee.errors import NotFoundError, TuteeError
from tutee.model.model import Model
from tutee.pool import cache
from tutee.pool.card import Card
from tutee.pool.connection import Connection
from tutee.pool.keeper import BYTES, Offer
from tutee.pool.messages import Descendants, Entry, Listing, Overview, Query, Ranking, Source
from tutee.pool.store import digest_of
from tutee.pool.tokens import ONLY_READS, read_token
from tutee.progress import Progress
from tutee.records import MALFORMED

TOKEN_VARIABLE = "TUTEE_TOKEN"
Answer = TypeVar("Answer")


class Remote:
    def __init__(self, url: str, token: str | None) -> None:
        if "@" in url:
            raise TuteeError(f"a pool's URL takes no user or password: put the token in {TOKEN_VARIABLE}")
        token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise TuteeError(f"{url} needs a token: set {TOKEN_VARIABLE} to one that tutee serve printed")
        self._connection = Connection(url, token)
        if content := self.overview():
            self._parsed(Overview.from_bytes, content)

    @property
    def bytes_moved(self) -> int:
        return self._connection.bytes_moved

    def for_reading(self) -> Self:
        fresh = copy.copy(self)
        fresh._connection = Connection(self._connection.url, read_token(self._connection.token))
        return fresh

    def overview(self) -> bytes | None:
        return self._connection.send("GET", "/v1/overview") or None

    def summary(self, modality: str) -> bytes | None:
        return self._connection.send("GET", "/v1/summary", params={"modality": modality}) or None

    def rank(self, query: Query) -> Ranking:
        return self._ask(Ranking.model_validate_json, "POST", "/v1/ranking", json=query.model_dump())

    def source(self, name: str) -> Source:
        files = self._listing(name)
        model, card = self._file(files.model, f"the model of {name}"), self._file(files.card, f"the card of {name}")
        return Source(files.name, Model(model, f"the model of {name}"), self._parsed(Card.from_bytes, card))

    def entries(self) -> list[Entry]:
        return self._ask(TypeAdapter(list[Entry]).validate_json, "GET", "/v1/sources")

    def entry(self, name: str) -> Entry:
        return self._ask(Entry.model_validate_json, "GET", _path(name))

    def descendants(self, name: str) -> Descendants:
        return self._ask(Descendants.model_validate_json, "GET", f"{_path(name)}/descendants")

    def require_writable(self) -> None:
        if read_token(self._connection.token) == self._connection.token:
            raise TuteeError(ONLY_READS)

    def insert(self, name: str, offer: Offer) -> Entry:
        def took_effect() -> bool:
            files, card = self._listing_if_any(name), digest_of(offer.description.card.to_bytes())
            return files is not None and (files.model, files.card) == (offer.description.model, card)

        headers = {"Content-Type": BYTES}
        answer = self._connection.send("PUT", _path(name), took_effect, content=offer.to_bytes(), headers=headers)
        return self._parsed(Entry.model_validate_json, answer) if answer else self.entry(name)

    def remove(self, name: str) -> None:
        self._connection.send("DELETE", _path(name), lambda: self._listing_if_any(name) is None)

    def verify(self, progress: Progress) -> list[str]:
        return self._ask(TypeAdapter(list[str]).validate_json, "POST", "/v1/verification", took_effect=lambda: False)

    def _listing(self, name: str) -> Listing:
        return self._ask(Listing.model_validate_json, "GET", f"{_path(name)}/files")

    def _listing_if_any(self, name: str) -> Listing | None:
        with suppress(NotFoundError):
            return self._listing(name)
        return None

    def _file(self, digest: str, what: str) -> bytes:
        if (content := cache.recall(digest)) is None:
            if digest_of(content := self._connection.send("GET", f"/v1/files/{quote(digest, '')}")) != digest:
                raise TuteeError(f"{what} arrived damaged: try again, and run tutee pool verify")
            cache.keep(digest, content)
        return content

    def _ask(self, parse: Callable[[bytes], Answer], method: str, path: str, **options: Any) -> Answer:
        return self._parsed(parse, self._connection.send(method, path, **options))

    def _parsed(self, parse: Callable[[bytes], Answer], content: bytes) -> Answer:
        try:
            return parse(content)
        except MALFORMED as error:
            raise TuteeError(f"{self._connection.url} does not answer as a pool does: check the URL") from error


def _path(name: str) -> str:
    return f"/v1/sources/{quote(name, '')}"
