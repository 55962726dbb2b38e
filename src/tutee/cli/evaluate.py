from typing import Annotated

from typer import Option

import tutee
from tutee.cli import options
from tutee.cli.output import progress_bars, show
from tutee.cli.reading import Reader, reads_data


@reads_data
def evaluate(
    read: Reader,
    data: options.Data,
    recipes: Annotated[list[str] | None, Option("--recipe", metavar="NAME", help="Repeat for several.")] = None,
    architecture: options.Architecture = None,
    targets: Annotated[int, Option(metavar="N", help="The most domains to hold out.")] = 9,
    report: options.Report = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    same_units: options.SameUnits = False,
    as_json: options.Json = False,
) -> None:
    """Measure the recipes on labelled data from several domains."""
    options.check_out(report, data)
    samples = read(data)
    with progress_bars() as progress:
        evaluation = tutee.evaluate(
            samples,
            recipes=recipes or ("auto", "hat"),
            architecture=architecture,
            targets=targets,
            seed=seed,
            device=device,
            same_units=same_units,
            progress=progress,
        )
    if report:
        tutee.write_report(evaluation, report)
    show(evaluation.model_dump(), str(evaluation), as_json)
