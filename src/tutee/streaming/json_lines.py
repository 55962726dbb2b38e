"""JSON Lines as a feed: from a file, one that is followed, or stdin."""

import hashlib
import heapq
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from tutee.errors import TuteeError
from tutee.files import explained
from tutee.reading.watching import new_lines, whole_lines
from tutee.streaming.feed import Feed
from tutee.streaming.moments import Moment, parsed
from tutee.streaming.witness import LATENESS

STDIN = "-"
_MOST_SORTED = 100_000
_LINES_OF_A_RECORDING = 16


def is_json(source: str | Path) -> bool:
    return source == STDIN or Path(source).suffix.lower() in (".jsonl", ".ndjson", ".json")


def json_feed(source: str, names: Sequence[str], owners: Sequence[str], follow: bool) -> Feed:
    """JSON Lines with any of the sensors in `names`, and true labels for the `owners`."""
    if source == STDIN:
        if sys.stdin.isatty():
            raise TuteeError("there is nothing to learn from: give --data, or pipe JSON Lines to stdin")
        return Feed(read_json(source, owners), names, live=True)
    return Feed(_followed(Path(source), owners) if follow else read_json(source, owners), names, live=follow)


def timed_feed(source: str, names: Sequence[str], owners: Sequence[str], sort: bool) -> Feed:
    """A file that is played beside others by time."""
    moments = _of_one_recording(read_json(source, owners), source)
    return Feed(_in_order_of_time(moments) if sort else moments, names)


def read_json(source: str, owners: Sequence[str]) -> Iterator[Moment]:
    # Python cannot end while a thread waits on sys.stdin itself.
    target, name = (sys.stdin.fileno(), "stdin") if source == STDIN else (source, source)
    with explained(f"read {name}"), open(target, "rb", closefd=source != STDIN) as file:
        for row, line in enumerate(whole_lines(file, name)):
            yield parsed(row, line, owners)


def _followed(path: Path, owners: Sequence[str]) -> Iterator[Moment | None]:
    row, origin = 0, ""
    for lines in new_lines(path):
        row, origin = (0, "") if lines is None else (row, origin)
        for line in lines or ():
            moment, origin = parsed(row, line, owners), origin or hashlib.sha256(line).hexdigest()
            moment.place, row = (origin, (row,)), row + 1
            yield moment
        yield None


def _of_one_recording(moments: Iterator[Moment], source: str) -> Iterator[Moment]:
    """A few lines may come late. Many in a row that run through earlier times again are of another recording."""
    first, last, previous, run = math.inf, -math.inf, -math.inf, 0
    earlier = first, last
    for moment in moments:
        if (time := moment.time) is not None:
            if time < previous - LATENESS:
                earlier = first, last - LATENESS
            run = run + 1 if previous <= time and earlier[0] <= time < earlier[1] else 0
            if run == _LINES_OF_A_RECORDING:
                raise TuteeError(f"the times of {source} go back, as if in several recordings: give one, in order")
            # It takes two lines to move the end, since one time may be wild.
            first, last, previous = min(first, time), max(last, min(time, previous)), time
        yield moment


def _in_order_of_time(moments: Iterator[Moment]) -> Iterator[Moment]:
    """As far as bounded memory can sort them."""
    heap: list[tuple[float, int, Moment]] = []
    for row, moment in enumerate(moments):
        heapq.heappush(heap, (moment.time or 0, row, moment))
        if len(heap) > _MOST_SORTED or (moment.time is None and len(heap) == 1):
            yield heapq.heappop(heap)[2]
    yield from (moment for *_, moment in sorted(heap))
