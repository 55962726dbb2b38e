from pathlib import Path
from typing import Annotated

from typer import Option

import tutee
from tutee.cli import options
from tutee.cli.inspect import show_model
from tutee.cli.output import progress_bars
from tutee.cli.reading import Reader, reads_data


@reads_data
def train(
    read: Reader,
    data: options.Data,
    out: options.Out,
    architecture: options.Architecture = None,
    like: Annotated[Path | None, Option(metavar="POOL|MODEL", help="Bring the data to its format.")] = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Train a model on labelled samples."""
    options.check_out(out, data)
    samples = read(data, like and (tutee.Pool(like) if like.is_dir() else tutee.Model.load(like)))
    with progress_bars() as progress:
        model = tutee.train(samples, architecture, seed=seed, device=device, progress=progress)
    model.save(out)
    show_model(model, out, as_json)
