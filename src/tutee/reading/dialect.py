"""Working out from its first lines how a text table is written. DuckDB's own guess can misread one silently."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tutee.errors import TuteeError

SPACES = " "
HEAD_ROWS = 300
LONGEST_LINE = 1_000_000
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_DIGITS = re.compile(r"[-+−]?[.,]?\d[\d.,:/ +T-]*([eE][-+]?\d+|Z| ?[AP]M)?|nan|-?inf", re.IGNORECASE)
_MARK = re.compile(r"[\t;,|]")
_PLAIN = re.compile(r"[-+−]?\d*[.,]?\d+([eE][-+]?\d+)?")
_COMMA_DECIMAL, _DOT_DECIMAL = (re.compile(rf"[-+−]?\d*{mark}\d+([eE][-+]?\d+)?") for mark in (",", r"\."))
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str
    skip: int
    """The lines before the first row of data."""
    header: list[str] | None
    head: list[list[str]]
    """The first rows, each with as many cells as the table has columns."""
    is_plain: bool
    """False where DuckDB would miscount the lines to skip: for mixed line ends, or a stray quote among them."""


def sniff(path: Path, needs_header: bool = False) -> Dialect:
    with path.open(encoding="utf-8-sig") as file:
        lines = [line.rstrip("\n") for line in islice(iter(lambda: file.readline(LONGEST_LINE), ""), HEAD_ROWS)]
        is_mixed = isinstance(file.newlines, tuple)
    if any(len(line) >= LONGEST_LINE - 1 or "\0" in line for line in lines):
        raise TuteeError(f"it is not a table in UTF-8 with lines of up to {LONGEST_LINE:,} characters")
    if not any(line.strip() for line in lines):
        raise TuteeError("it is empty")
    # Marks that never occur all split alike, so one stands for them.
    unused = [mark for mark in _SEPARATORS if mark != SPACES and not any(mark in line for line in lines)]
    splits = {separator: _split(lines, separator) for separator in _SEPARATORS if separator not in unused[1:]}
    separator = max(splits, key=lambda separator: _tidiness(splits[separator], needs_header))
    rows = splits[separator]
    width = _usual_width(rows)
    header, skip = _find_start(rows, width, needs_header)
    head = [(row + [""] * width)[:width] for number, row in rows.items() if number >= skip]
    is_plain = not is_mixed and not any(line.count('"') % 2 for line in lines[:skip])
    header = header and (header + [""] * width)[:width]
    return Dialect(separator, _decimal_mark(head, separator), skip, header, head, is_plain)


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """By line number from 0, the rows that are not empty."""
    rows = {}
    for number, line in enumerate(lines):
        text = line.removeprefix("#").strip(" ")
        text = " ".join(text.split()) if separator == SPACES else text
        try:
            cells = [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])]
        except csv.Error:
            continue
        if any(cells):
            rows[number] = cells
    return rows


def _usual_width(rows: dict[int, list[str]]) -> int:
    """The commonest number of cells, and the latest of those that tie: a title can be as long as a short table."""
    widths = Counter(map(len, reversed(rows.values())))
    return max(widths, key=widths.__getitem__, default=0)


def _tidiness(rows: dict[int, list[str]], needs_header: bool) -> tuple[bool, float, bool]:
    """Ranks a separator, mostly by the share of cells that it leaves as plain numbers or words."""
    width = _usual_width(rows)
    cells = [cell for row in rows.values() if len(row) == width for cell in row if cell]
    plain = sum(not _MARK.search(cell) or bool(_PLAIN.fullmatch(cell)) for cell in cells)
    share = round((plain + _values(cells) / 10) / max(1, len(cells)), 1)
    # A decimal comma splits the numbers, but not the header.
    worded = [row for row in rows.values() if not any(map(_DIGITS.fullmatch, row))]
    splits_header = not worded or any(len(row) >= max(2, width - 1) for row in worded)
    # Spaces would split a date from its time, and leave the header one cell short.
    fits_header = width > 1 and any(len(row) == width for row in worded)
    score = share + 0.05 * splits_header + 0.11 * fits_header
    return (width > 1 and splits_header) or not needs_header, score, width > 1


def _values(row: list[str]) -> int:
    return sum(map(bool, map(_DIGITS.fullmatch, row)))


def _find_start(rows: dict[int, list[str]], width: int, needs_header: bool) -> tuple[list[str] | None, int]:
    """The header, and the number of lines before the data. Titles above it and units below it are passed over."""
    counts = sorted(_values(row) for row in rows.values() if len(row) == width)
    typical = counts[len(counts) // 2] if counts else 0
    header, skip = None, 0
    for number, row in rows.items():
        is_full = len(row) >= width - 1 and 2 * sum(map(bool, row)) >= width
        is_numbering = width > 2 and [cell for cell in row if cell] == [str(i) for i in range(sum(map(bool, row)))]
        if header and needs_header:
            break
        if not needs_header and 2 * _values(row) > typical and 2 * len(row) > width and (header or not is_numbering):
            return header, number
        if is_full and (not needs_header or "label" in "".join(row).casefold() or sum(map(bool, row)) == width):
            if header is None or len(set(row) - {""}) > len(set(header) - {""}) or number > skip:
                header = [""] * (len(row) == width - 1 and not _ends_empty(rows)) + row
            skip = number + 1
    if header is None or not needs_header:
        raise TuteeError("it has no header" if needs_header else "it has no rows of numbers")
    return header, skip


def _ends_empty(rows: dict[int, list[str]]) -> bool:
    """Rows with one cell more than the header end in a separator, or else start with a name, as R writes them."""
    return not next(reversed(rows.values()))[-1]


def _decimal_mark(head: list[list[str]], separator: str) -> str:
    cells = [cell for row in head for cell in row]
    commas = [cell for cell in cells if _COMMA_DECIMAL.fullmatch(cell)]
    if any(_DOT_DECIMAL.fullmatch(cell) for cell in cells) or not commas:
        return "."
    if separator != ";" and all(_THOUSANDS.fullmatch(cell) for cell in commas):
        raise TuteeError(f"{commas[0]} could be a decimal or thousands: write decimals with a point, and no grouping")
    return ","
