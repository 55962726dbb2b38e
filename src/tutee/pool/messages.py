"""What passes between a pool and its users."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import ConfigDict, Field

from tutee.errors import TuteeError
from tutee.model.model import Model
from tutee.pool.card import Card, rows_by_class
from tutee.pool.scale import Scale, added
from tutee.records import Record
from tutee.samples.layout import UNNAMED, Layout
from tutee.samples.samples import Samples
from tutee.stats.classes import union


class Entry(Record):
    """One source, as the index lists it."""

    name: str
    architecture: str
    classes: tuple[str, ...]
    rows: int
    accuracy: float | None
    """On its own held-out rows, or None for an uncalibrated model."""
    model_bytes: int
    digest: str
    """The SHA-256 of its model."""
    parents: tuple[str, ...]
    """The sources whose models it learned from."""

    @classmethod
    def of(cls, name: str, model: Model, card: Card) -> "Entry":
        calibration = model.metadata.calibration
        return cls(
            name=name,
            architecture=model.architecture,
            classes=model.metadata.classes,
            rows=card.rows,
            accuracy=calibration.accuracy if calibration else None,
            model_bytes=len(model.content),
            digest=model.digest,
            parents=tuple(parent.name for parent in model.metadata.lineage.parents),
        )


class Overview(Record):
    """A pool's totals. Its size does not depend on the number of sources."""

    sources: int
    model_bytes: int
    layout: Layout
    classes: tuple[str, ...]
    scales: dict[str, Scale]

    @classmethod
    def of(cls, entry: Entry, card: Card, pool: "Overview | None") -> "Overview":
        """One source's part in the totals of `pool`."""
        theirs = pool.scales if pool else {}
        scales = {name: scale.held_near(theirs.get(name, scale)) for name, scale in card.scales.items()}
        return cls(sources=1, model_bytes=entry.model_bytes, layout=card.layout, classes=entry.classes, scales=scales)

    def __add__(self, other: "Overview") -> "Overview":
        new = [part for part in other.layout.modalities if part.name not in self.scales]
        return Overview(
            sources=self.sources + other.sources,
            model_bytes=self.model_bytes + other.model_bytes,
            layout=Layout.joined([*self.layout.completed_by(other.layout).modalities, *new]),
            classes=union(self.classes, other.classes),
            scales=added(self.scales, other.scales),
        )

    def shared(self, samples: Samples) -> dict[str, Samples]:
        """By the samples' name for it, each modality that the pool has too, under the pool's name and channel order."""
        shared = samples.shared_with(self.layout, "the pool")
        kinds = {part.name: part.kind for part in self.layout.modalities}
        if any(part.layout.kind != kinds[part.layout.name] for part in shared.values()):
            raise TuteeError("the samples are sound by their rate, and the pool's state none: give its sources a rate")
        return shared

    def admit(self, samples: Samples, same_units: bool) -> dict[str, Samples]:
        """What a target shares with the pool, or an error that says why it does not belong."""
        if not (shared := self.shared(samples)):
            raise TuteeError(f"the pool has {self._names}, and the samples have {samples.layout}: name them alike")
        for part in () if same_units else shared.values():
            Scale.of_windows(part.windows, rows_by_class(part)).check(self.scales[part.layout.name], part.layout)
        return shared

    def parts_of_source(self, samples: Samples) -> list[Samples]:
        """A source may bring new modalities, if they and the pool's have names."""
        shared = self.shared(samples)
        new = [part for part in samples.modalities if part.layout.name not in shared]
        if new and UNNAMED in (new[0].layout.name, *self.scales):
            raise TuteeError(f"the pool has {self._names}, and the source has {samples.layout}: name every modality")
        return [*shared.values(), *new]

    @property
    def _names(self) -> str:
        return " and ".join(f"{part.name} {part}" for part in self.layout.modalities)


_Figure = Annotated[float, Field(ge=-1e100, le=1e100)]
_Count = Annotated[int, Field(ge=0, le=2**53)]


class Query(Record):
    """A target asks for the `count` sources whose moments are most like its own."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body that is built late.

    moments: dict[str, Annotated[list[list[_Figure]], Field(min_length=4, max_length=4)]]
    """By modality, (4, channels). A source that needs any other modality is left out."""
    count: _Count
    largest: _Count | None = None
    """The most bytes that a model may have."""


class Ranking(Record):
    similarities: dict[str, float]
    """By source name, the highest first."""


class Listing(Record):
    """The hashes that a source's files are fetched and checked by."""

    name: str
    model: str
    card: str


class Descendants(Record):
    """The sources in a pool that hold something of another."""

    by_model: tuple[str, ...]
    """They learned from its model, or from a model that did."""
    by_prior: tuple[str, ...]
    """These others learned from the prior while it had a share in that."""


@dataclass(frozen=True)
class Source:
    name: str
    model: Model
    card: Card
