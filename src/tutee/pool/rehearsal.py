"""Learning the prior's settings by onboarding the pool's own sources, from nothing but their cards.

A source plays the newcomer against a prior of the others. One half of it is the sitting that the model learns
from, and rows drawn from the other half's statistics are the sitting where the model is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.pool.aggregate import Aggregate, total
from tutee.pool.statistics import Statistics
from tutee.records import ArrayField, Record
from tutee.stats.classes import positions
from tutee.stats.posterior import Basis, Discriminant, blended_covariance
from tutee.stats.prior import Prior, Settings

_FOLDS = 4
_ROWS_A_CLASS = 40
_MOST_FEATURES = 200
_ALTERNATIVES = {"spread": (0.5, 2.0), "shrinkage": (0.2, 0.8), "drift": (0.0, 1.0), "sharing": (0.5, 8.0)}
_NO_LABELS, _ONE_LABEL, _SAME_SITTING, _NEXT_SITTING = range(4)


class Rehearsal(Record):
    settings: Settings = Settings()
    accuracies: ArrayField = np.empty((0, 4))
    """A row for each play: at the next sitting with no labels and with one a class; then, knowing every label, at
    the same sitting and at the next."""

    @property
    def kept(self) -> Array:
        """For each play, the share of its accuracy that lasted to the next sitting."""
        result: Array = np.minimum(self.accuracies[:, _NEXT_SITTING] / (self.accuracies[:, _SAME_SITTING] + 1e-6), 1)
        return result

    def typical_accuracy(self, with_labels: bool, learned: float) -> float | None:
        """At the next sitting, for a domain whose other rows teach the share `learned` of what labels for all would."""
        if not len(self.accuracies):
            return None
        means = self.accuracies.mean(0)
        return float((1 - learned) * means[_ONE_LABEL if with_labels else _NO_LABELS] + learned * means[_NEXT_SITTING])


@dataclass(frozen=True)
class _Half:
    counts: Array
    means: Array
    scatter: Array
    rows: Array
    """Made-up rows with these statistics, (classes, rows, features)."""


def rehearse(panel: Sequence[Statistics]) -> Rehearsal:
    """Each setting moves from its default only if that helps by more than the standard error."""
    if len(panel) < 2:
        return Rehearsal()
    stage = _Stage(panel)
    settings = Settings()
    if not len(best := stage.play(settings)):
        return Rehearsal()
    for name, values in _ALTERNATIVES.items():
        for candidate in [settings.replace(**{name: value}) for value in values]:
            accuracies = stage.play(candidate)
            gains = (accuracies - best)[:, [_ONE_LABEL, _NEXT_SITTING]].mean(1)
            if gains.mean() > gains.std() / np.sqrt(len(gains)) + 0.002:
                settings, best = candidate, accuracies
    return Rehearsal(settings=settings, accuracies=best.astype(np.float32))


class _Stage:
    def __init__(self, panel: Sequence[Statistics]) -> None:
        rng = np.random.default_rng(0)
        size = panel[0].means.shape[2]
        keep = np.sort(rng.permutation(size)[:_MOST_FEATURES])
        folds = [panel[i::_FOLDS] for i in range(min(_FOLDS, len(panel)))]
        sums = [total(map(Aggregate.of, fold)) for fold in folds]
        classes = total(sums).classes
        self._folds: list[tuple[Prior, list[tuple[Array, _Half, _Half]]]] = []
        for i, fold in enumerate(folds):
            others = total(sums[:i] + sums[i + 1 :])
            prior = others.estimate().for_classes(positions(classes, others.classes))
            plays = []
            for source in fold:
                if (both := source.counts[1] > 0).sum() >= 2:
                    at = positions(source.classes, classes)[both]
                    first, second = (_half(source, half, both, keep, rng) for half in (0, 1))
                    plays += [(at, first, second), (at, second, first)][: 1 if len(panel) > 8 else 2]
            self._folds.append((prior.transformed(keep, np.zeros(len(keep)), np.ones(len(keep))), plays))
        self._bases: dict[tuple[float, ...], list[Basis]] = {}

    def play(self, settings: Settings) -> Array:
        if (shape := (settings.spread, settings.shrinkage)) not in self._bases:
            self._bases[shape] = [Basis(prior.smoothed(settings)) for prior, _ in self._folds]
        plays = zip(self._bases[shape], self._folds, strict=True)
        return np.array([_play(basis, settings, *play) for basis, (_, fold) in plays for play in fold])


def _half(source: Statistics, half: int, classes: Array, keep: Array, rng: np.random.Generator) -> _Half:
    root, means = source.scatter[half].root()[keep], source.means[half, classes][:, keep]
    noise = rng.standard_normal((len(means), _ROWS_A_CLASS, root.shape[1])) @ root.T / np.sqrt(source.freedom[half])
    return _Half(source.counts[half, classes], means, root @ root.T, means[:, None] + noise)


def _play(basis: Basis, settings: Settings, at: Array, seen: _Half, later: _Half) -> list[float]:
    def model(counts: Array, means: Array, rows: Array) -> Discriminant:
        all_counts, sums = np.zeros(len(basis.means)), np.zeros_like(basis.means)
        all_counts[at], sums[at] = counts, counts[:, None] * means @ basis.into
        return basis.update(all_counts, sums).discriminant(rows, settings.drift)

    def accuracy(classes: Discriminant, half: _Half) -> float:
        weight, bias = classes.head
        predicted = (half.rows @ (basis.into @ weight[at].T) + bias[at]).argmax(2)
        return float(np.mean(predicted == np.arange(len(at))[:, None]))

    unit = np.eye(len(basis.into))
    own = blended_covariance(basis.covariance(seen.scatter), seen.counts.sum(), settings.sharing)
    full = model(seen.counts, seen.means, own)
    return [
        accuracy(Discriminant(basis.means, unit + basis.person + np.diag(basis.spread)), later),
        accuracy(model(np.ones(len(at)), seen.rows[:, 0], unit), later),
        accuracy(full, seen),
        accuracy(full, later),
    ]
