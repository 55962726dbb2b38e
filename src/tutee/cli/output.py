"""Results on stdout, progress on stderr."""

import csv
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from tutee.progress import Progress, silent
from tutee.tables import inert

_REDRAW_SECONDS = 0.25


def show(result: object, text: str, as_json: bool) -> None:
    print(json.dumps(result) if as_json else text, flush=True)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def write_csv(rows: Iterable[Sequence[object]], file: TextIO | None = None) -> None:
    csv.writer(file or sys.stdout, lineterminator="\n").writerows(map(inert, row) for row in rows)


@contextmanager
def live_text(text: Callable[[], str]) -> Iterator[Callable[[], None]]:
    """Gives a function to call often. It redraws the text a few times a second, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    import rich.console
    import rich.live
    import rich.text

    console, due = rich.console.Console(stderr=True), 0.0
    with rich.live.Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as live:

        def refresh() -> None:
            nonlocal due
            if time.monotonic() >= due:
                live.update(rich.text.Text(text()), refresh=True)
                due = time.monotonic() + _REDRAW_SECONDS

        yield refresh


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
