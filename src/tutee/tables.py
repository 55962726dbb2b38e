"""Users' text in tables, for terminals and spreadsheets."""

from collections.abc import Iterable, Sequence

_FORMULA_STARTS = tuple("=+-@\t\r")


def printable(text: str) -> str:
    """Users' names can hold line ends and terminal escapes; these are spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def as_meant(cell: str) -> str:
    """The inverse of `inert`."""
    return cell[1:] if cell == inert(cell[1:]) != cell[1:] else cell


def table(rows: Iterable[Sequence[object]]) -> str:
    """
    >>> print(table([["name", "rows"], ["a", 12]]))
    name  rows
    a     12
    """
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
