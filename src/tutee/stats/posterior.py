"""A prior meets a domain's rows: where its classes lie, and the linear classifier that follows."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from tutee.arrays import Array
from tutee.stats.prior import Prior

_UNSEEN_SPREAD = 3


class Basis:
    """A prior in the coordinates where rows have unit covariance and the classes' own offsets are independent.

    There, updating a class mean is one shrinkage factor for each coordinate.
    """

    def __init__(self, prior: Prior, like: "Basis | None" = None) -> None:
        """`like` saves work if its prior has the same covariance of rows."""
        self.prior = prior
        self._whiten: Array = like._whiten if like else np.linalg.inv(np.linalg.cholesky(prior.rows))
        spread, rotation = np.linalg.eigh(self._whiten @ prior.specific @ self._whiten.T)
        self.into = self._whiten.T @ rotation
        self.spread = np.maximum(spread, 1e-6)
        self.means = prior.means @ self.into
        self.person = self.covariance(prior.person)

    def covariance(self, of_features: Array) -> Array:
        result: Array = self.into.T @ of_features @ self.into
        return result

    @cached_property
    def back(self) -> Array:
        """The inverse of `into`."""
        result: Array = self.into.T @ self.prior.rows
        return result

    @cached_property
    def between(self) -> Array:
        """The variance between classes."""
        result: Array = ((self.prior.between @ self.into) * self.into).sum(0)
        return result

    @cached_property
    def total_drift(self) -> Array:
        """The covariance of a class's drift: that of the person's offset, and of its own."""
        return self.covariance(self.prior.person_drift + self.prior.specific_drift)

    def update(self, counts: Array, sums: Array) -> "Posterior":
        """From each class's number of rows and their sum. Classes past the prior's are ones that it has not seen.

        Several domains go at once along a first axis of `sums`, and of `counts` unless they share those.
        """
        extra, weight = counts.shape[-1] - len(self.means), counts[..., None]
        means = np.vstack([self.means, np.tile(self.means.mean(0), (extra, 1))])
        variances = np.tile(self.spread, (len(means), 1))
        if (unseen := np.append(self.prior.unseen, np.ones(extra))).any():
            variances += np.outer(unseen, (_UNSEEN_SPREAD - 1) * self.spread + self.between)
        damping = 1 / (1 + variances * weight)
        precision = (weight * damping).sum(-2)
        pull = (damping * (sums - weight * means)).sum(-2, keepdims=True)
        weights = _solved(_plus_diagonal(precision[..., None] * self.person, 1), pull)
        return Posterior(self, counts, sums, means + weights @ self.person, variances, weights)


@dataclass(frozen=True)
class Posterior:
    """All in the coordinates of `basis`. For several domains, arrays have the first axis that `update` was given."""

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
        result: Array = self.prior_variances / (1 + self.prior_variances * self.counts[..., None])
        return result

    @cached_property
    def means(self) -> Array:
        result: Array = self.expected + self.variances * (self.sums - self.counts[..., None] * self.expected)
        return result

    def lasting_means(self, drift: float) -> Array:
        """The means less the share `drift` of what belongs to this sitting only."""
        return self.means - drift * self._passing if drift else self.means

    def discriminant(self, rows: Array, drift: float) -> "Discriminant":
        """The prior's classes at a later sitting, given the covariance of `rows` around their means."""
        n = len(self.basis.means)
        covariance = _plus_diagonal(rows + self.basis.total_drift, self.variances[..., :n, :].mean(-2))
        return Discriminant(self.lasting_means(drift)[..., :n, :], covariance)

    @cached_property
    def _passing(self) -> Array:
        into, prior = self.basis.into, self.basis.prior
        own_weights = (self.means - self.expected) / self.prior_variances
        own = product(own_weights, into.T, prior.specific_drift, into)
        shared = product(self.person_weights, into.T, prior.person_drift, into)
        shared_over_person = _solved(_plus_diagonal(self.basis.person.copy(), 1e-9), shared)
        own = _capped(own, own_weights, own / self.prior_variances)
        result: Array = own + _capped(shared, self.person_weights, shared_over_person)
        return result


@dataclass(frozen=True)
class Discriminant:
    """Gaussian classes of equal share with one covariance."""

    means: Array
    covariance: Array

    @cached_property
    def head(self) -> tuple[Array, Array]:
        """The weights, (classes, features), and biases of its logits."""
        centre = self.means.mean(-2, keepdims=True)
        weight = _solved(self.covariance, self.means - centre)
        return weight, -(weight * (self.means + centre)).sum(-1) / 2

    def logits(self, features: Array) -> Array:
        weight, bias = self.head
        result: Array = features @ weight.T + bias
        return result

    def mapped(self, matrix: Array) -> "Discriminant":
        """The classes of features @ matrix."""
        return Discriminant(self.means @ matrix, matrix.T @ self.covariance @ matrix)


def blended_covariance(scatter: Array, count: Array | float, sharing: float) -> Array:
    """A domain's covariance of rows in a basis, with the pool's counting for `sharing` rows a feature."""
    shared = sharing * scatter.shape[-1]
    share = 1 / (np.asarray(count)[..., None] + shared)
    return _plus_diagonal(scatter * share[..., None], shared * share)


def _capped(drift: Array, offset_weights: Array, drift_weights: Array) -> Array:
    """Estimated apart, a drift can exceed the offset that it is part of. No more than the offset is taken back.

    The weights are each of the two times the inverse of the offset's covariance.
    """
    share = (drift * offset_weights).sum(-1) / ((drift * drift_weights).sum(-1) + 1e-300)
    result: Array = drift * np.clip(share, 0, 1)[..., None]
    return result


def product(vectors: Array, *matrices: Array) -> Array:
    """Of (..., features) and square matrices. As rows of one matrix, a stack is multiplied twice as fast."""
    return reduce(np.matmul, matrices, vectors.reshape(-1, vectors.shape[-1])).reshape(vectors.shape)


def _solved(matrix: Array, vectors: Array) -> Array:
    """The inverse of the matrix times each vector. Domains that share one matrix share its factorisation."""
    rows = vectors.reshape(*matrix.shape[:-2], -1, matrix.shape[-1])
    return np.linalg.solve(matrix, rows.swapaxes(-1, -2)).swapaxes(-1, -2).reshape(vectors.shape)


def _plus_diagonal(matrix: Array, values: Array | float) -> Array:
    """In place."""
    np.einsum("...ii->...i", matrix)[...] += values
    return matrix
