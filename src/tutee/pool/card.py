"""What a source tells others about its data: aggregates, never samples."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError, listing
from tutee.model.model import Model
from tutee.pool.scale import Scale
from tutee.records import ArrayField, Record
from tutee.samples.layout import Layout
from tutee.samples.samples import Samples
from tutee.stats.classes import ABSENT, missing, positions
from tutee.stats.moments import moments

FEWEST_ROWS = 3
MOST_CHANNELS = 512


class Card(Record):
    layout: Layout
    rows: int
    moments: dict[str, ArrayField]
    """For each modality, (4, channels)."""
    classes: tuple[str, ...]
    """The classes that have enough rows to be described."""
    centroids: ArrayField
    """The mean of the model's features in each class, (classes, features)."""
    scales: dict[str, Scale]

    @classmethod
    def of(cls, model: Model, samples: Samples, parts: Sequence[Samples]) -> Self:
        """The card of samples that fit the model. `parts` are their modalities as the pool names and orders them."""
        if len(samples) < FEWEST_ROWS:
            raise TuteeError(f"a card needs at least {FEWEST_ROWS} samples to hide each one, not {len(samples)}")
        if (channels := max(part.layout.shape[0] for part in parts)) > MOST_CHANNELS:
            raise TuteeError(f"a pool takes up to {MOST_CHANNELS} channels, not {channels}: is the channel axis first?")
        if unknown := missing(samples.classes, model.classes):
            raise TuteeError(f"the model does not know the classes {listing(unknown)}: add it with its own samples")
        safe = _safe_to_describe(samples)
        samples, parts = samples[safe], [part[safe] for part in parts]
        windows = {part.layout.name: part.windows for part in parts}
        overall = {name: moments(own) for name, own in windows.items()}
        by_class = rows_by_class(samples, FEWEST_ROWS)
        features = model.features(samples)
        centroids = np.array([features[rows].mean(0) for rows in by_class.values()], np.float32)
        return cls(
            layout=Layout.joined(part.layout for part in parts),
            rows=len(samples),
            moments=overall,
            classes=tuple(by_class),
            centroids=centroids.reshape(len(by_class), features.shape[1]),
            scales={name: Scale.of_windows(own, by_class, overall[name]) for name, own in windows.items()},
        )


def rows_by_class(samples: Samples, fewest: int = 1) -> dict[str, Array]:
    """The row numbers of each class that has at least `fewest`."""
    y = positions(samples.labels, classes := samples.classes)
    return {name: rows for c, name in enumerate(classes) if len(rows := np.flatnonzero(y == c)) >= fewest}


def _safe_to_describe(samples: Samples) -> Array:
    """Drop a remainder of one or two rows: the totals minus the described classes would give it away."""
    described = positions(samples.labels, list(rows_by_class(samples, FEWEST_ROWS))) != ABSENT
    result: Array = described | (np.sum(~described) >= FEWEST_ROWS)
    return result
