"""Fitting the prior to a domain's labelled and unlabelled rows together, by expectation-maximisation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from tutee.arrays import Array
from tutee.stats.classes import ABSENT
from tutee.stats.distances import squared_distances
from tutee.stats.posterior import Basis, Posterior, blended_covariance
from tutee.stats.probabilities import softmax

ROUNDS = 6
TRIAL_ROUNDS = 3
STRAYS = 3
"""Extra clusters, for rows that belong to no class."""
FEWEST_STRAYS = 0.2
UNLABELLED_WEIGHT = 0.5
TAIL = 20
"""Degrees of freedom of the Student-t that rows follow."""
BALANCE = 0.5
FIRST_CAUTION = 2.5
"""Softens the first guesses, which rest on means that are still far off."""
_PLAINLY_APART = 60
"""A squared distance at which two clusters are different things, however far apart the classes are."""
_STARVED = 1 / 3
_BEYOND_CHANCE = 6
_NEIGHBOURS = 7
_MOST_SEEDS = 1000
_FEWEST_ROWS_A_CLASS = 4


@dataclass(frozen=True)
class Fit:
    """Rows `z` in a basis, with their shares in each class and then in each stray cluster."""

    z: Array
    shares: Array
    posterior: Posterior
    rows: Array
    """The covariance of rows around their cluster's mean."""
    leverage: float
    """How much one row's outer product weighs in `rows`."""

    @cached_property
    def precision(self) -> Array:
        n_classes = len(self.posterior.basis.means)
        return np.linalg.inv(self.rows + np.diag(self.posterior.variances[:n_classes].mean(0)))

    def distances(self, z: Array) -> Array:
        """Squared Mahalanobis distances to each cluster."""
        pulled = self.posterior.means @ self.precision
        squares = ((z @ self.precision) * z).sum(1)[:, None] - 2 * z @ pulled.T + (pulled * self.posterior.means).sum(1)
        result: Array = np.maximum(squares, 0)
        return result

    def left_out_logits(self, rows: Array, groups: Array) -> Array:
        """Each class's score for these rows, in closed form, had no row of their group been seen."""
        p, n_classes, size = self.posterior, len(self.posterior.basis.means), len(self.precision)
        expected, prior_variances = p.expected[:n_classes], p.prior_variances[:n_classes]
        weights = self.shares.sum(1)
        logits = np.empty((len(rows), n_classes))
        for group in np.unique(groups[rows]):
            members, asked = (groups == group) & (weights > 0), groups[rows] == group
            shares, z = self.shares[members], self.z[members]
            counts = (p.counts - shares.sum(0))[:n_classes, None]
            variances = prior_variances / (1 + prior_variances * counts)
            means = expected + variances * ((p.sums - shares.T @ z)[:n_classes] - counts * expected)
            steps = self.z[rows[asked], None] - means
            squares = ((steps @ self.precision) * steps).sum(2)
            if self.leverage:
                # The group also stretched the covariance along its residuals. Woodbury's identity takes that back.
                residuals = z - shares / weights[members, None] @ p.means
                residuals = (residuals * np.sqrt(self.leverage * weights[members, None]))[:size]
                pulled = residuals @ self.precision
                along = steps @ pulled.T
                squares += (along @ np.linalg.inv(np.eye(len(pulled)) - pulled @ residuals.T) * along).sum(2)
            # A class with fewer rows than the others is known less well, and so is wider.
            width = 1 + (variances - p.variances[:n_classes].mean(0)) @ np.diag(self.precision) / size
            logits[asked] = log_density(squares / width, size) - size / 2 * np.log(width)
        return logits


def log_density(squares: Array, size: int) -> Array:
    """Of a Student-t, up to a constant."""
    result: Array = -(TAIL + size) / 2 * np.log1p(squares / TAIL)
    return result


