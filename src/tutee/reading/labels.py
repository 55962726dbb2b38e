"""A file of labels: for stretches of time, for whole files, or for rows."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tutee.errors import TuteeError, listing, located
from tutee.files import explained
from tutee.reading import times
from tutee.reading.logs import class_name
from tutee.reading.roles import LABEL, numbers, words
from tutee.reading.table import Table
from tutee.reading.takes import Take
from tutee.stats.classes import missing
from tutee.tables import as_meant

_COLUMNS = {
    "label": LABEL,
    "start": re.compile(r"(start|begin|from|onset)( .*)?"),
    "end": re.compile(r"(end|stop|to|offset)( .*)?"),
    "file": re.compile(r"(file|path)( ?name)?"),
    "row": re.compile("row"),
}


@dataclass(frozen=True)
class Mark:
    label: str
    file: str | None
    row: int | None
    span: tuple[float, float] | None
    style: str
    """That of a `Clock`."""
    written: str
    """Its place, in the user's words."""


class Labels:
    def __init__(self, path: Path, time_format: str | None) -> None:
        self._path = path
        self._used: dict[Mark, dict[str, object]] = {}
        with explained(f"read {path}"), located(path):
            table, at = _opened(path)
            self._unit = times.unit_named(table.names[at["start"]]) if "start" in at else None
            columns = table.load({}, {}, list(at.values()))
            cells = {role: [*map(as_meant, columns[i].cells)] for role, i in at.items()}
            read = _read_times(table, at.get("start", 0), [*cells.get("start", ()), *cells.get("end", ())], time_format)
            rows = (dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))
            self.marks = [_mark(label, read, **row) for row in rows if (label := class_name(row.pop("label")))]
        self._by_name: dict[str | None, list[Mark]] = {}
        for mark in self.marks:
            self._by_name.setdefault(mark.file and mark.file.rpartition("/")[2], []).append(mark)

    def of_file(self, file: str) -> list[Mark]:
        """A mark may name a file by its path from any folder."""
        marks = self._by_name.get(None, []) + self._by_name.get(file.rpartition("/")[2], [])
        return [m for m in marks if m.file is None or f"/{file}".endswith(f"/{m.file}") or m.file.endswith(f"/{file}")]

    def whole(self, file: str) -> str | None:
        """The label of a whole file."""
        marks = [mark for mark in self.of_file(file) if mark.file and not mark.span]
        self._used |= {mark: {"file": file} for mark in marks}
        return marks[-1].label if marks else None

    def applied(self, stretch: Take, file: str, first_time: float) -> Take:
        """Numbers are on the log's own clock, or seconds from its start if that shows dates or times of day."""
        assert stretch.times is not None
        clock, names = stretch.clock, list(stretch.classes)
        half = (stretch.times[-1] - stretch.times[0]) / max(1, len(stretch.times) - 1) / 2
        codes = np.zeros(len(stretch.times), int) if stretch.labels is None else stretch.labels.copy()
        for mark in (mark for mark in self.of_file(file) if mark.span):
            if mark.style not in ("number", clock.style):
                raise TuteeError(
                    f"{self._path} gives {mark.written} as a {mark.style}, and this file has a {clock.style}"
                )
            unit = (self._unit or clock.unit) if mark.style == "number" else 1
            span = [(first_time if mark.style != clock.style else 0) + unit * time for time in mark.span or ()]
            start, end = np.searchsorted(stretch.times, np.subtract(span, half))
            marked = [str(names[code]) for code in np.unique(codes[start:end]) if code >= len(stretch.classes)]
            if others := missing(marked, [mark.label]):
                raise TuteeError(f"{self._path} gives one moment two labels: {others[0]} and {mark.label}")
            if end > start:
                self._used[mark] = {"file": file, "start": clock.spell(span[0]), "end": clock.spell(span[1])}
                names += [mark.label] * (mark.label not in names[len(stretch.classes) :])
                codes[start:end] = names.index(mark.label, len(stretch.classes))
        return replace(stretch, labels=codes, classes=tuple(names))

    def by_row(self, labels: tuple[str | None, ...]) -> list[str | None]:
        marks = {mark.row: mark for mark in self.marks if mark.row is not None and 0 <= mark.row < len(labels)}
        self._used |= {mark: {"row": row} for row, mark in marks.items()}
        return [marks[row].label if row in marks else label for row, label in enumerate(labels)]

    def placed(self, files: int) -> list[dict[str, object]]:
        """Every label with its place. One that lands nowhere is an error, since it would be lost without a word."""
        if files > 1 and any(mark.span and not mark.file for mark in self.marks):
            raise TuteeError(f"{self._path} needs a column file, since the data has {files} files")
        if unused := [mark for mark in self.marks if mark not in self._used]:
            hint = ". Times with an offset are taken to UTC, and others as they are" * (unused[0].style == "date")
            raise TuteeError(
                f"{self._path}: the label {unused[0].label} for {unused[0].written} matches nothing in the data{hint}"
            )
        return [self._used[mark] | {"label": mark.label} for mark in self.marks]


def _read_times(table: Table, column: int, cells: list[str], time_format: str | None) -> dict[str, tuple[float, str]]:
    """Each spelling's value and style. Logs of several kinds give a column of several."""
    read, by_shape = {}, dict[bool, list[str]]()
    for cell in filter(None, dict.fromkeys(cells)):
        if (number := numbers([cell])) is not None:
            read[cell] = float(number[0]), "number"
        else:
            by_shape.setdefault(bool(re.match(r"\d\d?:", cell)), []).append(cell)
    for texts in by_shape.values():
        attempt, clock = times.text_reader(table, column, time_format, texts)
        for cell, seconds in zip(texts, table.accepts(attempt, column, texts), strict=True):
            if seconds is None:
                raise TuteeError(f"{cell!r} cannot be read as a time")
            read[cell] = seconds, clock.style
    return read


def _mark(
    label: str, read: dict[str, tuple[float, str]], file: str = "", row: str = "", start: str = "", end: str = ""
) -> Mark:
    written = " ".join(filter(None, (file, row and f"row {row}", (start or end) and f"{start} to {end}")))
    span, style, file = None, "number", file.replace("\\", "/").removeprefix("./")
    if start or end:
        if not (start and end and read[start][1] == read[end][1] and read[start][0] < read[end][0]):
            raise TuteeError(f"the stretch {written} does not end after it starts")
        span, style = (read[start][0], read[end][0]), read[start][1]
    if not (number := class_name(row) or "0").isdecimal() or not written:
        raise TuteeError(f"the label {label} needs a place, not {written or 'none'}")
    return Mark(label, file or None, int(number) if row else None, span, style, written)


def _opened(path: Path) -> tuple[Table, dict[str, int]]:
    table = Table(path, needs_header=True)
    at = {role: i for i, name in enumerate(table.names) for role, p in _COLUMNS.items() if p.fullmatch(words(name))}
    if "label" not in at or ("start" in at) != ("end" in at) or len(at) < 2:
        raise TuteeError(f"its columns must be label with start and end, file or row, not {listing(table.names)}")
    return table, at
