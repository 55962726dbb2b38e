"""How accurate a model will be at a later sitting, from held-out labels at this one."""

import numpy as np

from tutee.arrays import Array
from tutee.records import Record

_DRAWS = 4000
_SAME_CONDITIONS = 0.25
"""The chance that the model is used under the very conditions that it was made in."""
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


def later_accuracy(hits: int, trials: int, sittings: Array, typical: float) -> tuple[float, float, float]:
    """The mean, and the 5% and 95% quantiles, of the accuracy at a later sitting.

    `sittings` holds other domains' accuracy at one sitting and at the next, (n, 2): the model keeps a share of its
    accuracy as one of them did. Before the labels, the accuracy is taken to be near `typical`.
    """
    rng = np.random.default_rng(0)
    now = rng.beta(hits + _LIKE_LABELS * typical + 0.1, trials - hits + _LIKE_LABELS * (1 - typical) + 0.1, _DRAWS)
    if len(sittings):
        kept = sittings[:, 1] / np.maximum(sittings[:, 0], 0.01)
        # A few domains do not show the whole range, so each is blurred.
        blurred = rng.choice(kept, _DRAWS) + kept.std() * len(kept) ** -0.2 * rng.standard_normal(_DRAWS)
        now *= np.where(rng.random(_DRAWS) < _SAME_CONDITIONS, 1, np.clip(blurred, 0, 1))
    low, high = np.quantile(now, [0.05, 0.95])
    # Whole percents, rounded outwards: the labels support no more.
    return float(now.mean()), float(np.floor(100 * low) / 100), float(np.ceil(100 * high) / 100)
