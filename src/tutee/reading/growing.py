"""Windows from a log that is still being written. New lines are read behind its first ones, as any table is."""

import hashlib
import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError, located
from tutee.reading import logs, watching
from tutee.reading.request import Request, count
from tutee.reading.takes import Cut, Take, cut, measured_rate, stretches
from tutee.samples.layout import RATE_TOLERANCE
from tutee.units import EPOCH

_HEAD_LINES = 30
"""Enough to show how the table is written."""
_SETBACK, _LEAP = 1, 10**7
_FILTER_STEPS = 12
"""How far resampling looks to each side."""


def windows(path: Path, request: Request) -> Iterator[tuple[str, Cut | str] | None]:
    """What is new, or why a line was passed over, with a digest of the file's first lines. None is nothing yet."""
    with tempfile.TemporaryDirectory() as folder:
        log = _Log(scratch := Path(folder, path.name), request, clock := _Onward())
        for lines in watching.new_lines(path):
            if lines is None:
                log = _Log(scratch, request, clock)
            with located(path):
                yield from ((log.origin, found) for found in log.extended(lines or []))
            yield None


class _Onward:
    """A logger that restarts counts from 0 again. Its times then leap ahead, clear of all earlier ones."""

    def __init__(self) -> None:
        self._last, self._restarts = -math.inf, 0

    def __call__(self, times: Array) -> Array:
        known = times[stated := np.isfinite(times)]
        restarts = self._restarts + np.cumsum((np.diff(known, prepend=self._last) < -_SETBACK) & (known < EPOCH))
        if len(known):
            self._last, self._restarts = known[-1], restarts[-1]
        onward = times.copy()
        onward[stated] += _LEAP * restarts
        return onward


class _Log:
    def __init__(self, scratch: Path, request: Request, clock: _Onward) -> None:
        self._scratch, self._request, self._clock, self.origin = scratch, request, clock, ""
        self._length = request.like.steps if request.like else 1
        self._step = count(request.step, request.wanted_rate, "step") if request.step and request.like else self._length
        self._head: list[bytes] = []
        self._head_rows: list[int] = []
        self._kept: Take | None = None
        self._rows, self._next, self._own_hz = 0, -math.inf, 1.0

    def extended(self, lines: list[bytes]) -> Iterator[Cut | str]:
        if not self._head_rows:
            if len(lines := self._head + lines) < _HEAD_LINES:
                self._head = lines
                return
            self._head, lines = lines[:_HEAD_LINES], lines[_HEAD_LINES:]
            takes, self.origin = self._read([]), hashlib.sha256(b"".join(self._head)).hexdigest()
            self._head_rows = [take.steps for take in takes]
            if not (rate_hz := measured_rate(takes[0]) or self._request.wanted_rate):
                raise TuteeError("it has no times to be paired by: give it a time column, or give --rate in Hz")
            self._own_hz = rate_hz
            for take in takes:
                yield from self._cut(take)
        yield from self._added(lines) if lines else ()

    def _added(self, lines: list[bytes]) -> Iterator[Cut | str]:
        try:
            takes = self._read(lines)
        except (TuteeError, UnicodeDecodeError):
            if len(lines) == 1:
                self._rows += 1
                yield f"a line is not like the others: {lines[0][:60].decode(errors='replace').strip()!r}"
            else:
                yield from self._added(lines[: len(lines) // 2])
                yield from self._added(lines[len(lines) // 2 :])
            return
        for i, take in enumerate(takes):
            yield from self._cut(take.rows(slice(sum(self._head_rows[i : i + 1]), None)))

    def _read(self, lines: list[bytes]) -> list[Take]:
        self._scratch.write_bytes(b"".join(self._head + lines))
        wanted = self._request.like.channels if self._request.like else None
        return list(logs.of_table(self._scratch, self._request, wanted))

    def _cut(self, take: Take) -> Iterator[Cut]:
        if not (rows := take.steps):
            return
        counted = (self._rows + np.arange(rows)) / self._own_hz
        take = replace(take, times=self._clock(counted if take.times is None else take.times))
        self._rows += rows
        if self._length == 1:
            yield from filter(None, [cut(take, 1, 1, None)])
            return
        rate_hz = self._request.wanted_rate or self._own_hz
        is_resampled = not math.isclose(rate_hz, self._own_hz, rel_tol=RATE_TOLERANCE)
        margin = is_resampled * _FILTER_STEPS / min(rate_hz, self._own_hz)
        assert take.times is not None
        if np.nanmax(take.times, initial=-math.inf) < self._next - self._length / rate_hz - self._step / rate_hz:
            self._kept, self._next = None, -math.inf  # Its clock was set back.
        take = _joined(self._kept, take) if self._kept else take
        assert take.times is not None
        latest = take.times[np.isfinite(take.times)][-1:].sum()
        for part in stretches(replace(take, rate_hz=self._own_hz), rate_hz, self._scratch.name):
            assert part.times is not None
            part = part.rows((part.times > self._next - 0.5 / rate_hz) & (part.times <= latest - margin + 1e-6))
            if len(part.columns[0]) and (found := cut(part, self._length, self._step, rate_hz)):
                assert found.times is not None
                self._next = found.times[-1, 0] + self._step / rate_hz
                yield found
        oldest = max(self._next, latest - 2 * margin - (self._length + 1) / rate_hz) - margin
        self._kept = take.rows(take.times > oldest - 0.5 / rate_hz)


def _joined(a: Take, b: Take) -> Take:
    """Labels are numbered afresh in each reading."""
    assert a.times is not None
    assert b.times is not None
    classes = tuple(dict.fromkeys([*a.classes, *b.classes]))
    labels = [np.array([*map(classes.index, t.classes)])[t.labels] for t in (a, b) if t.labels is not None]
    return replace(
        b,
        columns=[np.r_[old, new] for old, new in zip(a.columns, b.columns, strict=True)],
        times=np.r_[a.times, b.times],
        labels=np.concatenate(labels) if labels else None,
        classes=classes,
    )
