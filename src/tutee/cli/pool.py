from typing import Annotated

import typer

import tutee
from tutee.cli import options
from tutee.cli.output import progress_bars, show
from tutee.tables import printable, table

app = typer.Typer(help="Keep a pool of source models.", rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME", help="The source's name.")]


@app.command()
def create(pool: options.PoolFolder, as_json: options.Json = False) -> None:
    """Make an empty pool."""
    tutee.Pool.create(pool)
    show({"created": str(pool)}, f"Created the pool {pool}", as_json)


@app.command()
def add(
    pool: options.PoolFolder,
    name: Name,
    model: options.ModelFile,
    data: options.Data,
    domain: options.Domain = None,
    rows: options.Rows = "all",
    same_units: options.SameUnits = False,
    as_json: options.Json = False,
) -> None:
    """Add a model, with a card that sums up its samples."""
    sources, classifier = tutee.Pool(pool), tutee.Model.load(model)
    samples = tutee.read(data, domain=domain, rows=rows)
    options.require_one_domain(samples, data)
    entry = sources.add(name, classifier, samples, same_units=same_units)
    show(entry.model_dump(), f"Added {name}: {entry.architecture}, with a card of {entry.rows} samples", as_json)


@app.command("list")
def list_sources(pool: options.PoolFolder, as_json: options.Json = False) -> None:
    """List the sources."""
    from tutee.units import format_bytes

    entries = tutee.Pool(pool).entries()
    header = ["source", "model", "size", "rows", "accuracy", "classes"]
    rows = [
        [
            entry.name,
            entry.architecture,
            format_bytes(entry.model_bytes),
            entry.rows,
            "-" if entry.accuracy is None else f"{entry.accuracy:.0%}",
            ", ".join(entry.classes),
        ]
        for entry in entries
    ]
    show([entry.model_dump() for entry in entries], table([header, *rows]) if rows else "The pool is empty", as_json)


@app.command()
def remove(pool: options.PoolFolder, name: Name, as_json: options.Json = False) -> None:
    """Delete a source's model and card."""
    tutee.Pool(pool).remove(name)
    show({"removed": name}, f"Removed {name}", as_json)


@app.command()
def verify(pool: options.PoolFolder, as_json: options.Json = False) -> None:
    """Check the index and every file. Exits with 1 if any is damaged."""
    with progress_bars() as progress:
        problems = tutee.Pool(pool).verify(progress)
    show({"problems": problems}, "\n".join(map(printable, problems)) or "The pool is sound", as_json)
    if problems:
        raise typer.Exit(1)
