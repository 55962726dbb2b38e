"""Which samples to label next."""

import numpy as np

from tutee.arrays import Array
from tutee.stats.distances import squared_distances

_MOST_COMPARED = 2000


def suggest(points: Array, doubt: Array, labelled: Array, count: int) -> list[int]:
    """Unlabelled rows, the most useful first: each is typical of doubtful rows that no label is near yet.

    This is greedy facility location. Typical rows say the most about a class, where odd ones mislead.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(~labelled))[: max(_MOST_COMPARED, count)]
    served = rows[:_MOST_COMPARED]
    if not len(rows):
        return []
    distances = np.sqrt(squared_distances(points[rows], points[served])).astype(np.float32)
    known = rng.permutation(np.flatnonzero(labelled))[:_MOST_COMPARED]
    gap = np.sqrt(squared_distances(points[served], points[known]).min(1, initial=distances.max() ** 2))
    gap, weight = gap.astype(np.float32), (doubt[served] + doubt.mean() + 1e-6).astype(np.float32)
    # A row's own distance would favour outliers.
    distances[np.arange(len(served)), np.arange(len(served))] = np.inf
    gains = np.maximum(gap - distances, 0) @ weight
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        best = int(gains.argmax())
        chosen.append(int(rows[best]))
        nearer = np.flatnonzero(distances[best] < gap)
        before, gap[nearer] = gap[nearer], distances[best, nearer]
        columns = distances[:, nearer]
        gains -= (np.maximum(before - columns, 0) - np.maximum(gap[nearer] - columns, 0)) @ weight[nearer]
        gains[best] = -np.inf
    return chosen
