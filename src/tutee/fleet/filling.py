"""A pool from labelled data of many domains."""

from collections.abc import Sequence

from tutee.errors import located
from tutee.fleet.rounds import require_known
from tutee.pool.messages import Entry
from tutee.pool.pool import Pool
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
    domains = samples.by_domain()
    require_known(leave_out, list(domains))
    wanted = [name for name in domains if name.casefold() not in {*map(str.casefold, leave_out)} and name not in pool]
    for name in wanted:
        pool.require_room(name)
    entries = []
    for name in track(wanted, "Adding sources", progress):
        with located(name):
            own = domains[name]
            model = train(own, architecture, seed=seed, device=device, progress=progress)
            entries.append(pool.add(name, model, own, same_units=same_units))
    return entries
