"""What a worker does for one domain of an expansion."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tutee.model.model import Model
from tutee.onboarding.budget import Budget
from tutee.onboarding.onboard import as_designs, onboard
from tutee.onboarding.recipe import Recipe
from tutee.onboarding.report import Report
from tutee.pool.description import Description
from tutee.pool.pool import Pool
from tutee.samples.samples import Samples

if TYPE_CHECKING:
    from tutee.training.architectures import Design

_ONE_AT_A_TIME = threading.Lock()
"""PyTorch's random state belongs to the process, and a Dask worker may have several threads."""


@dataclass(frozen=True)
class Settings:
    recipe: str | Recipe
    architecture: "Design | Sequence[Design] | None"
    source_architecture: "Design | None"
    budget: Budget | None
    seed: int
    same_units: bool
    device: str


@dataclass(frozen=True)
class Job:
    name: str
    samples: Samples
    round: int
    """0 for a first source, which is trained on its labels."""
    pool: Pool
    settings: Settings

    def fingerprint(self) -> str:
        """Of what the model is made from, other than the pool. Python objects among the settings count by type."""
        s = self.settings
        designs = as_designs(s.architecture) or (None,)
        chosen = [s.budget and repr(s.budget), *([s.recipe, *designs] if self.round else [s.source_architecture])]
        named = [value if isinstance(value, str | None) else type(value).__name__ for value in chosen]
        digest = hashlib.sha256(repr((named, s.seed, self.samples.labels)).encode())
        digest.update(np.ascontiguousarray(self.samples.values).data)
        return digest.hexdigest()


@dataclass(frozen=True)
class Made:
    model: Model
    description: Description
    report: Report | None


def make(job: Job) -> Made:
    s, pool, report = job.settings, job.pool, None
    with _ONE_AT_A_TIME:
        if job.round:
            result = onboard(
                pool,
                job.samples,
                recipe=s.recipe,
                architecture=s.architecture,
                budget=s.budget,
                seed=s.seed,
                same_units=s.same_units,
                device=s.device,
            )
            model, report = result.model, result.report
        else:
            from tutee.onboarding.student import choose
            from tutee.training.train import train

            given = () if s.source_architecture is None else (s.source_architecture,)
            model = train(
                job.samples,
                choose(given, s.budget, job.samples.layout, job.samples.classes),
                seed=s.seed,
                device=s.device,
            )
        return Made(model, Description.of(model, job.samples, pool.overview_if_any(), guess=job.round > 0), report)
