"""The experts that `auto` consults: three priors over the fixed features, and the fetched sources."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutee.arrays import Array
from tutee.model.bands import LIMIT
from tutee.onboarding.adaptation import adapt
from tutee.onboarding.fit import Fit, from_labels
from tutee.onboarding.fusion import Opinion, Verdict, weigh
from tutee.onboarding.selection import Candidate
from tutee.stats.classes import ABSENT, positions
from tutee.stats.posterior import Basis, Discriminant
from tutee.stats.prior import Prior
from tutee.stats.probabilities import log_softmax, softmax

POOL, SENSOR, LABELS = "pool prior", "pool's spread only", "labels alone"
_ODDS = {POOL: 1.0, SENSOR: 0.05, LABELS: 0.01}
_SOURCE_ODDS = 0.03
_SOURCE_LOG_FLOOR = -8
_MOST_JUDGED = 300
_FEWEST_TO_SHOW_CONSTANT = 4


@dataclass(frozen=True)
class Scaling:
    """Standardises the features in use. Those that are fragile, or constant as from a dead channel, are not."""

    keep: Array
    offset: Array
    gain: Array

    def __call__(self, features: Array) -> Array:
        result: Array = np.clip((features[:, self.keep] - self.offset) * self.gain, -LIMIT, LIMIT)
        return result


def standardise(features: Array, pooled: Prior | None, fragile: Array) -> tuple[Scaling, Prior | None]:
    """A scaling for the target's features, and the pool's prior under it."""
    varies = (np.ptp(features, axis=0) > 1e-5 * np.abs(features).max(0)) & ~fragile
    enough = len(features) >= _FEWEST_TO_SHOW_CONSTANT and varies.any()
    keep = np.flatnonzero(varies) if enough else np.arange(features.shape[1])
    offset, own = np.median(features[:, keep], axis=0), features[:, keep].var(0)
    if pooled is None:
        return Scaling(keep, offset, 1 / np.sqrt(own + 1e-12)), None
    # Of a feature that never varied in the pool, the pool knows nothing.
    silent = pooled.variance[keep] < 1e-6 * own
    scaling = Scaling(keep, offset, 1 / np.sqrt(np.where(silent, own, pooled.variance[keep])))
    prior = pooled.transformed(keep, offset, scaling.gain)
    unsure = np.diag(silent / 2)
    prior = replace(prior, means=prior.means * ~silent, rows=prior.rows + unsure, specific=prior.specific + unsure)
    # A feature can lie further off than in any source. Unless that may be the person, a few labels make it a class.
    shift = scaling(features).mean(0) - prior.means.mean(0)
    unexplained = np.maximum(shift**2 - np.diag(prior.person + prior.between), 0)
    return scaling, replace(prior, person=prior.person + np.diag(unexplained))


@dataclass(frozen=True)
class Panel:
    """`x` holds scaled features, `y` class numbers or ABSENT, and `groups` what is held out together."""

    x: Array
    y: Array
    groups: Array
    classes: tuple[str, ...]
    pooled: Prior | None
    candidates: Sequence[Candidate]
    rows: Array
    """Which of the target's rows these are."""

    @cached_property
    def judged(self) -> Array:
        """The labelled rows that serve as evidence."""
        return np.flatnonzero(self.y != ABSENT)[:_MOST_JUDGED]

    @cached_property
    def priors(self) -> dict[str, Prior]:
        own = {LABELS: Prior.from_spread_of(self.x, len(self.classes))}
        if self.pooled is None:
            return own
        return {POOL: self.pooled} | ({SENSOR: self.pooled.without_means()} | own if len(self.judged) else {})

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """For each of the priors, and then for each candidate."""
        opinions = {name: self._opinion_of_prior(name) for name in self.priors}
        counts = np.bincount(self.y[self.y != ABSENT], minlength=len(self.classes))
        reference = opinions.get(LABELS if counts.any() else POOL)
        judged = counts > 0 if counts.any() else np.ones(len(counts), bool)
        sources = [Opinion(logs, logs[self.judged], _SOURCE_ODDS, borrowed=True) for logs in self._source_logs]
        return weigh(
            [*opinions.values(), *sources], self.y[self.judged], reference.logits if reference else None, judged
        )

    @property
    def source_verdicts(self) -> list[Verdict]:
        return self.verdicts[len(self.priors) :]

    @property
    def vote_weight(self) -> float:
        return sum(verdict.weight for verdict in self.source_verdicts)

    @cached_property
    def votes(self) -> Array:
        """The sources' probabilities for each row, mixed by their weights."""
        votes = np.full((len(self.x), len(self.classes)), 1e-12)
        for logs, verdict in zip(self._source_logs, self.source_verdicts, strict=True):
            votes += verdict.weight * softmax(logs / verdict.temperature)
        result: Array = votes / votes.sum(1, keepdims=True)
        return result

    def fuse(self, sharing: float) -> Fit:
        """Blend the priors by their weights, and adapt the blend to all of the rows."""
        weights = [verdict.weight + 1e-12 for verdict in self.verdicts[: len(self.priors)]]
        basis = Basis(Prior.blend(list(self.priors.values()), weights))
        start = from_labels(basis, self.x @ basis.into, self.y)
        return adapt(start, self.y, self.votes, self.vote_weight, sharing)

    def _opinion_of_prior(self, name: str) -> Opinion:
        prior = self.priors[name]
        blind = Discriminant(prior.means, prior.rows + prior.person + prior.specific).logits(self.x)
        left_out, logits = blind[self.judged], blind
        if len(self.judged):
            # Left out, a class's only label would be the one class without any: a giveaway. It is judged blind.
            spare = np.bincount(self.y[self.y != ABSENT])[self.y[self.judged]] > 1
            if spare.any() or name == LABELS:
                basis = Basis(prior)
                fit = from_labels(basis, self.x @ basis.into, self.y)
                left_out[spare] = fit.left_out_logits(self.judged[spare], self.groups)
                if name == LABELS:
                    logits = fit.posterior.discriminant(fit.rows, 0).logits(fit.z)
        odds = _ODDS[name] if len(self.judged) or name == POOL else 1e-6
        return Opinion(logits, left_out, odds, borrowed=name == POOL)

    @cached_property
    def _source_logs(self) -> list[Array]:
        """Each source's log-probabilities in the target's label space."""
        result = []
        for candidate in self.candidates:
            model = candidate.source.model
            temperature = model.metadata.calibration.temperature if model.metadata.calibration else 1
            logs = log_softmax(candidate.logits[self.rows].astype(float) / temperature)
            at = positions(self.classes, model.classes)
            result.append(np.where(at == ABSENT, _SOURCE_LOG_FLOOR, np.maximum(logs[:, at], _SOURCE_LOG_FLOOR)))
        return result
