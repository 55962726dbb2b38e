"""HaT's multi-round expansion (section 3.1): each round's targets are onboarded, and then join the pool."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import loky

from tutee.errors import TuteeError
from tutee.files import PathLike
from tutee.fleet.jobs import Job, Settings, make
from tutee.fleet.journal import Finished, Journal
from tutee.fleet.rounds import Expansion, Member, State, plan, require_known
from tutee.fleet.workers import Workers
from tutee.onboarding.budget import Budget
from tutee.onboarding.onboard import recipe_named, require_pool
from tutee.onboarding.recipe import Recipe
from tutee.pool.keeper import OutOfOrderError
from tutee.pool.pool import Pool
from tutee.pool.vetting import check_name
from tutee.progress import Progress, silent
from tutee.samples.checks import as_seed
from tutee.samples.samples import Samples, require_samples

if TYPE_CHECKING:
    from tutee.training.architectures import Design


def expand(
    pool: Pool,
    domains: Samples | Mapping[str, Samples | TuteeError],
    out: PathLike,
    *,
    rounds: int = 4,
    sources: Sequence[str] | None = None,
    recipe: str | Recipe = "auto",
    architecture: "Design | Sequence[Design] | None" = None,
    source_architecture: "Design | None" = None,
    budget: Budget | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    same_units: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> Expansion:
    """Give each domain a model in the folder `out`, and add it to the pool. Run again, it does only what is left.

    The named `sources`, or else the domains that are at least half labelled, are trained first. `workers` is the
    number of local processes, and `scheduler` the address of a Dask cluster to use in their place.
    """
    require_pool(pool)
    pool.require_writable()
    for what, count in (("rounds", rounds), ("workers", 1 if workers is None else workers)):
        if not isinstance(count, Integral) or count < 1:
            raise TuteeError(f"{what} must be a whole number from 1, not {count!r}")
    if not callable(recipe):
        recipe_named(recipe)
    usable, members = _sorted_out(domains)
    sources = [sources] if isinstance(sources, str) else sources
    require_known(sources or (), [*usable, *(member.name for member in members)])
    groups = plan(usable, rounds, sources)
    if not groups[0] and not len(pool):
        raise TuteeError("the pool is empty, and no domain is half labelled: name the first sources with --sources")
    settings = Settings(recipe, architecture, source_architecture, budget, as_seed(seed), same_units, device)
    journal, readable = Journal(Path(out)), pool.for_reading()
    with Workers(min(workers or loky.cpu_count(), max(1, *map(len, groups))), scheduler) as crew:
        for number, names in enumerate(groups):
            jobs = [Job(name, usable[name], number, readable, settings) for name in names]
            members += _round(jobs, pool, journal, crew, progress)
    return Expansion(members=tuple(members))


def _sorted_out(domains: Samples | Mapping[str, Samples | TuteeError]) -> tuple[dict[str, Samples], list[Member]]:
    """The domains that can be tried, and those that have failed already."""
    if not isinstance(domains, Mapping):
        require_samples(domains)
        domains = domains.by_domain()
    usable, failed, seen = {}, [], set()
    for name, samples in domains.items():
        try:
            if isinstance(samples, TuteeError):
                raise samples
            require_samples(samples)
            check_name(name)
            if name.casefold() in seen:
                raise TuteeError("another domain has its name in other letter case: rename one")
            usable[name] = samples
            seen.add(name.casefold())
        except TuteeError as error:
            failed.append(_failure(str(name), None, error))
    return usable, failed


def _round(jobs: Sequence[Job], pool: Pool, journal: Journal, crew: Workers, progress: Progress) -> Iterator[Member]:
    """Nobody joins until all are done, so that no model depends on which worker was faster."""
    members: dict[str, Member] = {}
    records: dict[str, Finished] = {}
    for job in jobs:
        try:
            if (record := journal.finished(job)) and record.has_joined and job.name not in pool:
                members[job.name] = _member(job.name, "removed since", record)
            elif record and journal.mend(job.name, record, pool):
                members[job.name], records[job.name] = _member(job.name, "made earlier", record), record
            elif job.name in pool:
                members[job.name] = Member(name=job.name, state="already a source")
        except TuteeError as error:
            members[job.name] = _failure(job.name, job.round, error)
    for job, made in crew.run(make, [job for job in jobs if job.name not in members]):
        if isinstance(made, BaseException):
            members[job.name] = _failure(job.name, job.round, made)
        else:
            records[job.name] = journal.write(job, made)
            members[job.name] = _member(job.name, "made", records[job.name])
        progress(f"Round {job.round}" if job.round else "First sources", len(members), len(jobs))
    for job in jobs:
        try:
            if (record := records.get(job.name)) and not record.has_joined:
                if job.name not in pool:
                    _join(job, pool, journal)
                journal.note(job.name, record.replace(has_joined=True))
            yield members[job.name]
        except TuteeError as error:
            yield _failure(job.name, job.round, error)


def _join(job: Job, pool: Pool, journal: Journal) -> None:
    model, description = journal.load(job.name)
    same_units = job.settings.same_units or job.round > 0  # Onboarding has checked a target's.
    try:
        pool.add(job.name, model, description, same_units=same_units)
    except OutOfOrderError:  # The card was made before another first source set the order of channels.
        pool.add(job.name, model, job.samples, same_units=same_units)


def _member(name: str, state: State, record: Finished) -> Member:
    return Member(name=name, state=state, round=record.round, architecture=record.architecture, report=record.report)


def _failure(name: str, number: int | None, error: BaseException) -> Member:
    why = str(error) if isinstance(error, TuteeError) else f"{type(error).__name__}: {error}"
    return Member(name=name, state="failed", round=number, error=why)
