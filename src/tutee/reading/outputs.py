"""A table of what a teacher said, where that is class names or goes by id."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from tutee.errors import TuteeError, listing, located
from tutee.files import explained
from tutee.reading import logs, roles
from tutee.reading.request import Request
from tutee.reading.table import Table
from tutee.samples.places import Places
from tutee.samples.samples import RawSamples
from tutee.stats.classes import ABSENT, missing, positions


class Outputs(RawSamples):
    ids: list[str] | None = None


def read_outputs(path: Path, request: Request, classes: Sequence[str]) -> Outputs | None:
    """None for any other table, which is read as a log."""
    own = roles.words(request.sensor or "")
    if (table := _table_with(path, own)) is None:
        return None
    names = [roles.words(name) for name in table.names]
    column = names.index(own)
    is_text, has_ids = roles.numbers(table.head[column]) is None, "id" in names
    if not (is_text or has_ids):
        return None
    with located(path):
        cast = roles.assign(table, request, [table.names[column]])
        texts = [
            i
            for i in (column if is_text else None, cast.label, names.index("id") if has_ids else None)
            if i is not None
        ]
        columns, times, clock = logs.with_times(table, cast, request, {} if is_text else {column: "FLOAT"}, {}, texts)
        cells = {i: columns[i].cells for i in texts}
        values = columns[column]
        if is_text:
            if unknown := missing(filter(None, values.names), classes):
                raise TuteeError(f"{listing(unknown, 3)} is not among the classes {listing(classes)}")
            at = positions(cells[column], classes)
            values = np.where(at[:, None] == ABSENT, np.nan, np.eye(len(classes))[at])
    outputs = Outputs(values, None if cast.label is None else cells[cast.label])
    outputs.ids = cells[names.index("id")] if has_ids else None
    if times is not None:
        outputs.places = Places((path.name,), (clock,), np.zeros(len(times), int), np.c_[times, times])
    return outputs


def _table_with(path: Path, column: str) -> Table | None:
    """Where a table's header is can be told by the numbers below it, unless it has none."""
    for needs_header in (False, True):
        with suppress(TuteeError), explained(f"read {path}"):
            if column in map(roles.words, (table := Table(path, needs_header)).names):
                return table
    return None