def from_labels(basis: Basis, z: Array, y: Array) -> Fit:
    """The fit of the labelled rows alone, with the covariance of rows left as the prior has it."""
    shares = np.eye(len(basis.means))[y] * (y != ABSENT)[:, None]
    unsure = basis.person / (1 + shares.sum())
    return Fit(z, shares, basis.update(shares.sum(0), shares.T @ z), np.eye(z.shape[1]) + unsure, 0)


def adapt(start: Fit, y: Array, votes: Array, vote_weight: float, sharing: float) -> Fit:
    """Let the unlabelled rows join. The sources' `votes` for each row count for `vote_weight` in the first round.

    Stray clusters are tried first. Where they find little that is new they would only take rows from the classes.
    """
    n_classes, unlabelled = start.shares.shape[1], y == ABSENT
    guesses = (1 - vote_weight) * _guess(start, n_classes, first=True) + vote_weight * votes
    if (with_strays := _with_strays(guesses, start, unlabelled)) is not None:
        rounds = _rounds(start, y, with_strays, sharing)
        if _stray_share(_after(rounds, TRIAL_ROUNDS)) >= FEWEST_STRAYS:
            return _after(rounds, ROUNDS - TRIAL_ROUNDS)
    return _after(_rounds(start, y, guesses, sharing), ROUNDS if unlabelled.any() else 1)


def _rounds(start: Fit, y: Array, guesses: Array, sharing: float) -> Iterator[Fit]:
    basis, z, labelled = start.posterior.basis, start.z, y != ABSENT
    weights = np.where(labelled, 1, UNLABELLED_WEIGHT)
    squares = (z.T * weights) @ z
    known = np.eye(guesses.shape[1])[y]
    while True:
        shares = np.where(labelled[:, None], known, guesses) * weights[:, None]
        posterior = basis.update(shares.sum(0), shares.T @ z)
        cross = posterior.sums.T @ posterior.means
        scatter = squares - cross - cross.T + (posterior.means.T * posterior.counts) @ posterior.means
        rows = blended_covariance(scatter, weights.sum(), sharing)
        yield (fit := Fit(z, shares, posterior, rows, 1 / (weights.sum() + sharing * len(rows))))
        guesses = _guess(fit, len(basis.means), first=False)


def _after(rounds: Iterator[Fit], count: int) -> Fit:
    return next(islice(rounds, count - 1, None))


def _stray_share(fit: Fit) -> float:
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
    return np.r_[np.ones(n_classes, bool), is_chance | is_starved[squares.argmin(1)]]


def _squares_to_other_classes(fit: Fit) -> Array:
    """(clusters, classes), in units of how far one class may lie from where it is expected."""
    basis = fit.posterior.basis
    factor = np.linalg.cholesky(fit.rows + basis.total_drift + np.diag(basis.spread))
    means = np.linalg.solve(factor, fit.posterior.means.T).T
    squares = squared_distances(means, means[: len(basis.means)])
    np.fill_diagonal(squares, np.inf)
    return squares


def _guess(fit: Fit, n_classes: int, first: bool) -> Array:
    squares = fit.distances(fit.z)
    if not first:  # A row must not be near a mean only because it pulled the mean to itself.
        squares /= (1 - np.minimum(fit.shares * fit.posterior.variances.mean(1), 0.5)) ** 2
    guesses = softmax(log_density(squares, fit.z.shape[1]) / (FIRST_CAUTION if first else 1))
    # A nudge towards equal shares keeps one class from swallowing its neighbour, and still allows skew.
    shares = guesses[:, :n_classes].mean(0)
    guesses[:, :n_classes] *= ((shares.mean() + 1e-3) / (shares + 1e-3)) ** BALANCE
    result: Array = guesses / guesses.sum(1, keepdims=True)
    return result


def _with_strays(guesses: Array, start: Fit, unlabelled: Array) -> Array | None:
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


def telling(basis: Basis) -> Array:
    """A weight for each coordinate: near 1 where classes differ much more than rows, near 0 where they do not."""
    signal = basis.spread + basis.between
    result: Array = np.sqrt(signal / (1 + signal))
    return result
