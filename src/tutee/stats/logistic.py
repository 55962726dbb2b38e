"""A small multinomial logistic regression, for calibrating a teacher on checked cases."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tutee.arrays import Array
from tutee.stats.calibration import doubted, fit_temperature
from tutee.stats.probabilities import softmax

_STEPS = 500


@dataclass(frozen=True)
class Logistic:
    weight: Array
    bias: Array

    @classmethod
    def fit(cls, x: Array, y: Array, n_classes: int, like_identity: bool) -> Self:
        """With `like_identity`, `x` holds logits, and few cases leave them as they are but for a temperature."""
        centre, scale = x.mean(0), x.std(0) + 1e-12
        design = np.c_[(x - centre) / scale, np.ones(len(x))]
        start = np.zeros((design.shape[1], n_classes))
        if like_identity:
            start = np.vstack([np.diag(scale), centre]) / fit_temperature(x, y)
        stiffness = np.append(np.full(len(scale), 4 if like_identity else 0.1), 0.01)[:, None]
        # Böhning's bound on the curvature gives steps that always descend; momentum makes them quick.
        inverse = np.linalg.inv(design.T @ design / 2 + np.diag(stiffness[:, 0]))
        targets, weights, previous = doubted(y, n_classes), start, start
        for step in range(_STEPS):
            ahead = weights + step / (step + 3) * (weights - previous)
            gradient = design.T @ (softmax(design @ ahead) - targets) + stiffness * (ahead - start)
            previous, weights = weights, ahead - inverse @ gradient
            if np.abs(weights - ahead).max() < 1e-5:
                break
        return cls(weights[:-1] / scale[:, None], weights[-1] - centre / scale @ weights[:-1])

    @property
    def size(self) -> int:
        return len(self.weight)

    def __call__(self, x: Array) -> Array:
        return softmax(x @ self.weight + self.bias)
