"""Fitting the prior to a domain's labelled and unlabelled rows together, by expectation-maximisation."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from tutee.arrays import Array
from tutee.onboarding.fit import UNLABELLED_WEIGHT, Fit, log_density
from tutee.onboarding.strays import stray_share, with_strays
from tutee.stats.classes import ABSENT
from tutee.stats.posterior import blended_covariance
from tutee.stats.probabilities import softmax

ROUNDS = 6
TRIAL_ROUNDS = 3
FEWEST_STRAYS = 0.2
BALANCE = 0.5
FIRST_CAUTION = 2.5
"""Softens the first guesses, which rest on means that are still far off."""


def adapt(start: Fit, y: Array, votes: Array, vote_weight: float, sharing: float) -> Fit:
    """Let the unlabelled rows join. The sources' `votes` for each row count for `vote_weight` in the first round.

    Stray clusters are tried first. Where they find little that is new they would only take rows from the classes.
    """
    n_classes, unlabelled = start.shares.shape[1], y == ABSENT
    guesses = (1 - vote_weight) * _guess(start, n_classes, first=True) + vote_weight * votes
    if (seeded := with_strays(guesses, start, unlabelled)) is not None:
        rounds = _rounds(start, y, seeded, sharing)
        if stray_share(_after(rounds, TRIAL_ROUNDS)) >= FEWEST_STRAYS:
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
