from contextlib import suppress
from typing import Annotated, Any

from typer import Option

import tutee
from tutee.cli import options
from tutee.cli.output import progress_bars, show
from tutee.errors import TuteeError


def onboard(
    pool: options.PoolFolder,
    data: options.Data,
    out: options.Out,
    domain: options.Domain = None,
    rows: options.Rows = "all",
    memory: Annotated[str | None, Option(metavar="SIZE", help="The most memory, such as 64kB.")] = None,
    latency: Annotated[str | None, Option(metavar="TIME", help="The most time a sample, such as 2ms.")] = None,
    architecture: options.Architecture = None,
    classes: Annotated[str | None, Option(metavar="A,B,...", help="The model's classes.")] = None,
    recipe: Annotated[str, Option(metavar="NAME", help="auto, or hat for the method as published.")] = "auto",
    eta: Annotated[float | None, Option(metavar="SHARE", help="hat: the share of the pool to fetch.")] = None,
    n_p: Annotated[int | None, Option(metavar="N", help="hat: how many sources teach.")] = None,
    omega: Annotated[float | None, Option(metavar="SHARE", help="hat: the share of samples in centroids.")] = None,
    m: Annotated[float | None, Option(metavar="X", help="hat: the slope of the distillation weight.")] = None,
    b: Annotated[str | None, Option(metavar="X|auto", help="hat: the accuracy where distilling starts.")] = None,
    suggest: Annotated[int, Option(metavar="N", min=0, help="Name the N rows most worth labelling next.")] = 0,
    seed: options.Seed = 0,
    same_units: options.SameUnits = False,
    as_json: options.Json = False,
) -> None:
    """Make a model for a new person, device or site."""
    options.check_out(out, data, pool)
    budget = None if memory is None and latency is None else tutee.Budget(memory, latency)
    sources = tutee.Pool(pool)
    samples = tutee.read(data, domain=domain, rows=rows)
    options.require_one_domain(samples, data)
    with progress_bars() as progress:
        result = tutee.onboard(
            sources,
            samples,
            budget=budget,
            recipe=_recipe(recipe, eta=eta, n_p=n_p, omega=omega, m=m, b=b),
            architecture=architecture,
            classes=None if classes is None else classes.split(","),
            seed=seed,
            same_units=same_units,
            progress=progress,
        )
    result.model.save(out)
    report, text = result.report.model_dump(mode="json"), str(result.report)
    if suggest:
        report["suggested_rows"] = result.suggest(suggest)
        text += f"\n\nLabel these rows next: {', '.join(map(str, report['suggested_rows'])) or 'none is unlabelled'}"
    show(report, text, as_json)


def _recipe(name: str, **settings: Any) -> "str | tutee.Hat":
    given = {setting: value for setting, value in settings.items() if value is not None}
    if not given:
        return name
    if name.lower() != "hat":
        raise TuteeError(f"--{next(iter(given)).replace('_', '-')} is a setting of HaT: add --recipe hat")
    with suppress(KeyError, ValueError):  # Hat judges any b that is not a number.
        given["b"] = float(given["b"])
    return tutee.Hat(**given)
