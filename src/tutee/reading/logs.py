"""Tables of sensor readings as takes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.reading import roles, times
from tutee.reading.request import Request
from tutee.reading.sql import checked
from tutee.reading.table import Coded, Table
from tutee.reading.takes import Take
from tutee.samples.checks import as_labels
from tutee.samples.places import Clock

_HARBOX = re.compile(r"(call|hop|typing|walk|wave)_(train|test)\.txt", re.IGNORECASE)
_HARBOX_HZ, _HARBOX_COLUMNS = 50, 10


def class_name(text: str) -> str | None:
    """A spreadsheet or pandas turns 3 into 3.0, and -1 is the usual mark for no label."""
    name = re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)
    return None if name.casefold() in ("", "-1", "nan", "null", "n/a") else name


def of_table(source: object, request: Request, wanted: Sequence[str] | None) -> Iterator[Take]:
    """A take for each domain and recording in it."""
    table = Table(source)
    if isinstance(source, Path) and (found := _HARBOX.fullmatch(source.name)) and table.names == [""] * _HARBOX_COLUMNS:
        picked = [roles.find(table, name) for name in request.channels or ()] or range(1, _HARBOX_COLUMNS)
        columns = table.load(dict.fromkeys(picked, "FLOAT"), {}, ())
        yield Take(list(columns.values()), rate_hz=_HARBOX_HZ, classes=(found[1].lower(),))
        return
    if request.sensor and not wanted and roles.words(request.sensor) in map(roles.words, table.names):
        wanted = [request.sensor]
    cast = roles.assign(table, request, wanted if any(table.names) or request.channels else None)
    texts = [i for i in (cast.label, cast.domain, *cast.takes) if i is not None]
    switches = [i for i in cast.channels if {value.casefold() for value in table.head[i]} & {"true", "false"}]
    numbers = {i: "FLOAT" for i in cast.channels if i not in switches}
    made = {i: checked(i, f"TRY_CAST(c{i} AS BOOLEAN)::FLOAT") for i in switches}
    columns, seconds, clock = with_times(table, cast, request, numbers, made, texts)
    if empty := [i for i in cast.channels if not table.head[i] and np.isnan(columns[i]).all()]:
        raise TuteeError(f"column {table.title(empty[0])} is empty: leave it out with --channels")
    names = tuple(table.names[i] for i in cast.channels)
    take = Take(
        [columns[i] for i in cast.channels],
        names if all(names) else None,
        times=seconds,
        rate_hz=request.rate_hz,
        clock=clock,
        header=tuple(table.names),
        spare=tuple(table.names[i] for i in cast.spare),
    )
    coded = {i: _merged(columns[i]) for i in texts}
    if cast.label is not None:
        take = replace(take, labels=coded[cast.label][0], classes=coded[cast.label][1])
    if not (groups := [coded[i][0] for i in texts if i != cast.label]) or not len(groups[0]):
        yield take
        return
    for rows in _grouped(groups):
        domain = None if cast.domain is None else coded[cast.domain][1][coded[cast.domain][0][rows[0]]]
        yield replace(take.rows(rows), domain=domain)


def with_times(
    table: Table, cast: roles.Roles, request: Request, numbers: dict[int, str], made: dict[int, str], texts: list[int]
) -> tuple[dict[int, Any], Array | None, Clock]:
    """What `Table.load` gives, and each row's time in seconds."""
    if cast.time is None:
        return table.load(numbers, made, texts), None, Clock(is_stated=False)
    reader = _time_reader(table, cast, request.time_format)
    (made if reader else numbers)[cast.time] = reader[0] if reader else "DOUBLE"
    columns = table.load(numbers, made, texts)
    clock = reader[1] if reader else _clock(table, cast.time, columns[cast.time], request)
    return columns, columns[cast.time] * clock.unit, clock


def _time_reader(table: Table, cast: roles.Roles, time_format: str | None) -> tuple[str, Clock] | None:
    """SQL for times that are text. A time of day takes its date from a column beside it."""
    if cast.time is None or not times.is_text(head := table.head[cast.time], time_format):
        return None
    if cast.date is None:
        attempt, clock = times.text_reader(table, cast.time, time_format, head)
        return checked(cast.time, attempt), clock
    hours = times.text_reader(table, cast.time, None, head)[0]
    date_format = time_format and re.sub(r"[ T]*%[HI].*", "", time_format)
    days, clock = times.text_reader(table, cast.date, date_format, table.head[cast.date], " 00:00")
    return f"{checked(cast.date, days)} + {checked(cast.time, hours)}", clock


def _clock(table: Table, column: int, values: Array, request: Request) -> Clock:
    try:
        return times.clock_of_numbers(values, table.title(column), request.time_format, request.wanted_rate)
    except TuteeError:
        if request.is_one_reading:  # Single readings have no rate, so their times can do without a unit.
            return Clock()
        raise


def _merged(column: Coded) -> tuple[Array, tuple[str | None, ...]]:
    """Spellings of one name share a code, so that no window ends between them. The commonest is kept."""
    order = np.argsort(-np.bincount(column.codes, minlength=len(column.names)), kind="stable")
    names = as_labels([class_name(column.names[i]) for i in order], len(order))
    first = {name: i for i, name in reversed(list(enumerate(names)))}
    return np.array([first[name] for name in names], int)[np.argsort(order)][column.codes], names


def _grouped(columns: list[Array]) -> list[Array]:
    """The rows of each combination of codes, in the order of their first rows."""
    codes = columns[0]
    for column in columns[1:]:
        codes = np.unique(codes * (column.max() + 1) + column, return_inverse=True)[1]
    order = np.argsort(codes, kind="stable")
    return sorted(np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), key=lambda rows: rows[0])
