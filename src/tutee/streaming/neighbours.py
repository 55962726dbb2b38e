"""Where samples come closer than a rule's window is wide, a sighting may be about another one."""

import numpy as np

from tutee.arrays import Array

_RATE_MEMORY = 1000
_BY_CHANCE = 1 / 3
_REACH = 1.5
"""In windows."""


def allowing_for_neighbours(sighted: Array, rate: list[float], gap: float, width: float) -> Array:
    """Unseen and seen, for a sample `gap` seconds from the nearest. It updates `rate`: the usual seen, and its count.

    A sighting is doubted just so far that samples with no more of them than the average get a probability of
    `_BY_CHANCE` at most. More doubt than that would leave a new student too little to learn from.
    """
    rate[1] = min(rate[1] + 1, _RATE_MEMORY)
    rate[0] += (sighted[1] - rate[0]) / rate[1]
    if gap > _REACH * width:
        return sighted
    doubt = np.clip((rate[0] - _BY_CHANCE) / (1 - _BY_CHANCE), 0, 0.95)
    weighed = sighted + np.array([doubt * sighted[1], 0])
    result: Array = weighed / weighed.sum()
    return result
