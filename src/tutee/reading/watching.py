"""Noticing new files in a folder, and new lines in a file. Each look gives what is new, which may be nothing."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from tutee.errors import TuteeError
from tutee.files import explained
from tutee.reading.folders import is_aside, kind_of
from tutee.units import format_bytes

_PAUSE_SECONDS = 0.05
_SETTLING_SECONDS = 0.3
_BYTES_A_LOOK = 1 << 20
_LONGEST_LINE = 64_000_000


class Arrival(NamedTuple):
    came: float
    """When it was last written, moved or copied here."""
    path: Path
    written: float


def new_files(folder: Path, unreadable: set[Arrival]) -> Iterator[list[Arrival]]:
    """In the order that they came. A file counts once it has stopped changing, and an `unreadable` one again then."""
    given: set[str] = set()
    changing: dict[str, tuple[tuple[float, int], float]] = {}
    while True:
        start, settled, before, changing = time.monotonic(), [], changing, {}
        with explained(f"watch {folder}"):
            names = set(os.listdir(folder))  # noqa: PTH208  # Paths for every file at every look would be slow.
        given &= names
        for arrival in list(unreadable):
            with suppress(FileNotFoundError):
                if arrival.path.stat().st_ctime == arrival.came:
                    continue
            unreadable.remove(arrival)
            given.discard(arrival.path.name)
        for name in names - given:
            if is_aside(path := folder / name) or not kind_of(path):
                given.add(name)
                continue
            try:
                look = (found := path.stat()).st_ctime, found.st_size
            except FileNotFoundError:
                continue
            changing[name] = before[name] if name in before and before[name][0] == look else (look, start)
            if start - changing[name][1] >= _SETTLING_SECONDS and found.st_size:
                settled.append(Arrival(found.st_ctime, path, found.st_mtime))
        given |= {arrival.path.name for arrival in settled}
        pause = max(_PAUSE_SECONDS, 5 * (time.monotonic() - start))
        yield sorted(settled)
        time.sleep(pause)


def new_lines(path: Path) -> Iterator[list[bytes] | None]:
    """Whole lines. None says that the file was replaced or cut short, and is read from its start again."""
    while True:
        with explained(f"read {path}"), path.open("rb") as file:
            rest = b""
            while (block := file.read(_BYTES_A_LOOK)) or _is_current(path, file.fileno(), file.tell()):
                *lines, rest = (rest + block).split(b"\n")
                _require_short(rest, path)
                yield [line + b"\n" for line in lines if line.strip()]
                if len(block) < _BYTES_A_LOOK:
                    time.sleep(_PAUSE_SECONDS)
        yield None


def whole_lines(file: IO[bytes], name: object) -> Iterator[bytes]:
    """Each as soon as it is there, until the file or pipe ends."""
    while line := file.readline(_LONGEST_LINE + 1):
        _require_short(line, name)
        if line.strip():
            yield line


def _require_short(line: bytes, name: object) -> None:
    if len(line) > _LONGEST_LINE:
        raise TuteeError(f"{name} has a line of more than {format_bytes(_LONGEST_LINE)}: write one record a line")


def _is_current(path: Path, descriptor: int, position: int) -> bool:
    try:
        return os.path.samestat(found := path.stat(), os.fstat(descriptor)) and found.st_size >= position
    except FileNotFoundError:  # It was rotated, and the new one is yet to come.
        return True
