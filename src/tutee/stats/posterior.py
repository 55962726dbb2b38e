"""A prior meets a domain's rows: where its classes lie, and the linear classifier that follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutee.arrays import Array
from tutee.stats.prior import Prior

_UNSEEN_SPREAD = 3


class Basis:
    """A prior in the coordinates where rows have unit covariance and the classes' own offsets are independent.

    There, updating a class mean is one shrinkage factor for each coordinate.
    """

    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        factor = np.linalg.cholesky(prior.rows)
        whiten = np.linalg.inv(factor)
        spread, rotation = np.linalg.eigh(whiten @ prior.specific @ whiten.T)
        self.into, self.back = whiten.T @ rotation, (factor @ rotation).T
        self.spread = np.maximum(spread, 1e-6)
        self.between = ((prior.between @ self.into) * self.into).sum(0)
        self.unseen_spread = _UNSEEN_SPREAD * self.spread + self.between
        self.means = prior.means @ self.into
        self.variances = self.spread + np.outer(prior.unseen, self.unseen_spread - self.spread)
        self.person = self.covariance(prior.person)

    def covariance(self, of_features: Array) -> Array:
        result: Array = self.into.T @ of_features @ self.into
        return result

    @cached_property
    def drift(self) -> tuple[Array, Array]:
        """The covariances of the drift of the person's offset, and of each class's own."""
        return self.covariance(self.prior.person_drift), self.covariance(self.prior.specific_drift)

    def update(self, counts: Array, sums: Array) -> "Posterior":
        """From each class's number of rows and their sum. Classes past the prior's are ones that it has not seen."""
        extra = len(counts) - len(self.means)
        means = np.vstack([self.means, np.tile(self.means.mean(0), (extra, 1))])
        variances = np.vstack([self.variances, np.tile(self.unseen_spread, (extra, 1))])
        damping = 1 / (1 + variances * counts[:, None])
        precision = (counts[:, None] * damping).sum(0)
        pull = (damping * (sums - counts[:, None] * means)).sum(0)
        weights = np.linalg.solve(precision[:, None] * self.person + np.eye(len(pull)), pull)
        return Posterior(self, counts, sums, means + self.person @ weights, variances, weights)


@dataclass(frozen=True)
class Posterior:
    """All in the coordinates of `basis`."""

    basis: Basis
    counts: Array
    sums: Array
    expected: Array
    """Each class's mean, knowing the person's offset but not the class's own rows."""
    prior_variances: Array
    person_weights: Array
    """The person's offset, times the inverse of its covariance."""

    @cached_property
    def variances(self) -> Array:
        """Of each class's mean."""
        result: Array = self.prior_variances / (1 + self.prior_variances * self.counts[:, None])
        return result

    @cached_property
    def means(self) -> Array:
        result: Array = self.expected + self.variances * (self.sums - self.counts[:, None] * self.expected)
        return result

    def lasting_means(self, drift: float) -> Array:
        """The means less the share `drift` of what belongs to this sitting only."""
        person_drift, specific_drift = self.basis.drift
        own, person = self.means - self.expected, self.basis.person
        passing = (own / self.prior_variances) @ specific_drift
        shared = person_drift @ self.person_weights
        # Estimated apart, a drift can exceed the offset that it is part of. No more than the offset is taken back.
        passing *= _at_most_one(
            (own * passing / self.prior_variances).sum(1), (passing**2 / self.prior_variances).sum(1)
        )[:, None]
        shared *= _at_most_one(
            self.person_weights @ shared, shared @ np.linalg.solve(person + 1e-9 * np.eye(len(person)), shared)
        )
        result: Array = self.means - drift * (passing + shared)
        return result

    def discriminant(self, rows: Array, drift: float) -> "Discriminant":
        """The prior's classes at a later sitting, given the covariance of `rows` around their means."""
        n = len(self.basis.means)
        covariance = rows + np.diag(self.variances[:n].mean(0)) + sum(self.basis.drift)
        return Discriminant(self.lasting_means(drift)[:n], covariance)


@dataclass(frozen=True)
class Discriminant:
    """Gaussian classes of equal share with one covariance."""

    means: Array
    covariance: Array

    @cached_property
    def head(self) -> tuple[Array, Array]:
        """The weights, (classes, features), and biases of its logits."""
        centre = self.means.mean(0)
        weight = np.linalg.solve(self.covariance, (self.means - centre).T).T
        return weight, -(weight * (self.means + centre)).sum(1) / 2

    def logits(self, features: Array) -> Array:
        weight, bias = self.head
        result: Array = features @ weight.T + bias
        return result

    def mapped(self, matrix: Array) -> "Discriminant":
        """The classes of features @ matrix."""
        return Discriminant(self.means @ matrix, matrix.T @ self.covariance @ matrix)


def blended_covariance(scatter: Array, count: float, sharing: float) -> Array:
    """A domain's covariance of rows in a basis, with the pool's counting for `sharing` rows a feature."""
    shared = sharing * len(scatter)
    result: Array = (scatter + shared * np.eye(len(scatter))) / (count + shared)
    return result


def _at_most_one(numerator: Array, denominator: Array) -> Array:
    result: Array = np.clip(numerator / (denominator + 1e-300), 0, 1)
    return result
