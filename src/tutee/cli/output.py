"""Results on stdout, progress on stderr."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from tutee.progress import Progress, silent


def show(result: object, text: str, as_json: bool) -> None:
    print(json.dumps(result) if as_json else text)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def write_csv(rows: Iterable[Sequence[object]]) -> None:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell for cell in row]
        for row in rows
    )


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each running task, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    import rich.console
    import rich.progress

    name = rich.progress.TextColumn("{task.description}", markup=False)
    columns = name, *rich.progress.Progress.get_default_columns()[1:]
    with rich.progress.Progress(*columns, console=rich.console.Console(stderr=True), transient=True) as bars:
        running: dict[str, rich.progress.TaskID] = {}

        def update(task: str, done: int, total: int) -> None:
            if task not in running:
                running[task] = bars.add_task(task, total=total)
            bars.update(running[task], completed=done)
            if done == total:
                bars.remove_task(running.pop(task))

        yield update
