"""`tutee.read`: one call for every kind of file."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tutee.errors import TuteeError, listing, located
from tutee.files import PathLike
from tutee.progress import Progress, silent
from tutee.reading import npy, npz
from tutee.reading.picking import in_domain
from tutee.reading.request import Request, Rows
from tutee.samples.checks import as_rate
from tutee.samples.layout import UNNAMED, Layout
from tutee.samples.samples import Samples

_ROLES = ("domain", "label", "none")


def read(
    source: Any,
    *,
    like: Any = None,
    window: int | str | None = None,
    step: int | str | None = None,
    rate_hz: float | None = None,
    channels: str | Iterable[str] | None = None,
    modalities: str | Iterable[str] | None = None,
    size: int | None = None,
    labels: PathLike | None = None,
    label_column: str | None = None,
    domain_column: str | None = None,
    time_column: str | None = None,
    time_format: str | None = None,
    folders: str | Iterable[str] | None = None,
    domain: str | None = None,
    rows: Rows = "all",
    progress: Progress = silent,
) -> Samples:
    """Samples from a file, a folder, or a pandas or Polars frame. docs/data.md describes each argument.

    `like` is a model or a pool, whose channels, rate and window or size the data is brought to.
    """
    if not isinstance(layout := getattr(like, "layout", like), Layout | None):
        raise TuteeError(f"like must be a model, a pool or samples, not {type(like).__name__}")
    request = Request(
        like=layout,
        window=window,
        step=step,
        rate_hz=as_rate(rate_hz),
        channels=_names(channels),
        modalities=_names(modalities),
        size=size,
        labels=labels,
        label_column=label_column,
        domain_column=domain_column,
        time_column=time_column,
        time_format=time_format,
        folders=_names(folders),
        domain=domain,
        rows=rows,
    )
    return _fulfil(source, request, progress)


def read_sensor(path: Path, name: str, like: Layout | None, options: Mapping[str, Any]) -> Samples:
    return _fulfil(path, sensor_request(path, name, like, options), silent)


def sensor_request(path: Path, name: str, like: Layout | None, options: Mapping[str, Any]) -> Request:
    """One sensor of a stream, with its bad rows kept. Its model sets the format, and without one a row is a reading."""
    shared = ("labels", "label_column", "domain_column", "time_column", "time_format", "domain", "rows")
    given = {option: options[option] for option in (*shared, "step", "rate_hz") if option in options}
    is_cut = path.suffix.lower() in (".npz", ".npy")
    request = Request(sensor=name, like=like, folders=_names(options.get("folders")), **given)
    return request if like or is_cut else replace(request, window=1, step=None, rate_hz=None)


def _fulfil(source: Any, request: Request, progress: Progress) -> Samples:
    request = replace(request, folders=request.folders and tuple("/".join(request.folders).lower().split("/")))
    if not set(request.folders or ()) <= set(_ROLES):
        raise TuteeError(f"--folders gives each level a role, such as domain/label: they are {listing(_ROLES)}")
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path is None and not (hasattr(source, "reset_index") or hasattr(source, "__arrow_c_stream__")):
        raise TuteeError(f"expected a path or a data frame, not {type(source).__name__}: wrap arrays in tutee.Samples")
    if path and path.suffix.lower() == ".npz":
        return _labelled_by_row(npz.read(path, request), request)
    if request.rows != "all":
        raise TuteeError("only an .npz file marks its rows as train or test: leave --rows out")
    request = _for_one_modality(request)
    if path and path.suffix.lower() == ".npy" and (samples := npy.read(path, request)):
        samples = _labelled_by_row(samples, request)
    else:
        from tutee.reading.gathering import gather  # DuckDB takes a while to load, and arrays need none.

        samples = gather(path, source, request, progress)
    with located(path or "the frame"):
        samples = samples[in_domain(samples.domain, request.domain, len(samples))]
    return samples.named(request.modalities[0]) if request.modalities else samples


def _for_one_modality(request: Request) -> Request:
    if len(request.modalities or ()) > 1:
        raise TuteeError("only an .npz file holds several modalities: give --modalities one name")
    if not (request.like and request.like.parts):
        return request
    name = (request.modalities or (UNNAMED,))[0].casefold()
    if (part := next((part for part in request.like.parts if part.name == name), None)) is None:
        raise TuteeError(f"say with --modalities which of these it holds, or give all in an .npz file: {request.like}")
    return replace(request, like=part)


def _names(given: str | Iterable[str] | None) -> tuple[str, ...] | None:
    parts = given.split(",") if isinstance(given, str) else given
    return None if parts is None else tuple(str(part).strip() for part in parts)


def _labelled_by_row(samples: Samples, request: Request) -> Samples:
    if request.labels is None:
        return samples
    from tutee.reading.labels import Labels

    labels = Labels(Path(request.labels), request.time_format)
    samples = samples.with_labels(labels.by_row(samples.labels))
    samples.marks = labels.placed(1)
    return samples
