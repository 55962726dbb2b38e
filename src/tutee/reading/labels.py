"""A file of labels: for stretches of time, for whole files, or for rows."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tutee.errors import TuteeError, listing, located
from tutee.files import explained
from tutee.reading import times
from tutee.reading.logs import class_name
from tutee.reading.roles import LABEL, words
from tutee.reading.table import Table, checked
from tutee.reading.takes import Take
from tutee.stats.classes import missing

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


class Labels:
    def __init__(self, path: Path, time_format: str | None) -> None:
        self._path = path
        self._used: dict[Mark, dict[str, object]] = {}
        with explained(f"read {path}"), located(path):
            table, at = _opened(path)
            ends = [at[role] for role in ("start", "end") if role in at]
            readers = {i: reader for i in ends if (reader := times.text_reader(table, i, time_format))}
            numbers = {i: "DOUBLE" for role, i in at.items() if role in ("start", "end", "row") and i not in readers}
            made = {i: checked(i, reader[0]) for i, reader in readers.items()}
            columns = table.load(numbers, made, [at[role] for role in ("label", "file") if role in at])
            self._style = next((reader[1].style for reader in readers.values()), "number")
            self._unit = times.unit_named(table.names[ends[0]]) if ends else None
            cells = {
                role: columns[i].tolist()
                if i in numbers or i in made
                else [columns[i].names[c] for c in columns[i].codes]
                for role, i in at.items()
            }
            rows = (dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))
            self.marks = [_mark(label, **row) for row in rows if (label := class_name(row.pop("label")))]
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
        if self._style not in ("number", clock.style):
            raise TuteeError(f"{self._path} gives each time as a {self._style}, and this file as a {clock.style}")
        unit = self._unit or clock.unit
        origin = first_time if self._style != clock.style else 0
        half = (stretch.times[-1] - stretch.times[0]) / max(1, len(stretch.times) - 1) / 2
        codes = np.zeros(len(stretch.times), int) if stretch.labels is None else stretch.labels.copy()
        for mark in (mark for mark in self.of_file(file) if mark.span):
            span = [origin + unit * time for time in mark.span or ()]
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
            places = (
                unused[0].file,
                unused[0].row,
                unused[0].span and "from {:.15g} to {:.15g}".format(*unused[0].span),
            )
            where = " ".join(str(place) for place in places if place is not None)
            raise TuteeError(f"{self._path}: the label {unused[0].label} for {where} matches nothing in the data")
        return [self._used[mark] | {"label": mark.label} for mark in self.marks]


def _mark(
    label: str, file: str = "", row: float | None = None, start: float | None = None, end: float | None = None
) -> Mark:
    if file and start != start and end != end:  # Both are empty: the label is for the whole file.
        start = end = None
    if start is not None and end is not None and not start < end:
        raise TuteeError(f"a stretch labelled {label} does not end after it starts")
    if row is not None and not row.is_integer():
        raise TuteeError(f"the label {label} has no row number")
    span = None if start is None or end is None else (start, end)
    return Mark(
        label,
        file.replace("\\", "/").removeprefix("'").removeprefix("./") or None,
        row if row is None else int(row),
        span,
    )


def _opened(path: Path) -> tuple[Table, dict[str, int]]:
    table = Table(path, needs_header=True)
    at = {role: i for i, name in enumerate(table.names) for role, p in _COLUMNS.items() if p.fullmatch(words(name))}
    if "label" not in at or ("start" in at) != ("end" in at) or len(at) < 2:
        raise TuteeError(f"its columns must be label with start and end, file or row, not {listing(table.names)}")
    return table, at
