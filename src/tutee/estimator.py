"""tutee as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.onboarding.budget import Budget
from tutee.onboarding.onboard import onboard
from tutee.pool.pool import Pool
from tutee.samples.checks import as_label
from tutee.samples.samples import Samples
from tutee.stats.classes import positions

_UNLABELLED = (None, "", -1, "-1")


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`fit` onboards from a `pool`, or without one trains on the labels alone.

    `x` is (n, channels, ...), or flat rows that `shape` or the pool's layout folds back. With a pool, None, "" or -1
    in `y` marks an unlabelled row.
    """

    def __init__(
        self,
        pool: Pool | str | None = None,
        *,
        recipe: str = "auto",
        architecture: str | None = None,
        budget: Budget | None = None,
        shape: tuple[int, ...] | None = None,
        rate_hz: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.pool, self.recipe, self.architecture, self.budget = pool, recipe, architecture, budget
        self.shape, self.rate_hz, self.random_state = shape, rate_hz, random_state

    def fit(self, x: ArrayLike, y: Any) -> Self:
        values, y = validate_data(self, x, allow_nd=True), column_or_1d(y, warn=True)
        pool = self.pool if isinstance(self.pool, Pool | None) else Pool(self.pool)
        known = np.array([pool is None or label not in _UNLABELLED for label in y.tolist()], bool)
        check_classification_targets(np.array(y[known].tolist()))
        self.classes_ = np.unique(y[known])
        if len(self.classes_) < 2 and y.dtype.kind in "iuf":
            raise TuteeError("y needs two classes besides -1, which with a pool marks an unlabelled row: use names")
        self._names = ["-1" if label == -1 else as_label(label) for label in self.classes_.tolist()]
        labels = np.full(len(y), None)
        labels[known] = np.array(self._names)[np.searchsorted(self.classes_, y[known])]
        self._shape = self.shape or (pool.layout.shape if pool is not None else values.shape[1:])
        samples = Samples(self._folded(values), labels, rate_hz=self.rate_hz)
        if pool is None:
            from tutee.training.train import train  # It needs PyTorch.

            self.model_ = train(samples, self.architecture, seed=self.random_state)
            return self
        classes = samples.classes if len(samples.classes) > 1 else None
        options: dict[str, Any] = {"recipe": self.recipe, "architecture": self.architecture, "budget": self.budget}
        self.model_ = onboard(pool, samples, classes=classes, seed=self.random_state, **options).model
        if classes is None:
            self.classes_, self._names = np.array(self.model_.classes), list(self.model_.classes)
        return self

    def predict_proba(self, x: ArrayLike) -> Array:
        check_is_fitted(self)
        values = self._folded(validate_data(self, x, allow_nd=True, reset=False))
        return self.model_.predict_proba(values)[:, positions(self._names, self.model_.classes)]

    def predict(self, x: ArrayLike) -> Array:
        best = self.predict_proba(x).argmax(1)
        result: Array = self.classes_[best]
        return result

    def _folded(self, values: Array) -> Array:
        if values.ndim == 2 and values.shape[1] != np.prod(self._shape):
            raise TuteeError(f"rows of {values.shape[1]} values cannot be samples of shape {self._shape}")
        return values.reshape(-1, *self._shape) if values.ndim == 2 else values
