"""The DuckDB connection that reads tables, and how SQL for it is spelled."""

import glob
from functools import cache
from pathlib import Path

import duckdb

UNREADABLE = "unreadable value: "


@cache
def database() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    connection.execute("SET GLOBAL TimeZone = 'UTC'")
    return connection


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    return quoted(glob.escape(str(path.absolute())))


def checked(column: int, attempt: str) -> str:
    """SQL for `attempt`, which gives NULL for a bad value. That becomes an error, and not a missing value."""
    text = f"trim(c{column}::VARCHAR)"
    return f"coalesce({attempt}, CASE WHEN {text} != '' THEN error('{UNREADABLE}{column} ' || {text}) END)"
