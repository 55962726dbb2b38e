"""What `auto` knows after fusion, and the `bands-` model that holds it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutee.arrays import Array
from tutee.model import bands
from tutee.model.frontend import Orders, front_end
from tutee.model.metadata import Lineage, Metadata
from tutee.model.model import Model
from tutee.onboarding.confidence import Student
from tutee.onboarding.fit import Fit
from tutee.onboarding.panel import Scaling
from tutee.onboarding.strays import familiar_clusters
from tutee.samples.layout import Layout
from tutee.stats.familiarity import Familiarity
from tutee.stats.posterior import Discriminant
from tutee.stats.probabilities import softmax

_DRAWN_ROWS = 1000
_MARGIN = 2
_SOFTENING = 3
_DOUBTS_OF_SIGN = (4, 1, 0.25)
_MOST_CHANGED = 0.03


@dataclass(frozen=True)
class Teacher:
    """Gaussian classes over the scaled fixed features."""

    scaling: Scaling
    fit: Fit
    drift: float
    classes: tuple[str, ...]
    layout: Layout
    orders: Orders

    @cached_property
    def discriminant(self) -> Discriminant:
        """Features whose sign can flip count as little as they can without changing the answers on the target's rows.

        So the model survives a sensor put on the other way round, unless direction is what tells its classes apart.
        """
        posterior, scaling = self.fit.posterior, self.scaling
        plain = posterior.discriminant(self.fit.rows, self.drift).mapped(posterior.basis.back)
        signed = front_end(self.layout, None, self.orders).signed[scaling.keep]
        flips = np.diag(signed * ((plain.means + scaling.offset * scaling.gain) ** 2).mean(0))
        # Rows that the means were fitted to can be told apart by noise alone, so fresh ones are drawn too.
        fresh = (
            np.random.default_rng(0).standard_normal((_DRAWN_ROWS, len(flips))) @ np.linalg.cholesky(self.fit.rows).T
        )
        rows = np.vstack([self.rows[:_DRAWN_ROWS], fresh @ posterior.basis.back + np.resize(plain.means, fresh.shape)])
        answers = plain.logits(rows).argmax(1)
        for doubt in _DOUBTS_OF_SIGN:
            wary = Discriminant(plain.means, plain.covariance + doubt * flips)
            changed = wary.logits(rows).argmax(1) != answers
            by_class = np.bincount(answers, changed) / np.maximum(np.bincount(answers), 1)
            if changed.mean() <= _MOST_CHANGED and by_class.max() <= 4 * _MOST_CHANGED:
                return wary
        return plain

    @cached_property
    def rows(self) -> Array:
        result: Array = self.fit.z @ self.fit.posterior.basis.back
        return result

    @cached_property
    def is_familiar(self) -> Array:
        return familiar_clusters(self.fit)

    @cached_property
    def later_rows(self) -> Array:
        """Rows that belong to a class, each moved by a drift like the sources': a picture of later sittings."""
        rng, basis = np.random.default_rng(0), self.fit.posterior.basis
        shares = self.fit.shares
        belonging = shares[:, self.is_familiar].sum(1) / shares.sum(1) + 1e-9
        rows = self.fit.z[rng.choice(len(shares), _DRAWN_ROWS, p=belonging / belonging.sum())]
        # Both sittings drift. And a mean that few rows fixed sits closer to those rows than to new ones.
        unsure = np.diag(self.fit.posterior.variances[: len(self.classes)].mean(0) + 1e-9)
        step = np.linalg.cholesky(2 * basis.total_drift + unsure)
        result: Array = (rows + rng.standard_normal(rows.shape) @ step.T) @ basis.back
        return result

    def probabilities(self, x: Array) -> Array:
        """Soft labels for samples in the target's channel order."""
        return self.soften(self.scaling(front_end(self.layout, None, self.orders)(x)))

    def soften(self, rows: Array) -> Array:
        """Probabilities for scaled features, softened so that a student also learns near misses."""
        return softmax(self.discriminant.logits(rows) / _SOFTENING)

    def as_bands(self, architecture: str, lineage: Lineage) -> Student:
        """The same classes over the architecture's features. A Gaussian's marginal is exact, so nothing is trained."""
        front = bands.front_end_of(architecture, self.layout, self.orders)
        place = self.scaling.keep[:, None] == front.places_in(front_end(self.layout, None, self.orders))
        offset, gain = self.scaling.offset @ place, self.scaling.gain @ place
        marginal = self.discriminant.mapped(place.astype(float))
        classes = Discriminant(marginal.means, marginal.covariance + np.diag(gain == 0))
        clusters = self.fit.posterior.lasting_means(self.drift) @ self.fit.posterior.basis.back @ place
        clusters, familiar = clusters[np.argsort(~self.is_familiar, kind="stable")], int(self.is_familiar.sum())
        metadata = Metadata(
            architecture=architecture,
            classes=self.classes,
            layout=self.layout,
            trainable=bands.TRAINABLE,
            lineage=lineage,
            familiarity=Familiarity.of_clusters(
                clusters, familiar, classes.covariance, self.later_rows @ place, _MARGIN
            ),
        )
        logits = classes.logits(self.rows @ place)
        agreeing = logits.argmax(1) == self.discriminant.logits(self.rows).argmax(1)
        model = Model.from_graph(bands.build(front, offset, gain, *classes.head), metadata)
        return Student(model, logits, float(agreeing.mean()))
