"""A stream's items, and their form in JSON."""

import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeAlias

from pydantic_core import from_json

from tutee.errors import listing
from tutee.units import EPOCH

LABEL, ID, TIME = "label", "id", "time"
RESERVED = (LABEL, ID, TIME, "end", "seq", "sent", "earlier", "done")

_MOST_REPORTED = 5
Place: TypeAlias = tuple[str, tuple[float | str, ...]]
"""What data a moment is from, and how far into it."""


@dataclass(slots=True)
class Moment:
    """What some sensors saw at one time. Names are in lower case."""

    id: object
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """A sample for each student, and a sample or an output for each teacher."""
    labels: Mapping[str, Any] = field(default_factory=dict)
    """True labels, by student."""
    fault: str | None = None
    """Why it could not be read."""
    time: float | None = None
    end: float | None = None
    seq: int | None = None
    sent: float | None = None
    is_named: bool = False
    """Whether the id is its own, and not just its row."""
    place: Place | None = None
    arrived: float | None = None
    """From a broker."""


def report_skip(moment: Moment, reason: object, count: int) -> None:
    """Only the first few are explained. `count` includes this one."""
    if count <= _MOST_REPORTED:
        logging.getLogger("tutee").warning("Skipped %r: %s", moment.id, reason)


def parsed(row: int, line: bytes, owners: Sequence[str]) -> Moment:
    """An object keyed by sensor. `label` is the true class for the one owner, or an object keyed by owner."""
    try:
        return of_object(row, from_json(line.decode("utf-8-sig")), owners)
    except ValueError as error:
        return Moment(row, fault=f"not JSON in UTF-8 ({str(error).replace('line 1 ', '')})")


def of_object(row: int, content: object, owners: Sequence[str]) -> Moment:
    if not isinstance(content, dict):
        return Moment(row, fault="not a JSON object")
    inputs = _folded(content)
    name, label, labels = inputs.get(ID, row), inputs.get(LABEL), {}
    if label is not None and label != "":
        labels = _folded(label) if isinstance(label, dict) else {owners[0] if len(owners) == 1 else "": label}
        if not labels.keys() <= set(owners):
            return Moment(name, fault=f"{LABEL} must be an object whose keys are among {listing(owners)}")
    times = _seconds(inputs.get(TIME)), _seconds(inputs.get("end"))
    return Moment(name, inputs, labels, None, *times, inputs.get("seq"), _seconds(inputs.get("sent")), ID in inputs)


def _seconds(time: object) -> float | None:
    """From a number, or from a date in ISO 8601. Like a table's, one without a zone is taken as UTC."""
    if time is None:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        seconds = float(time)  # type: ignore[arg-type]
        # So large a number is the present in milli-, micro- or nanoseconds.
        units = (unit for unit in (1e3, 1e6, 1e9) if EPOCH < seconds / unit < 4 * EPOCH)
        return seconds / next(units, 1) if math.isfinite(seconds) else None
    with suppress(ValueError):
        date = datetime.fromisoformat(str(time))
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    return None


def _folded(content: dict[str, Any]) -> dict[str, Any]:
    return {name.strip().casefold(): value for name, value in content.items()}
