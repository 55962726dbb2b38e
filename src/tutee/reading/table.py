"""A table in any format, behind one DuckDB query. Its columns are c0, c1 and so on."""

import glob
import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.reading.dialect import HEAD_ROWS, SPACES, Dialect, sniff

PARQUET, JSON = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
MISSING = ("", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan")
_UNREADABLE = "unreadable value: "


class Coded(NamedTuple):
    """A column of text, without an object for each row."""

    codes: Array
    names: list[str]


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    return database


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def checked(column: int, attempt: str) -> str:
    """SQL for `attempt`, which gives NULL for a bad value. That becomes an error, and not a missing value."""
    text = f"trim(c{column}::VARCHAR)"
    return f"coalesce({attempt}, CASE WHEN {text} != '' THEN error('{_UNREADABLE}{column} ' || {text}) END)"


class Table:
    names: list[str]
    """Empty for a column without one."""
    head: list[list[str]]
    """Each column's first values, without the empty ones."""

    def __init__(self, source: object, needs_header: bool = False) -> None:
        """`source` is a file, or a pandas or Polars frame."""
        self._sql, self._path = _database().cursor(), source if isinstance(source, Path) else None
        self._dialect: Dialect | None = None
        rows: list[Any]
        if self._path and self._path.suffix.lower() not in PARQUET + JSON:
            self._dialect = dialect = sniff(self._path, needs_header)
            self.names, rows = dialect.header or [""] * len(dialect.head[0]), dialect.head
        else:
            try:
                self._typed = self._open(source)
                self.names = [name.strip() for name in self._sql.sql(f"FROM {self._typed}").columns]
                rows = self._sql.sql(f"SELECT COLUMNS(*)::VARCHAR FROM {self._typed} LIMIT {HEAD_ROWS}").fetchall()
            except duckdb.Error as error:
                raise self._explained(error) from error
        self.head = [
            [row[i].strip() for row in rows if row[i] and row[i].strip() not in MISSING] for i in range(len(self.names))
        ]

    def title(self, column: int) -> str:
        return self.names[column] or f"number {column + 1}"

    def accepts(self, attempt: str, column: int, values: Sequence[str]) -> list[float | None]:
        """What the SQL gives for these values of the column."""
        query = f"SELECT {attempt} FROM (SELECT unnest(?) AS c{column})"
        return [value for (value,) in self._sql.execute(query, [list(values)]).fetchall()]

    def load(self, numbers: Mapping[int, str], made: Mapping[int, str], texts: Collection[int]) -> dict[int, Any]:
        """Columns of numbers in the given SQL types, columns `made` by SQL, and `Coded` text. NULL becomes NaN."""
        select = {
            i: f"c{i}" if self._dialect else checked(i, f"TRY_CAST(c{i} AS {kind})") for i, kind in numbers.items()
        }
        select |= {**made, **{i: f"coalesce(trim(c{i}::VARCHAR), '')" for i in texts}}
        try:
            self._stage(select, numbers)
            listed = (f"hash(v{i})" if i in texts else f"coalesce(v{i}, 'NaN')" for i in select)
            columns = dict(
                zip(select, self._sql.sql(f"SELECT {', '.join(listed)} FROM staged").fetchnumpy().values(), strict=True)
            )
            for i in texts:
                hashes, names = (
                    self._sql.sql(f"SELECT DISTINCT hash(v{i}), v{i} FROM staged ORDER BY 1").fetchnumpy().values()
                )
                columns[i] = Coded(np.searchsorted(hashes, columns[i]), names.tolist())
        except duckdb.Error as error:
            raise self._explained(error) from error
        finally:
            self._sql.execute("DROP TABLE IF EXISTS staged")
        return columns

    def _open(self, source: Any) -> str:
        if self._path is None:
            self._sql.register("frame", _scannable(source))
            return "frame"
        if self._path.suffix.lower() in PARQUET:
            return f"read_parquet({_literal(self._path)}, hive_partitioning = false)"
        reader = f"read_json({_literal(self._path)}, sample_size = -1, hive_partitioning = false)"
        self._sql.execute(f"CREATE TEMP TABLE lines AS FROM {reader}")
        return "lines"

    def _stage(self, select: Mapping[int, str], numbers: Mapping[int, str]) -> None:
        columns = [f"c{i}" for i in range(len(self.names))]
        values = ", ".join(f"{sql} AS v{i}" for i, sql in select.items())
        filled = " OR ".join(f"{name} IS NOT NULL" for name in columns)

        def stage(source: str) -> None:
            self._sql.execute(
                f"CREATE TEMP TABLE staged AS SELECT {values} FROM {source} t({', '.join(columns)}) WHERE {filled}"
            )

        if self._path is None or (dialect := self._dialect) is None:
            return stage(self._typed)
        types = ", ".join(f"{name}: '{numbers.get(i, 'VARCHAR')}'" for i, name in enumerate(columns))

        def reader(path: Path, separator: str) -> str:
            return (
                f"read_csv({_literal(path)}, auto_detect = false, header = false, hive_partitioning = false, "
                f"skip = {dialect.skip}, delim = '{separator}', quote = '\"', escape = '\"', columns = {{{types}}}, "
                f"decimal_separator = '{dialect.decimal}', nullstr = [{', '.join(map(quoted, MISSING))}])"
            )

        with suppress(duckdb.Error):  # It takes no padding or comments. Any true fault comes up again below.
            if dialect.is_plain:
                return stage(reader(self._path, dialect.separator))
        with tempfile.TemporaryDirectory() as folder:
            _tidy(self._path, copy := Path(folder, "tidy.csv"), dialect)
            return stage(reader(copy, dialect.separator))

    def _explained(self, error: duckdb.Error) -> TuteeError:
        message = str(error)
        place = f"line {found[1]}: " if (found := re.search(r"(?:on Line:|in line) (\d+)", message)) else ""
        if found := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
            amount = "more" if int(found[2]) > int(found[1]) else "fewer"
            return TuteeError(f"{place}it has {amount} values than the {found[1]} of the others")
        if found := re.search(r'converting column "c(\d+)"\. Could not convert string "(.{0,60})" to', message):
            return TuteeError(f"{place}{found[2]!r} in column {self.title(int(found[1]))} is not a number")
        if found := re.search(rf"{_UNREADABLE}(\d+) (.*)", message):
            return TuteeError(
                f"{self._line_of(found[2])}{found[2][:60]!r} is not like the rest of column {self.title(int(found[1]))}"
            )
        if "utf-8" in message:
            return TuteeError(f"{place}it is not text in UTF-8, so save it as that")
        cause = "a quote is not closed" if "unterminated quote" in message else message.splitlines()[0][:200]
        return TuteeError(f"{place}it cannot be read as a table: {cause}")

    def _line_of(self, value: str) -> str:
        if self._path is None or self._path.suffix.lower() in PARQUET:
            return ""
        with self._path.open(encoding="utf-8-sig") as file:
            lines = (
                n
                for n, line in enumerate(file, 1)
                if value in line and n > (self._dialect.skip if self._dialect else 0)
            )
            return next((f"line {number}: " for number in lines), "")


def _literal(path: Path) -> str:
    return quoted(glob.escape(str(path.absolute())))


def _tidy(source: Path, copy: Path, dialect: Dialect) -> None:
    """The same lines under the same numbers, less titles, comments and the spaces around values."""
    separator = dialect.separator
    with source.open(encoding="utf-8-sig") as lines, copy.open("w", encoding="utf-8", newline="\n") as out:
        for number, line in enumerate(lines):
            cells = line.split() if separator == SPACES else [cell.strip() for cell in line.split(separator)]
            is_data = number >= dialect.skip and any(cells) and not line.startswith("#")
            out.write(separator.join(cells).replace("−", "-") + "\n" if is_data else "\n")


def _scannable(frame: Any) -> object:
    if hasattr(frame, "reset_index"):  # Pandas. Its index can be the time.
        return frame.reset_index(drop=frame.index.dtype.kind in "iu" and frame.index.name is None)

    class Stream:
        """Shows only Arrow's protocol. DuckDB would want PyArrow for a frame that it knew as Polars."""

        __arrow_c_stream__ = frame.__arrow_c_stream__

    return Stream()
