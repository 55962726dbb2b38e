"""Learning the prior's settings by onboarding the pool's own sources, from nothing but their cards.

A source plays the newcomer against a prior of the others. One half of it is the sitting that the model learns
from, and rows drawn from the other half's statistics are the sitting where the model is used.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tutee.arrays import Array
from tutee.pool.aggregate import Aggregate, total
from tutee.pool.statistics import Statistics
from tutee.records import ArrayField, Record
from tutee.stats.classes import positions, union
from tutee.stats.posterior import Basis, Discriminant, blended_covariance, product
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


class _Half(NamedTuple):
    counts: Array
    sums: Array
    root: Array
    """Its product with its transpose is the scatter."""
    rows: Array
    """Made-up rows with these statistics, class by class."""


class _Play(NamedTuple):
    at: Array
    """Where its classes stand in the prior's."""
    seen: _Half
    later: _Half


def rehearse(panel: Sequence[Statistics]) -> Rehearsal:
    """Each setting moves from its default only if that helps by more than the standard error."""
    settings = Settings()
    if len(panel) < 2 or not (stages := [_Stage(prior, plays, settings) for prior, plays in _folds(panel) if plays]):
        return Rehearsal()
    best = np.vstack([stage.with_labels(settings) for stage in stages])
    for name, values in _ALTERNATIVES.items():
        for candidate in [settings.replace(**{name: value}) for value in values]:
            tried = [stage.under(candidate) for stage in stages]
            accuracies = np.vstack([stage.with_labels(candidate) for stage in tried])
            gains = (accuracies - best).mean(1)
            if gains.mean() > gains.std() / np.sqrt(len(gains)) + 0.002:
                settings, stages, best = candidate, tried, accuracies
    no_labels, same_sitting = np.vstack([stage.for_reference(settings) for stage in stages]).T
    columns = no_labels, best[:, 0], same_sitting, best[:, 1]
    return Rehearsal(settings=settings, accuracies=np.stack(columns, 1, dtype=np.float32))


def _folds(panel: Sequence[Statistics]) -> Iterator[tuple[Prior, list[_Play]]]:
    """The plays of some sources, with the raw prior of the others."""
    rng = np.random.default_rng(0)
    keep = np.sort(rng.permutation(panel[0].means.shape[2])[:_MOST_FEATURES])
    folds = [panel[i::_FOLDS] for i in range(min(_FOLDS, len(panel)))]
    sums = [total(map(Aggregate.of, fold)) for fold in folds]
    classes = union(*(source.classes for source in panel))
    for i, fold in enumerate(folds):
        others = total(sums[:i] + sums[i + 1 :])
        prior = others.estimate().for_classes(positions(classes, others.classes))
        plays = []
        for source in fold:
            if (both := source.counts[1] > 0).sum() >= 2:
                at = positions(source.classes, classes)[both]
                first, second = (_half(source, half, both, keep, rng) for half in (0, 1))
                plays += [_Play(at, first, second), _Play(at, second, first)][: 1 if len(panel) > 8 else 2]
        yield prior.transformed(keep, np.zeros(len(keep)), np.ones(len(keep))), plays


def _half(source: Statistics, half: int, classes: Array, keep: Array, rng: np.random.Generator) -> _Half:
    root, means = source.scatter[half].root()[keep], source.means[half, classes][:, keep]
    noise = rng.standard_normal((len(means) * _ROWS_A_CLASS, root.shape[1])) @ root.T / np.sqrt(source.freedom[half])
    counts = source.counts[half, classes]
    return _Half(counts, counts[:, None] * means, root, means.repeat(_ROWS_A_CLASS, 0) + noise)


class _Stage:
    """A fold's plays, all at once. It holds the decompositions, which only `spread` and `shrinkage` change."""

    def __init__(self, raw: Prior, plays: Sequence[_Play], settings: Settings, like: Basis | None = None) -> None:
        self._raw, self._plays, self._shape = raw, plays, (settings.spread, settings.shrinkage)
        self._basis = basis = Basis(raw.smoothed(settings), like)
        counts = np.zeros((len(plays), len(raw.means)))
        sums, first_rows = np.zeros((2, *counts.shape, len(basis.into)))
        self._scatters = np.empty((len(plays), *basis.into.shape))
        for i, (at, seen, _) in enumerate(plays):
            counts[i, at], sums[i, at], first_rows[i, at] = seen.counts, seen.sums, seen.rows[::_ROWS_A_CLASS]
            np.matmul(root := basis.into.T @ seen.root, root.T, out=self._scatters[i])
        self._all_labels, ones = basis.update(counts, product(sums, basis.into)), np.sign(counts)
        self._one_label = basis.update(ones[0] if (ones == ones[0]).all() else ones, product(first_rows, basis.into))
        self._one_label_by_drift: dict[float, list[float]] = {}

    def under(self, settings: Settings) -> "_Stage":
        if (settings.spread, settings.shrinkage) == self._shape:
            return self
        return _Stage(self._raw, self._plays, settings, self._basis)

    def with_labels(self, settings: Settings) -> Array:
        """Each play's accuracy at the next sitting, with one label a class and with all."""
        if (drift := settings.drift) not in self._one_label_by_drift:
            unit = np.tile(np.eye(len(self._basis.into)), (*self._one_label.counts.shape[:-1], 1, 1))
            self._one_label_by_drift[drift] = self._accuracies(self._one_label.discriminant(unit, drift))
        return np.array([self._one_label_by_drift[drift], self._accuracies(self._informed(settings))]).T

    def for_reference(self, settings: Settings) -> Array:
        """Each play's accuracy at the next sitting with no labels, and at the same sitting with all."""
        means = np.array([self._basis.means] * len(self._plays))
        blind = Discriminant(means, self._basis.person + np.diag(1 + self._basis.spread))
        return np.array([self._accuracies(blind), self._accuracies(self._informed(settings), later=False)]).T

    def _informed(self, settings: Settings) -> Discriminant:
        rows = blended_covariance(self._scatters, self._all_labels.counts.sum(1), settings.sharing)
        return self._all_labels.discriminant(rows, settings.drift)

    def _accuracies(self, classes: Discriminant, later: bool = True) -> list[float]:
        weights, biases = classes.head
        found: list[float] = []
        for play, weight, bias in zip(self._plays, product(weights, self._basis.into.T), biases, strict=True):
            predicted = ((play.later if later else play.seen).rows @ weight[play.at].T + bias[play.at]).argmax(1)
            found.append(int((predicted == np.arange(len(predicted)) // _ROWS_A_CLASS).sum()) / len(predicted))
        return found
