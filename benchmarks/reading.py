"""Time `tutee.read` on a large CSV file, beside DuckDB alone and pandas."""

import argparse
import tempfile
import time
from pathlib import Path

import duckdb
import pandas as pd

import tutee

_BYTES_A_ROW = 99


def write_log(path, rows):
    channels = ", ".join(f"round(random() * 20 - 10, 5) AS channel_{i}" for i in range(9))
    label = "['sit', 'walk', 'run'][1 + i // 3000 % 3]"
    duckdb.sql(
        f"COPY (SELECT 1.7e9 + i / 50 AS time, {channels}, {label} AS label FROM range({rows}) t(i)) TO '{path}'"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    readers = {
        "tutee.read, into windows": tutee.read,
        "DuckDB, into NumPy": lambda path: duckdb.sql(f"FROM read_csv('{path}')").fetchnumpy(),
        "DuckDB, into a table": lambda path: duckdb.connect().execute(f"CREATE TABLE t AS FROM read_csv('{path}')"),
        "pandas": pd.read_csv,
    }
    for megabytes in parser.parse_args().megabytes:
        with tempfile.TemporaryDirectory() as folder:
            write_log(path := Path(folder, "log.csv"), megabytes * 10**6 // _BYTES_A_ROW)
            print(f"\n| {path.stat().st_size / 1e6:.0f} MB | Seconds |\n|---|---|")
            for name, read in readers.items():
                seconds = []
                for _ in range(2):
                    start = time.perf_counter()
                    read(path)
                    seconds.append(time.perf_counter() - start)
                print(f"| {name} | {min(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    main()
