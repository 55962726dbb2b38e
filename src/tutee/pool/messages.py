"""What passes between a pool and its users."""

from dataclasses import dataclass

from tutee.errors import TuteeError
from tutee.model.model import Model
from tutee.pool.card import Card, rows_by_class
from tutee.pool.scale import Scale
from tutee.records import ArrayField, Record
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


class Overview(Record):
    """A pool's totals. Its size does not depend on the number of sources."""

    sources: int
    model_bytes: int
    layout: Layout
    classes: tuple[str, ...]
    scales: dict[str, Scale]

    @classmethod
    def of(cls, entry: Entry, card: Card) -> "Overview":
        return cls(
            sources=1, model_bytes=entry.model_bytes, layout=card.layout, classes=entry.classes, scales=card.scales
        )

    def __add__(self, other: "Overview") -> "Overview":
        added = [part for part in other.layout.modalities if part.name not in self.scales]
        both = {name: scale + other.scales[name] for name, scale in self.scales.items() if name in other.scales}
        return Overview(
            sources=self.sources + other.sources,
            model_bytes=self.model_bytes + other.model_bytes,
            layout=Layout.joined([*self.layout.completed_by(other.layout).modalities, *added]),
            classes=union(self.classes, other.classes),
            scales=self.scales | other.scales | both,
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
            Scale.of(part.windows, rows_by_class(part)).check(self.scales[part.layout.name], part.layout)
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


class Query(Record):
    """A target asks for the `count` sources whose moments are most like its own."""

    moments: dict[str, ArrayField]
    """By modality. A source that needs any other is left out."""
    count: int
    largest: int | None = None
    """The most bytes that a model may have."""


class Ranking(Record):
    similarities: dict[str, float]
    """By source name, the highest first."""


@dataclass(frozen=True)
class Source:
    name: str
    model: Model
    card: Card

    def entry(self) -> Entry:
        calibration = self.model.metadata.calibration
        return Entry(
            name=self.name,
            architecture=self.model.architecture,
            classes=self.model.metadata.classes,
            rows=self.card.rows,
            accuracy=calibration.accuracy if calibration else None,
            model_bytes=len(self.model.content),
        )
