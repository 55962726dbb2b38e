"""A pool from labelled data of many domains."""

from collections.abc import Sequence

from tutee.errors import TuteeError, listing, located
from tutee.pool.messages import Entry
from tutee.pool.pool import Pool, check_name
from tutee.progress import Progress, silent, track
from tutee.samples.samples import Samples
from tutee.training.architectures import Design
from tutee.training.train import train


def fill(
    pool: Pool,
    samples: Samples,
    leave_out: Sequence[str] = (),
    architecture: Design | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    same_units: bool = False,
    progress: Progress = silent,
) -> list[Entry]:
    """Train and add a source for each domain, under its name. Those already there stay, so a run can be resumed."""
    if samples.domain is None:
        raise TuteeError("filling a pool needs a domain for each row, from a column or a folder: or use pool add")
    domains = samples.domain.astype(str)
    names, left_out = [name for name in dict.fromkeys(domains.tolist()) if name], {*map(str.casefold, leave_out)}
    if unknown := left_out - {*map(str.casefold, names)}:
        raise TuteeError(f"there is no domain {listing(unknown)} to leave out, only {listing(names)}")
    wanted = [name for name in names if name.casefold() not in left_out and name not in pool]
    for name in wanted:
        check_name(name)
    entries = []
    for name in track(wanted, "Adding sources", progress):
        with located(name):
            own = samples[domains == name]
            model = train(own, architecture, seed=seed, device=device, progress=progress)
            entries.append(pool.add(name, model, own, same_units=same_units))
    return entries
