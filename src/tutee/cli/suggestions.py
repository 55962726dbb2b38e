"""The file that goes round: `--suggest` adds rows to it, the user fills them in, and `--labels` reads it."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from tutee.cli.output import write_csv
from tutee.errors import TuteeError
from tutee.files import write_atomically


def check(path: Path, labels: Path | None) -> None:
    if path.exists() and not (labels and labels.resolve() == path.resolve()):
        raise TuteeError(
            f"{path} may hold your labels: pass it as --labels to go on with it, or give another --to-label"
        )


def write(path: Path, places: Sequence[Mapping[str, object]], kept: Sequence[Mapping[str, object]]) -> str:
    """The labels that are `kept` come first, so that the one file always holds all of them."""
    if not places:
        return "Every sample has a label, so there is nothing to suggest"
    rows = [*kept, *places]
    header = [name for name in ("row", "file", "start", "end") if any(name in row for row in rows)]
    write_csv(
        [[*header, "label"], *([row.get(name, "") for name in [*header, "label"]] for row in rows)],
        text := io.StringIO(),
    )
    write_atomically(path, text.getvalue().encode())
    return f"Fill in the {len(places)} empty labels in {path}, and run this again with --labels {path}"
