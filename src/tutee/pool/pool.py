"""Source models and their cards, in a folder or behind a server."""

import copy
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Self

from tutee.errors import NotFoundError, TuteeError
from tutee.files import PathLike
from tutee.model.model import Model
from tutee.pool.admission import taken
from tutee.pool.description import SUFFIX, Description
from tutee.pool.folder import Folder, no_source
from tutee.pool.keeper import Keeper, Offer, OutOfOrderError
from tutee.pool.messages import Descendants, Entry, Overview, Query, Ranking, Source
from tutee.pool.store import Store
from tutee.pool.summary import Summary
from tutee.pool.vetting import check_name, is_name
from tutee.progress import Progress, silent
from tutee.samples.layout import UNNAMED, Layout
from tutee.samples.samples import Samples, require_samples


def is_url(location: PathLike) -> bool:
    return bool(re.match(r"\w\w+://", os.fspath(location)))


class Pool:
    """`location` is a folder, or the URL of `tutee serve`. A server needs a `token`, here or in TUTEE_TOKEN."""

    def __init__(self, location: PathLike, token: str | None = None) -> None:
        self._keeper: Keeper
        if is_url(location):
            from tutee.pool.remote import Remote

            self._keeper = Remote(str(location), token)
        elif re.fullmatch(r"(https?:/?)?[\w.-]+:\d+/?", os.fspath(location)) and not Path(location).exists():
            raise TuteeError(f"there is no folder {location}: for a server, write http://HOST:PORT")
        else:
            self._keeper = Folder(Path(location))
        self.location = os.fspath(location)

    @classmethod
    def create(cls, folder: PathLike) -> Self:
        """An empty pool in a new or empty folder. Its first source sets the channels, rate, window and scale."""
        if is_url(folder):
            raise TuteeError("a pool is made in a folder: create it on the server, and run tutee serve there")
        Store(Path(folder)).create()
        return cls(folder)

    def add(
        self,
        name: str,
        model: Model,
        samples: Samples | Description | PathLike,
        *,
        replace: bool = False,
        guess: bool = False,
        same_units: bool = False,
    ) -> Entry:
        """Store a model with a card of the samples that it was trained on, or with a learner's `card` or its file.

        The samples themselves are neither stored nor sent. With `guess`, the model labels those that have no label.
        `replace` updates a source of that name, and `same_units` vouches for a scale that is far from the pool's.
        """
        check_name(name)
        if not isinstance(model, Model):
            raise TuteeError(f"expected a tutee.Model, not {type(model).__name__}: load a file with tutee.Model.load")

        def insert(description: Description) -> Entry:
            offer = Offer(model=model.content, description=description, same_units=same_units, replaces=replace)
            return self._keeper.insert(name, offer)

        if isinstance(samples, str | os.PathLike) and Path(samples).suffix.lower() == SUFFIX:
            samples = Description.load(samples)
        if isinstance(samples, Description):
            return insert(samples)
        samples = require_samples(samples).conformed(model.layout, "the model")
        if (stated := model.layout.completed_by(samples.layout)) != model.layout:
            model = model.with_metadata(layout=stated)
        with suppress(OutOfOrderError):  # Another process can set the pool's order while the card is made.
            return insert(Description.of(model, samples, self.overview_if_any(), guess))
        return insert(Description.of(model, samples, self.overview_if_any(), guess))

    def require_writable(self) -> None:
        self._keeper.require_writable()

    def require_room(self, name: str, replace: bool = False) -> None:
        """Fail before a model is made if it could not be added under this name."""
        check_name(name)
        self.require_writable()
        if not replace and name in self:
            raise taken(name)

    def remove(self, name: str) -> Descendants:
        """Delete a source's model and card, and its share of the prior. Gives the sources that learned from it."""
        heirs = Descendants(by_model=(), by_prior=())
        with suppress(NotFoundError):
            heirs = self.descendants(name)
        self._keeper.remove(_known(name))
        return heirs

    def descendants(self, name: str) -> Descendants:
        return self._keeper.descendants(_known(name))

    def entries(self) -> list[Entry]:
        """The sources, oldest first."""
        return self._keeper.entries()

    def entry(self, name: str) -> Entry | None:
        with suppress(NotFoundError):
            return self._keeper.entry(_known(name))
        return None

    def source(self, name: str) -> Source:
        """A source's model and card, checked against their hashes."""
        return self._keeper.source(_known(name))

    @property
    def layout(self) -> Layout:
        """What its sources' samples look like."""
        return self.overview().layout

    def overview(self) -> Overview:
        if overview := self.overview_if_any():
            return overview
        raise TuteeError(f"the pool {self.location} is empty: add a source with tutee pool add")

    def overview_if_any(self) -> Overview | None:
        """None for an empty pool."""
        return Overview.from_bytes(content) if (content := self._keeper.overview()) else None

    def summary(self, modality: str = UNNAMED) -> Summary | None:
        """The prior for a modality, or None if no source has a class of three rows to describe."""
        return Summary.from_bytes(content) if (content := self._keeper.summary(modality)) else None

    def rank(self, query: Query) -> Ranking:
        return self._keeper.rank(query)

    def verify(self, progress: Progress = silent) -> list[str]:
        """What is wrong with the pool, a line each. A sound pool gives an empty list."""
        return self._keeper.verify(progress)

    def for_reading(self) -> Self:
        """The same pool with `bytes_moved` at 0. For a server, it holds only the token that reads."""
        fresh = copy.copy(self)
        fresh._keeper = self._keeper.for_reading()
        return fresh

    @property
    def bytes_moved(self) -> int:
        return self._keeper.bytes_moved

    def __len__(self) -> int:
        return overview.sources if (overview := self.overview_if_any()) else 0

    def __contains__(self, name: str) -> bool:
        return self.entry(name) is not None

    def __repr__(self) -> str:
        return f"Pool({self.location!r})"


def _known(name: str) -> str:
    if not is_name(name):
        raise no_source(name)
    return name
