"""What one teacher has said lately, by time or by id."""

import math
from bisect import bisect_left
from collections import deque
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from tutee.arrays import Array

MOST_READINGS = 200_000
_NEIGHBOURS = 16
_WIDEST_GAP, _WIDEST_NUMBERED_GAP = 1.5, 3
"""In periods. A wider one may hide a lost reading or, where readings are numbered, a sensor that stalled."""
_LONGEST_HOLD = 0.5
"""Seconds for which one reading can stand for a moment beside it."""
INSTANT = 1e-5

Reading: TypeAlias = tuple[float, float, int | None, list[float]]
"""Start, end, sequence number and probabilities."""


class TimeTrack:
    STATE = ("_readings", "_latest")

    def __init__(self) -> None:
        self._readings: list[Reading] = []
        self._latest: deque[float] = deque()

    @property
    def reached(self) -> float:
        """How far the teacher's time has surely come. One wild time does not move it."""
        return min(self._latest, default=-math.inf)

    @property
    def span(self) -> tuple[float, float] | None:
        return (self._readings[0][0], self._readings[-1][1]) if self._readings else None

    def has(self, start: float) -> bool:
        return (at := self._find(start)) < len(self._readings) and self._readings[at][0] == start

    def add(self, reading: Reading) -> None:
        if len(self._readings) >= MOST_READINGS:
            del self._readings[: MOST_READINGS // 10]
        self._readings.insert(self._find(reading[0]), reading)
        self._latest.append(reading[0])
        if len(self._latest) > 3:
            self._latest.popleft()

    def forget(self, before: float = math.inf) -> None:
        if before == math.inf:
            self._readings, self._latest = [], deque()
        elif (stale := self._find(before) - _NEIGHBOURS) > max(_NEIGHBOURS, len(self._readings) // 8):
            del self._readings[:stale]

    def during(self, start: float, end: float, reach: bool) -> tuple[Array | None, bool]:
        """The teacher's probabilities for that time, and whether it is known to have been running all through it.

        With `reach` they are each class's highest, and otherwise the mean.
        """
        first, last = self._find(start - INSTANT), self._find(end + INSTANT)
        around = self._readings[max(0, first - _NEIGHBOURS) : last + _NEIGHBOURS]
        steps = sorted(b[0] - a[0] for a, b in pairwise(around))
        period = steps[len(steps) // 4] if steps else 0
        before = first < len(self._readings) and self._readings[first][0] <= start + INSTANT
        chain = self._readings[max(0, first - (not before)) : last]
        if chain and chain[-1][1] < end - INSTANT:
            chain += self._readings[last : last + 1]
        covered = bool(chain) and chain[0][0] <= start + INSTANT and chain[-1][1] >= end - INSTANT
        covered = covered and all(_follows(a, b, period) for a, b in pairwise(chain))
        hold = min(0.6 * period, _LONGEST_HOLD) if not reach or start == end else 0
        shares, opinions = [], []
        for begun, ended, _, probabilities in around:
            margin = hold + INSTANT if begun == ended else -INSTANT / 2
            if (share := min(ended + margin, end + INSTANT) - max(begun - margin, start - INSTANT)) > 0:
                shares.append(share)
                opinions.append(probabilities)
        if not opinions or (not reach and sum(shares) < (end - start) / 2):
            return None, covered
        return np.max(opinions, 0) if reach else np.dot(shares, opinions) / sum(shares), covered

    def _find(self, time: float) -> int:
        return bisect_left(self._readings, (time,))


def _follows(a: Reading, b: Reading, period: float) -> bool:
    if a[2] is None or b[2] is None:
        return b[0] - a[0] <= _WIDEST_GAP * period or b[0] <= a[1] + INSTANT
    return b[2] == a[2] + 1 and b[0] - a[1] <= _WIDEST_NUMBERED_GAP * period


class IdTrack:
    """The first word on each id counts."""

    STATE = ("readings",)

    def __init__(self) -> None:
        self.readings: dict[str, list[float]] = {}

    def add(self, name: str, probabilities: list[float]) -> None:
        if len(self.readings) >= MOST_READINGS:
            self.readings = dict(list(self.readings.items())[MOST_READINGS // 10 :])
        self.readings[name] = probabilities
