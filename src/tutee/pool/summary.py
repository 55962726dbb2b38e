"""The one message that gives a target the pool's prior."""

from typing import Self

import numpy as np

from tutee.pool.aggregate import Aggregate
from tutee.pool.rehearsal import Rehearsal
from tutee.records import ArrayField, Record
from tutee.stats.packed import Packed
from tutee.stats.prior import Prior, between_classes

_COVARIANCES = ("rows", "person", "specific", "person_drift", "specific_drift")


class Summary(Record):
    """Its size depends on the features and classes, and not on the number of sources."""

    front_end: str
    sources: int
    classes: tuple[str, ...]
    means: ArrayField
    covariances: dict[str, Packed]
    rehearsal: Rehearsal

    @classmethod
    def of(cls, front_end: str, aggregate: Aggregate, rehearsal: Rehearsal) -> Self:
        raw = aggregate.estimate()
        return cls(
            front_end=front_end,
            sources=aggregate.count,
            classes=aggregate.classes,
            means=raw.means.astype(np.float32),
            covariances={name: Packed.of(getattr(raw, name)) for name in _COVARIANCES},
            rehearsal=rehearsal,
        )

    def estimate(self) -> Prior:
        """The raw estimates, in the order of `classes`."""
        means = self.means.astype(float)
        covariances = {name: packed.matrix() for name, packed in self.covariances.items()}
        return Prior(means, np.zeros(len(means)), between=between_classes(means), **covariances)
