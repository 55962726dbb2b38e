"""The options of `tutee.read`, for every command that takes data."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import tutee
from tutee.cli.output import progress_bars

if TYPE_CHECKING:
    from tutee.samples.samples import Samples


def _options(
    window: Annotated[str | None, Option(metavar="N|TIME", help="A window's length: 100 samples, or 2s.")] = None,
    step: Annotated[str | None, Option(metavar="N|TIME", help="From one window to the next.")] = None,
    rate_hz: Annotated[float | None, Option("--rate", metavar="HZ", help="The rate of a log without times.")] = None,
    channels: Annotated[str | None, Option(metavar="A,B,...", help="Use only these columns.")] = None,
    modalities: Annotated[str | None, Option(metavar="A,B,...", help="Use only these modalities.")] = None,
    size: Annotated[int | None, Option(metavar="PIXELS", help="The side that pictures are brought to.")] = None,
    labels: Annotated[Path | None, Option(metavar="FILE", help="A table of start, end and label.")] = None,
    label_column: Annotated[str | None, Option(metavar="NAME", help="The column of labels, or none.")] = None,
    domain_column: Annotated[str | None, Option(metavar="NAME", help="The column of domains, or none.")] = None,
    time_column: Annotated[str | None, Option(metavar="NAME", help="The column of times, or none.")] = None,
    time_format: Annotated[str | None, Option(metavar="FORMAT", help="s, ms, us, ns, or a pattern with %.")] = None,
    folders: Annotated[str | None, Option(metavar="ROLES", help="What folders name: domain/label, or none.")] = None,
    domain: Annotated[str | None, Option(metavar="NAME", help="Use only this domain's rows.")] = None,
    rows: Annotated[Literal["all", "train", "test"], Option(help="Use one side of an .npz file's test mark.")] = "all",
) -> None:
    """Only its signature is used."""


class Reader:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options

    def __call__(self, data: Path, like: object = None) -> "Samples":
        with progress_bars() as progress:
            return tutee.read(data, like=like, progress=progress, **self.options)


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above, and call it with a `Reader` as its first argument."""
    shared = inspect.signature(_options).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def with_options(**given: Any) -> None:
        command(Reader({name: given.pop(name) for name in shared}), **given)

    with_options.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in (*own, *shared.values())}
    return with_options
