"""Plain text in aligned columns."""

from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Users' names can hold line ends and terminal escapes; these are spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def table(rows: Iterable[Sequence[object]]) -> str:
    """
    >>> print(table([["name", "rows"], ["a", 12]]))
    name  rows
    a     12
    """
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
