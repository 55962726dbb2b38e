"""How accurate a model will be at a later sitting, from held-out labels at this one."""

import numpy as np

from tutee.arrays import Array
from tutee.records import Record

_DRAWS = 4000
_SAME_CONDITIONS = 0.15
"""The chance that the model is used under the very conditions that it was made in."""
_NEW_ERRORS = 0.85
"""The share of drift's errors that fall on rows which the model would have got right."""
_SMALLEST_BLUR = 0.01
_LIKE_LABELS = 2


class Estimate(Record):
    accuracy: float
    low: float
    high: float
    """`low` to `high` is a 90% interval."""
    basis: str
    """What it rests on, in words."""

    def __str__(self) -> str:
        return f"about {self.accuracy:.0%} (90% interval {self.low:.0%} to {self.high:.0%}), {self.basis}"


def later_accuracy(hits: int, trials: int, kept: Array, typical: float) -> tuple[float, float, float]:
    """The mean, and the 5% and 95% quantiles, of the accuracy at a later sitting.

    `kept` holds the share of their accuracy that other domains kept from one sitting to the next. Before the labels,
    the accuracy at this sitting is taken to be near `typical`.
    """
    rng, before = np.random.default_rng(0), np.clip(typical, 0.05, 0.95)
    now = rng.beta(hits + _LIKE_LABELS * before, trials - hits + _LIKE_LABELS * (1 - before), _DRAWS)
    if len(kept):
        # A few domains do not show the whole range, so each is blurred.
        blur = kept.std() / np.sqrt(len(kept)) + _SMALLEST_BLUR
        lost = 1 - np.clip(rng.choice(kept, _DRAWS) + blur * rng.standard_normal(_DRAWS), 0, 1)
        now *= 1 - _NEW_ERRORS * lost * (rng.random(_DRAWS) > _SAME_CONDITIONS)
    low, high = np.quantile(now, [0.05, 0.95])
    # Whole percents, rounded outwards: the labels support no more.
    return float(now.mean()), float(np.floor(100 * low) / 100), float(np.ceil(100 * high) / 100)
