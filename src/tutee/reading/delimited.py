"""Having DuckDB read a text table in its dialect."""

import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import duckdb

from tutee.reading.dialect import SPACES, Dialect
from tutee.reading.sql import file_literal, quoted

MISSING = ("", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan")

Result = TypeVar("Result")


def queried(path: Path, dialect: Dialect, types: Sequence[str], query: Callable[[str], Result]) -> Result:
    """What `query` makes of the SQL for the file, whose columns have these types."""
    columns = ", ".join(f"c{i}: '{kind}'" for i, kind in enumerate(types))

    def reader(file: Path) -> str:
        return (
            f"read_csv({file_literal(file)}, auto_detect = false, header = false, hive_partitioning = false, "
            f"skip = {dialect.skip}, delim = '{dialect.separator}', quote = '\"', escape = '\"', "
            f"columns = {{{columns}}}, decimal_separator = '{dialect.decimal}', "
            f"nullstr = [{', '.join(map(quoted, MISSING))}])"
        )

    with suppress(duckdb.Error):  # It takes no padding or comments. Any true fault comes up again below.
        if dialect.is_plain:
            return query(reader(path))
    with tempfile.TemporaryDirectory() as folder:
        _tidy(path, copy := Path(folder, "tidy.csv"), dialect)
        return query(reader(copy))


def _tidy(source: Path, copy: Path, dialect: Dialect) -> None:
    """The same lines under the same numbers, less titles, comments and the spaces around values."""
    separator = dialect.separator
    with source.open(encoding="utf-8-sig") as lines, copy.open("w", encoding="utf-8", newline="\n") as out:
        for number, line in enumerate(lines):
            cells = _cells(line, separator)
            is_data = number >= dialect.skip and any(cells) and not line.startswith("#")
            out.write(separator.join(cells).replace("−", "-") + "\n" if is_data else "\n")


def _cells(line: str, separator: str) -> list[str]:
    """Each without the spaces around it, and with its quotes."""
    if separator == SPACES:
        return re.findall(r'(?:"[^"]*"|\S)+', line) if '"' in line else line.split()
    pattern = f'(?:^|[{separator}])((?:"[^"]*"|[^{separator}])*)'
    return [cell.strip() for cell in (re.findall(pattern, line) if '"' in line else line.split(separator))]
