"""A card from running sums, for a model that learns on a stream and keeps no data set."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.model.frontend import front_end
from tutee.model.model import Model
from tutee.pool.card import FEWEST_ROWS, Card
from tutee.pool.description import Description
from tutee.pool.scale import Scale
from tutee.pool.statistics import Statistics, freedom_of, tamed
from tutee.samples.layout import Layout
from tutee.samples.samples import Samples
from tutee.stats.classes import union
from tutee.stats.moments import moments_from, power_sums
from tutee.stats.packed import Packed

BATCH = 16
_MOST_STRETCHES = 8


@dataclass
class _Class:
    waiting: list[Array] = field(default_factory=list)
    """Rows that are not in the sums yet. They go in a batch at a time, so that no sum can hold fewer than three."""
    latest: list[Array] = field(default_factory=list)
    """The last batch, for the centroid of a model whose features change."""
    powers: dict[str, Array] = field(default_factory=dict)
    stretches: dict[str, list[Array]] = field(default_factory=dict)
    """By modality, from early to late: a count, and then the sum of the fixed features."""


class Tally:
    """Its memory does not grow with the stream. The card takes the names and channel order of `pool`, if given."""

    STATE = ("_class_fields", "_origins", "_squares", "_guessed")

    def __init__(self, layout: Layout, pool: Layout | None = None) -> None:
        self._layout, self.pool = layout, pool
        self._carded = [part.layout for part in self._parts(np.zeros((1, *layout.shape), np.float32))]
        self._classes: dict[str, _Class] = {}
        self._origins: dict[str, Array] = {}
        self._squares: dict[str, Array] = {}
        self._guessed = False

    def add(self, sample: Array, label: str, true: bool) -> None:
        own = self._classes.setdefault(label, _Class())
        own.waiting.append(sample.copy())
        self._guessed |= not true
        if len(own.waiting) == BATCH:
            self._fold(own)

    def describe(self, model: Model) -> Description:
        final = copy.deepcopy(self)
        for own in final._classes.values():
            if len(own.waiting) >= FEWEST_ROWS:
                final._fold(own)
        classes = {name: own for name in union(final._classes) if (own := final._classes[name]).latest}
        if not classes:
            raise TuteeError(f"a card needs {FEWEST_ROWS} samples of one class: let the student learn longer")
        parts = {part.name: part for part in self._carded}
        moments, scales, statistics = {}, {}, {}
        for name, layout in parts.items():
            origin = final._origins[name]
            moments[name] = moments_from(np.sum([own.powers[name] for own in classes.values()], 0), origin)
            by_class = {c: moments_from(own.powers[name], origin) for c, own in classes.items()}
            scales[name], statistics[name] = Scale.of(moments[name], by_class), final._statistics(layout, classes)
        card = Card(
            layout=Layout.joined(parts.values()),
            rows=int(next(iter(statistics.values())).counts.sum()),
            moments=moments,
            classes=tuple(classes),
            centroids=np.array([model.features(np.array(own.latest)).mean(0) for own in classes.values()]),
            scales=scales,
        )
        return Description(model=model.digest, card=card, statistics=statistics)

    @property
    def _class_fields(self) -> dict[str, dict[str, Any]]:
        return {name: vars(own) for name, own in self._classes.items()}

    @_class_fields.setter
    def _class_fields(self, saved: dict[str, dict[str, Any]]) -> None:
        self._classes = {name: _Class(**fields) for name, fields in saved.items()}

    def _parts(self, rows: Array) -> list[Samples]:
        samples = Samples.laid_out(self._layout, rows)
        shared = samples.shared_with(self.pool, "the pool") if self.pool else {}
        return [shared.get(part.layout.name, part) for part in samples.modalities]

    def _fold(self, own: _Class) -> None:
        for part in self._parts(np.array(own.waiting)):
            name, features = part.layout.name, tamed(front_end(part.layout)(part.values).astype(float))
            origin = self._origins.setdefault(name, part.windows.mean((0, 2), dtype=float))
            own.powers[name] = own.powers.get(name, 0) + power_sums(part.windows, origin)
            self._squares[name] = self._squares.get(name, 0) + features.T @ features
            stretches = own.stretches.setdefault(name, [])
            stretches.append(np.r_[len(features), features.sum(0)])
            if len(stretches) > _MOST_STRETCHES:
                at = int(np.argmin(np.convolve([stretch[0] for stretch in stretches], [1, 1], "valid")))
                stretches[at : at + 2] = [stretches[at] + stretches[at + 1]]
        own.latest, own.waiting = [*own.latest, *own.waiting][-BATCH:], []

    def _statistics(self, layout: Layout, classes: dict[str, _Class]) -> Statistics:
        halves = np.stack([_halves(np.array(own.stretches[layout.name])) for own in classes.values()], 1)
        counts, sums = halves[..., 0].astype(np.int64), halves[..., 1:]
        means = np.where(counts[..., None] > 0, sums / np.maximum(counts, 1)[..., None], sums[0] / counts[0, :, None])
        scatter = self._squares[layout.name] - np.einsum("hcf,hcg->fg", sums, means)
        freedom = freedom_of(counts)
        first, second = (Packed.of(scatter * share) for share in freedom / freedom.sum())
        return Statistics(
            front_end=front_end(layout).digest,
            classes=tuple(classes),
            counts=counts,
            means=means,
            scatter=(first, second),
            guessed=self._guessed,
        )


def _halves(stretches: Array) -> Array:
    """The sums before and after the seam that is nearest the middle."""
    seen = stretches[:, 0].cumsum()
    seam = 1 + int(np.abs(seen - seen[-1] / 2).argmin())
    return np.array([stretches[:seam].sum(0), stretches[seam:].sum(0)])
