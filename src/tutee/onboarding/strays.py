"""Extra clusters, for unlabelled rows that belong to no class."""

import numpy as np

from tutee.arrays import Array
from tutee.onboarding.fit import UNLABELLED_WEIGHT, Fit, telling
from tutee.stats.distances import squared_distances

STRAYS = 3
_PLAINLY_APART = 60
"""A squared distance at which two clusters are different things, however far apart the classes are."""
_STARVED = 1 / 3
_BEYOND_CHANCE = 6
_NEIGHBOURS = 7
_MOST_SEEDS = 1000
_FEWEST_ROWS_A_CLASS = 4


def with_strays(guesses: Array, start: Fit, unlabelled: Array) -> Array | None:
    """Start each stray cluster at a tight group of unlabelled rows that is far from every class so far."""
    rows = np.flatnonzero(unlabelled)[:_MOST_SEEDS]
    n_classes = guesses.shape[1]
    count = min(STRAYS, len(rows) // (2 * (_NEIGHBOURS + 1)))
    # With so few rows a class, any tight group would be several classes.
    if not count or len(rows) < _FEWEST_ROWS_A_CLASS * n_classes:
        return None
    guesses = np.hstack([guesses, np.zeros((len(guesses), count))])
    scale = telling(start.posterior.basis)
    points = start.z[rows] * scale
    groups = np.argpartition(squared_distances(points, points), _NEIGHBOURS, axis=1)[:, : _NEIGHBOURS + 1]
    centres = points[groups].mean(1)
    looseness = ((points[groups] - centres[:, None]) ** 2).sum(2).mean(1) + 1e-9
    nearest = squared_distances(centres, start.posterior.means * scale).min(1)
    for stray in range(n_classes, n_classes + count):
        seed = np.argmax(nearest / looseness)
        guesses[rows[groups[seed]]] = np.eye(guesses.shape[1])[stray]
        nearest = np.minimum(nearest, squared_distances(centres, centres[[seed]])[:, 0])
    return guesses


def stray_share(fit: Fit) -> float:
    """The share of rows in stray clusters. One that is as far from a class as classes are apart counts in full."""
    counts, n_classes = fit.posterior.counts, len(fit.posterior.basis.means)
    nearest = _squares_to_other_classes(fit).min(1)
    novelty = np.minimum(nearest[n_classes:] / np.clip(np.median(nearest[:n_classes]), 1e-9, _PLAINLY_APART), 1.5)
    return float(novelty @ counts[n_classes:] / counts.sum())


def familiar_clusters(fit: Fit) -> Array:
    """True for each class, and for a stray cluster that may well be part of one.

    A few rows stand apart by chance where features are many. And an untypical label, as from the start of a recording,
    leaves its class nearly empty, with the class's rows in a cluster beside it.
    """
    rows, n_classes = fit.posterior.counts / UNLABELLED_WEIGHT, len(fit.posterior.basis.means)
    squares = _squares_to_other_classes(fit)[n_classes:]
    is_chance = squares.min(1) * rows[n_classes:] < _BEYOND_CHANCE * fit.z.shape[1]
    unlabelled = fit.shares[fit.shares.sum(1) < (1 + UNLABELLED_WEIGHT) / 2, :n_classes].sum(0)
    is_starved = unlabelled < _STARVED * unlabelled.mean()
    return np.concatenate([np.ones(n_classes, bool), is_chance | is_starved[squares.argmin(1)]])


def _squares_to_other_classes(fit: Fit) -> Array:
    """(clusters, classes), in units of how far one class may lie from where it is expected."""
    basis = fit.posterior.basis
    factor = np.linalg.cholesky(fit.rows + basis.total_drift + np.diag(basis.spread))
    means = np.linalg.solve(factor, fit.posterior.means.T).T
    squares = squared_distances(means, means[: len(basis.means)])
    np.fill_diagonal(squares, np.inf)
    return squares
