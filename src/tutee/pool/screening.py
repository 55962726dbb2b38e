"""Keeping sources with meaningless labels, or wild figures, out of the prior."""

from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array
from tutee.pool.statistics import Statistics
from tutee.records import ArrayField, Record
from tutee.stats.classes import ABSENT, positions, union
from tutee.stats.moments import cosine

_FEWEST_JUDGES = 3
_SHARE_OF_GOOD_AGREEMENT = 0.35
_WILDEST = 5  # Real people reach 3.


class Screen(Record):
    """How a panel of sources arranges its classes, and how well a good source agrees with that."""

    classes: tuple[str, ...]
    pattern: ArrayField
    """The mean step from a source's centre to each class, (classes, features), in `deviations`."""
    deviations: ArrayField
    centre: ArrayField
    lowest: float
    widest: ArrayField

    @classmethod
    def of(cls, panel: Sequence[Statistics]) -> tuple["Screen", list[bool]]:
        """The screen, and whether each of the panel passes it when judged by the others."""
        classes = union(*(source.classes for source in panel))
        variances = [_row_variances(source) + 1e-4 * source.class_means.var(0) for source in panel]
        deviations = np.sqrt(np.median(variances, axis=0))
        deviations = np.where(deviations > 1e-6, deviations, np.inf)
        steps = np.zeros((len(panel), len(classes), len(deviations)))
        present = np.zeros(steps.shape[:2])
        for i, source in enumerate(panel):
            at = positions(source.classes, classes)
            steps[i, at], present[i, at] = _steps(source.class_means, deviations), 1
        centre = np.median([source.class_means.mean(0) for source in panel], axis=0)
        widest = _WILDEST * np.maximum(np.median([_widths(source, centre, deviations) for source in panel], axis=0), 1)

        def judges(chosen: Array, lowest: float) -> "Screen":
            known = present[chosen].sum(0) > 0
            pattern = steps[chosen].sum(0)[known] / present[chosen].sum(0)[known, None]
            names = tuple(name for name, is_known in zip(classes, known, strict=True) if is_known)
            return cls(
                classes=names, pattern=pattern, deviations=deviations, centre=centre, lowest=lowest, widest=widest
            )

        everyone = np.arange(len(panel))
        if len(panel) < _FEWEST_JUDGES:
            return judges(everyone, -1).replace(widest=widest + np.inf), [True] * len(panel)
        scores = [judges(everyone != i, -1).agreement(source) for i, source in enumerate(panel)]
        known = [score for score in scores if score is not None]
        good = float(np.quantile(known, 0.75)) if known else 0
        lowest = _SHARE_OF_GOOD_AGREEMENT * good if good > 0 else -1
        return judges(everyone, lowest), [judges(everyone != i, lowest).passes(s) for i, s in enumerate(panel)]

    def agreement(self, source: Statistics) -> float | None:
        """The cosine between the source's arrangement of the shared classes and the panel's, if there are two."""
        at = positions(source.classes, self.classes)
        if (shared := at != ABSENT).sum() < 2:
            return None
        steps = _steps(source.class_means[shared], self.deviations)
        pattern = _centred(self.pattern[at[shared]])
        # Shuffled labels leave faint steps, which can point the right way by chance.
        strength = min(1, 2 * np.linalg.norm(steps) / (np.linalg.norm(pattern) + 1e-12))
        return float(strength * cosine(steps.ravel(), pattern.ravel()))

    def passes(self, source: Statistics) -> bool:
        agreement = self.agreement(source)
        is_tame = (_widths(source, self.centre, self.deviations) <= self.widest).all()
        return bool(is_tame) and (agreement is None or agreement >= self.lowest)


def _centred(means: Array) -> Array:
    result: Array = means - means.mean(0)
    return result


def _steps(means: Array, deviations: Array) -> Array:
    result: Array = np.clip(_centred(means) / deviations, -10, 10)
    return result


def _row_variances(source: Statistics) -> Array:
    result: Array = sum(half.deviations**2 for half in source.scatter) / source.freedom.sum()
    return result


def _widths(source: Statistics, centre: Array, deviations: Array) -> Array:
    """How far the source's rows spread, its classes lie from `centre` and its halves drift, in `deviations`."""
    squares = [((source.class_means - centre) ** 2).mean(0), (np.diff(source.means, axis=0) ** 2).mean((0, 1))]
    result: Array = np.sqrt(np.mean(np.array([_row_variances(source), *squares]) / deviations**2, 1))
    return result
