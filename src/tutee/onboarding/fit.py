"""A prior fitted to a domain's rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutee.arrays import Array
from tutee.stats.classes import ABSENT
from tutee.stats.posterior import Basis, Posterior

UNLABELLED_WEIGHT = 0.5
TAIL = 20
"""Degrees of freedom of the Student-t that rows follow."""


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


def telling(basis: Basis) -> Array:
    """A weight for each coordinate: near 1 where classes differ much more than rows, near 0 where they do not."""
    signal = basis.spread + basis.between
    result: Array = np.sqrt(signal / (1 + signal))
    return result
