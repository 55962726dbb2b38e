"""The main job: from a pool and a new domain's samples to that domain's own model."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any

from tutee.errors import TuteeError, listing
from tutee.model.cost import measure
from tutee.model.model import Model
from tutee.onboarding.auto import auto
from tutee.onboarding.budget import Budget
from tutee.onboarding.link import Link
from tutee.onboarding.recipe import Curves, Outcome, Recipe
from tutee.onboarding.report import Report
from tutee.onboarding.suggestions import suggest
from tutee.onboarding.target import Target
from tutee.pool.messages import Entry
from tutee.pool.pool import Pool
from tutee.progress import Progress, silent
from tutee.samples.checks import as_seed
from tutee.samples.samples import Samples, require_samples
from tutee.stats.classes import missing, union

if TYPE_CHECKING:
    from tutee.training.architectures import Design


@dataclass(frozen=True)
class Result:
    model: Model
    report: Report
    _target: Samples = field(repr=False)
    _outcome: Outcome = field(repr=False)
    _pool: Pool = field(repr=False)

    def join(self, name: str, *, replace: bool = False) -> Entry:
        """Add the model to the pool that it came from. On its card, it labels the rows that had no label."""
        return self._pool.add(name, self.model, self._target, replace=replace, guess=True, same_units=True)

    @property
    def curves(self) -> Curves | None:
        return self._outcome.curves

    def alternatives(self) -> dict[str, tuple[int, float]]:
        """By architecture, the memory that it takes and how often it gives the fused experts' answer."""
        return {m.architecture: (measure(m).memory_bytes, share) for m, share in self._outcome.alternatives()}

    def suggest(self, n: int) -> list[int]:
        """The row numbers of up to `n` unlabelled samples that are most worth labelling, the best first."""
        if not isinstance(n, Integral) or n < 0:
            raise TuteeError(f"the number of suggestions must be a whole number from 0, not {n!r}")
        points = self._outcome.embed() if self._outcome.embed else self.model.features(self._target)
        doubt = 1 - self.model.predict_proba(self._target).max(1)
        return suggest(points, doubt, self._target.labelled, n)


def onboard(
    pool: Pool,
    samples: Samples,
    *,
    budget: Budget | None = None,
    recipe: str | Recipe = "auto",
    architecture: "Design | Sequence[Design] | None" = None,
    classes: Iterable[str] | None = None,
    seed: int = 0,
    same_units: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> Result:
    """A model for the samples' domain. Only their moments are sent to the pool.

    The model has the named `classes`, or else those of the labels and of the related sources together.
    Of a list of architectures it takes the first that fits the budget. `same_units` vouches for samples whose scale is
    far from the pool's.
    """
    require_pool(pool)
    if not isinstance(budget, Budget | None):
        raise TuteeError(f"expected a tutee.Budget, not {budget!r}: write tutee.Budget(memory=..., latency=...)")
    require_samples(samples)
    make = recipe if callable(recipe) else recipe_named(recipe)
    start = time.perf_counter()
    link = Link(pool)
    pooled = link.overview.admit(samples, same_units)
    samples = samples.completed_by(link.overview.layout)
    candidates = tuple(d.strip().lower() if isinstance(d, str) else d for d in as_designs(architecture))
    named = None if classes is None else _named_classes(classes, samples)
    outcome = make(Target(link, samples, pooled, named, candidates, budget, as_seed(seed), progress, device))
    model, labelled = outcome.model, int(samples.labelled.sum())
    report = Report(
        recipe=model.metadata.lineage.made_by,
        architecture=model.architecture,
        classes=model.metadata.classes,
        labelled=labelled,
        unlabelled=len(samples) - labelled,
        pool_sources=link.overview.sources,
        sources=tuple(outcome.sources),
        experts=tuple(outcome.experts),
        prior=outcome.prior,
        distillation=outcome.distillation,
        estimate=outcome.estimate,
        why_no_estimate=outcome.why_no_estimate,
        notes=tuple(_notes(link.overview.classes, model.classes, named is not None)),
        bytes_transferred=link.bytes_moved,
        bytes_of_every_model=link.overview.model_bytes,
        cost=measure(model),
        seconds=time.perf_counter() - start,
    )
    return Result(model, report, samples, outcome, pool)


def as_designs(architecture: Any) -> "tuple[Design, ...]":
    """One design, several or None, as a tuple."""
    if isinstance(architecture, list | tuple):
        return tuple(architecture)
    return () if architecture is None else (architecture,)


def require_pool(pool: object) -> None:
    if not isinstance(pool, Pool):
        raise TuteeError(f"expected a tutee.Pool, not {type(pool).__name__}: open one with tutee.Pool(folder_or_url)")


def _notes(pooled: Sequence[str], own: Sequence[str], were_named: bool) -> Iterator[str]:
    if new := missing(own, pooled):
        yield f"no source has {listing(new)}: check the spelling, unless that is a new class"
    if not were_named and (dropped := missing(pooled, own)):
        yield f"{listing(dropped)} were left out, since their sources do not fit the labels: check those"


def recipe_named(name: str) -> Recipe:
    if (wanted := str(name).strip().lower()) == "auto":
        return auto
    if wanted == "hat":
        from tutee.onboarding.hat import Hat  # It needs PyTorch.

        return Hat()
    raise TuteeError(f"there is no recipe {name!r}: pick auto or hat")


def _named_classes(classes: Iterable[str], samples: Samples) -> tuple[str, ...]:
    if isinstance(classes, str) or len(named := union(filter(None, (str(name).strip() for name in classes)))) < 2:
        raise TuteeError(f"classes must be a list of at least two classes, not {classes!r}")
    if left_out := missing(samples.classes, named):
        raise TuteeError(f"the labels {listing(left_out)} are not among the named classes: add them, or unlabel them")
    return named
