"""Times as tables spell them."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.reading.roles import numbers, words
from tutee.reading.sql import quoted
from tutee.reading.table import Table
from tutee.samples.places import Clock

UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "days": 86_400.0}
_SPELLINGS = {"s": "s|secs?|seconds?", "ms": "ms|msec|milli.*", "us": "[uμ]s|usec|micro.*", "ns": "ns|nsec|nano.*"}
_LIKELY_EPOCHS = 8e8, 4e9
_LONGEST_LIKELY_STEP = 60
_LIKELY_SERIALS, _LONGEST_SERIAL_STEP = (30_000, 70_000), 1e-4
_STEPS_AVERAGED, _MOST_MEASURED = 50, 200_000
_HOURS = ("%H:%M:%S.%n", "%H:%M:%S", "%H:%M", "%M:%S.%n", "%I:%M:%S.%n %p", "%I:%M:%S %p", "%I:%M %p")
_DAY_FIRST = ("%d/%m/%y", "%d/%m/%Y")
_MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y")
_PLAIN_DATES = (
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%y",
    "%d.%m.%Y",
    "%d/%b/%y",
    "%d/%b/%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
)


def is_text(values: Sequence[str], time_format: str | None) -> bool:
    return bool(values) and (numbers(values) is None or "%" in (time_format or ""))


def typical_step(times: Array) -> float:
    """Over runs of samples, since a radio delivers them in bursts and a spreadsheet drops fractions of a second."""
    ticks = np.flatnonzero(np.diff(times[:_MOST_MEASURED])) + 1
    ticks = np.r_[0, ticks] if len(ticks) < 2 else ticks
    ticks = ticks[:: max(1, min(_STEPS_AVERAGED, len(ticks) // 8))]
    return float(np.median(np.diff(times[ticks]) / np.diff(ticks))) if len(ticks) > 1 else 0.0


def text_reader(
    table: Table, column: int, time_format: str | None, values: Sequence[str], suffix: str = ""
) -> tuple[str, Clock]:
    """SQL for the seconds of dates or times of day like these `values`, with a `suffix` added to each."""
    text, first = f"(trim(c{column}::VARCHAR) || '{suffix}')", values[0]
    # Spreadsheets write a comma before fractions of a second, and dashes for slashes.
    even = rf"replace(replace(regexp_replace({text}, '(:\d\d),', '\1.'), ',', ''), '-', '/')"

    def by(dates: tuple[str, ...]) -> str:
        formats = (quoted(f"{date} {hours}".strip()) for date, hours in itertools.product(dates, _HOURS))
        return f"epoch(try_strptime({even}, [{', '.join(formats)}]))"

    if time_format and "%" in time_format:
        attempts = [f"epoch(try_strptime({text}, {quoted(time_format + suffix)}))"]
    elif re.match(r"\d{4}-", first):
        attempts = [f"epoch(TRY_CAST(replace({text}, ',', '.') AS TIMESTAMPTZ))"]
    elif re.match(r"\d\d?:", first):
        return f"({by(('',))} - epoch(DATE '1900-01-01'))", Clock("time of day")
    else:
        attempts = [
            by(_PLAIN_DATES if not re.match(r"\d\d?[-/]\d", first) else dates) for dates in (_DAY_FIRST, _MONTH_FIRST)
        ]
    readings = {tuple(table.accepts(attempt, column, values)): attempt for attempt in attempts}
    failures = min(reading.count(None) for reading in readings)
    best = [attempt for reading, attempt in readings.items() if reading.count(None) == failures]
    hint = "write them as 2024-12-31 23:59:59.5, or give --time-format, such as '%d/%m/%Y %H:%M:%S.%f'"
    if 2 * failures > len(values):
        raise TuteeError(f"the times in column {table.title(column)}, such as {first!r}, cannot be read: {hint}")
    if len(best) > 1:
        raise TuteeError(f"the date in {first!r} could have its day or its month first: {hint}")
    return best[0], Clock("date")


def unit_named(name: str) -> float | None:
    """The seconds in the unit that a column's name gives, as in "time (ms)"."""
    found = (UNITS[unit] for word in words(name).split() for unit, p in _SPELLINGS.items() if re.fullmatch(p, word))
    return next(found, None)


def clock_of_numbers(times: Array, name: str, time_format: str | None, expected_hz: float | None) -> Clock:
    """The unit is the given one, the one in the column's name, or the only one that makes sense."""
    if time_format:
        if time_format not in UNITS:
            raise TuteeError(f"--time-format must be {', '.join(UNITS)} or a pattern with %, not {time_format!r}")
        return Clock(unit=UNITS[time_format])
    if named := unit_named(name):
        return Clock(unit=named)
    if not (step := abs(typical_step(times := times[np.isfinite(times)]))):
        return Clock()
    if expected_hz:  # Units are a thousand times apart, and rates never are.
        return Clock(unit=min(UNITS.values(), key=lambda unit: abs(np.log(step * unit * expected_hz))))
    for size in UNITS.values():
        if _LIKELY_EPOCHS[0] < times[0] * size < _LIKELY_EPOCHS[1] and step * size <= _LONGEST_LIKELY_STEP:
            return Clock(unit=size)
    if _LIKELY_SERIALS[0] < times[0] < _LIKELY_SERIALS[1] and step < _LONGEST_SERIAL_STEP:  # A spreadsheet's dates.
        return Clock(unit=UNITS["days"])
    if step < 1:
        return Clock()
    raise TuteeError(f"the times in column {name} go up by {step:g}, of what? Give --time-format {', '.join(UNITS)}")
