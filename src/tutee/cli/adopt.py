from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import tutee
from tutee.cli import options
from tutee.cli.inspect import show_model
from tutee.cli.reading import Reader, reads_data

Classes = Annotated[str | None, Option(metavar="A,B,...", help="Another framework's model: its classes, in order.")]
ChannelsLast = Annotated[bool | None, Option("--channels-last/--channels-first", help="Its input, if either fits.")]
Scaling = Annotated[Literal["unit", "imagenet"] | None, Option(help="How it wants pixels, if not from 0 to 255.")]


@reads_data
def adopt(
    read: Reader,
    model: Annotated[Path, Argument(metavar="MODEL", help="Any classifier in ONNX.")],
    data: options.Data,
    out: options.Out,
    classes: Classes = None,
    channels_last: ChannelsLast = None,
    scaling: Scaling = None,
    as_json: options.Json = False,
) -> None:
    """Make a tutee model of another framework's, for samples like DATA."""
    options.check_out(out, model, data)
    names = None if classes is None else classes.split(",")
    adopted = tutee.adopt(model, read(data), names, channels_last=channels_last, scaling=scaling)
    adopted.save(out)
    show_model(adopted, out, as_json)
