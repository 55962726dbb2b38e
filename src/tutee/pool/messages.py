"""What passes between a pool and its users."""

from dataclasses import dataclass

from tutee.model.model import Model
from tutee.pool.card import Card, rows_by_class
from tutee.pool.scale import Scale
from tutee.records import ArrayField, Record
from tutee.samples.layout import Layout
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
    scale: Scale

    @classmethod
    def of(cls, entry: Entry, card: Card) -> "Overview":
        return cls(
            sources=1, model_bytes=entry.model_bytes, layout=card.layout, classes=entry.classes, scale=card.scale
        )

    def __add__(self, other: "Overview") -> "Overview":
        return Overview(
            sources=self.sources + other.sources,
            model_bytes=self.model_bytes + other.model_bytes,
            layout=self.layout.completed_by(other.layout),
            classes=union(self.classes, other.classes),
            scale=self.scale + other.scale,
        )

    def admit(self, samples: Samples, same_units: bool) -> Samples:
        """A target's samples in the pool's channel order, or an error that says why they do not belong."""
        samples = samples.conformed(self.layout, "the pool")
        if not same_units:
            Scale.of(samples.windows, rows_by_class(samples)).check(self.scale, self.layout)
        return samples


class Query(Record):
    """A target asks for the `count` sources whose moments are most like its own."""

    moments: ArrayField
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
