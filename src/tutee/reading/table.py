"""A table in any format, behind one DuckDB query. Its columns are c0, c1 and so on."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import duckdb
import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.reading.delimited import MISSING, queried
from tutee.reading.dialect import HEAD_ROWS, Dialect, sniff
from tutee.reading.sql import UNREADABLE, checked, database, file_literal

_PARQUET, _JSON = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")


class Coded(NamedTuple):
    """A column of text, without an object for each row."""

    codes: Array
    names: list[str]

    @classmethod
    def of(cls, cells: Array) -> Self:
        """Labels come in long runs, so only the first cell of each is looked up."""
        firsts = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1]][: len(cells)])
        index: dict[str, int] = {}
        codes = np.array([index.setdefault(cell.strip(), len(index)) for cell in cells[firsts].tolist()], int)
        return cls(np.repeat(codes, np.diff(firsts, append=len(cells))), list(index))

    @property
    def cells(self) -> list[str]:
        return [self.names[code] for code in self.codes.tolist()]


class Table:
    names: list[str]
    """Empty for a column without one."""
    head: list[list[str]]
    """Each column's first values, without the empty ones."""

    def __init__(self, source: object, needs_header: bool = False) -> None:
        """`source` is a file, or a pandas or Polars frame."""
        self._sql, self._path = database().cursor(), source if isinstance(source, Path) else None
        self._dialect: Dialect | None = None
        rows: list[Any]
        if self._path and self._path.suffix.lower() not in _PARQUET + _JSON:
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
        select = {i: f"coalesce({sql}, 'NaN')" for i, sql in {**select, **made}.items()}
        select |= {i: f"coalesce(c{i}::VARCHAR, '')" for i in texts}
        every = [f"c{i}" for i in range(len(self.names))]
        values = ", ".join(f"{sql} AS v{i}" for i, sql in select.items())
        filled = " OR ".join(f"{name} IS NOT NULL" for name in every)

        def fetch(source: str) -> dict[str, Any]:
            return self._sql.sql(f"SELECT {values} FROM {source} t({', '.join(every)}) WHERE {filled}").fetchnumpy()

        try:
            if self._path and self._dialect:
                types = [numbers.get(i, "VARCHAR") for i in range(len(every))]
                found = queried(self._path, self._dialect, types, fetch)
            else:
                found = fetch(self._typed)
        except duckdb.Error as error:
            raise self._explained(error) from error
        return {i: Coded.of(found[f"v{i}"]) if i in texts else found[f"v{i}"] for i in select}

    def _open(self, source: Any) -> str:
        if self._path is None:
            self._sql.register("frame", _scannable(source))
            return "frame"
        if self._path.suffix.lower() in _PARQUET:
            return f"read_parquet({file_literal(self._path)}, hive_partitioning = false)"
        reader = f"read_json({file_literal(self._path)}, sample_size = -1, hive_partitioning = false)"
        self._sql.execute(f"CREATE TEMP TABLE lines AS FROM {reader}")
        return "lines"

    def _explained(self, error: duckdb.Error) -> TuteeError:
        message = str(error)
        place = f"line {found[1]}: " if (found := re.search(r"(?:on Line:|in line) (\d+)", message)) else ""
        if found := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
            amount = "more" if int(found[2]) > int(found[1]) else "fewer"
            return TuteeError(f"{place}it has {amount} values than the {found[1]} of the others")
        if found := re.search(r'converting column "c(\d+)"\. Could not convert string "(.{0,60})" to', message):
            return TuteeError(f"{place}{found[2]!r} in column {self.title(int(found[1]))} is not a number")
        if found := re.search(rf"{UNREADABLE}(\d+) (.*)", message):
            return TuteeError(
                f"{self._line_of(found[2])}{found[2][:60]!r} is not like the rest of column {self.title(int(found[1]))}"
            )
        if "utf-8" in message:
            return TuteeError(f"{place}it is not text in UTF-8, so save it as that")
        cause = "a quote is not closed" if "unterminated quote" in message else message.splitlines()[0][:200]
        return TuteeError(f"{place}it cannot be read as a table: {cause}")

    def _line_of(self, value: str) -> str:
        if self._path is None or self._path.suffix.lower() in _PARQUET:
            return ""
        with self._path.open(encoding="utf-8-sig") as file:
            lines = (
                n
                for n, line in enumerate(file, 1)
                if value in line and n > (self._dialect.skip if self._dialect else 0)
            )
            return next((f"line {number}: " for number in lines), "")


def _scannable(frame: Any) -> object:
    if hasattr(frame, "reset_index"):  # Pandas. Its index can be the time.
        return frame.reset_index(drop=frame.index.dtype.kind in "iu" and frame.index.name is None)

    class Stream:
        """Shows only Arrow's protocol. DuckDB would want PyArrow for a frame that it knew as Polars."""

        __arrow_c_stream__ = frame.__arrow_c_stream__

    return Stream()
