"""One teacher as a pairing sees it: what it has said about a time or an id, and why it has said nothing."""

import logging
import math
import time as clock
from collections.abc import Iterable
from typing import Any

import numpy as np

from tutee.arrays import Array
from tutee.errors import located
from tutee.stats.classes import positions
from tutee.streaming import advice
from tutee.streaming.clocks import Skew
from tutee.streaming.labeller import Labeller
from tutee.streaming.rules import Sighting
from tutee.streaming.tracks import INSTANT, IdTrack, TimeTrack

LATENESS = 5.0
"""Seconds of a teacher's own time for which a missing message is waited for."""

Word = dict[str, Array]
"""Probabilities for those of the rules' readings of a teacher that it can answer."""


class Witness:
    """Its clock is `offset` seconds ahead. The times that it is given are by the student's clock."""

    def __init__(self, name: str, labeller: Labeller, offset: float, patience: float) -> None:
        self.name, self.offset, self._teacher, self._patience = name, offset, labeller.teachers[name], patience
        self.readings = {key: labeller.sightings.get(key) for key in labeller.readings_of[name]}
        self.times, self.ids, self.skew = TimeTrack(), IdTrack(), Skew()
        self._due = clock.monotonic() + patience
        self.reason: str | None = None
        """Why it last had nothing to say."""
        self._is_reported = False

    @property
    def is_overdue(self) -> bool:
        return clock.monotonic() > self._due

    def expect(self) -> None:
        self._due = clock.monotonic() + self._patience

    def dismiss(self) -> None:
        self._due = -math.inf

    def probabilities(self, output: Any) -> list[float]:
        with located(self.name):
            listed: list[float] = self._teacher.probabilities(output).tolist()
        return listed

    def check_clock(self, stamp: float, arrived: float, slack: float) -> None:
        self.skew.note(stamp, arrived, slack)
        if self.skew.is_certain:
            self.times.forget()
            self.explain(advice.on_clock(self.name, self.skew.lead + self.offset), aloud=True)

    def explain(self, reason: str, aloud: bool) -> None:
        self.reason = reason
        if aloud and not self._is_reported:
            self._is_reported = True
            logging.getLogger("tutee").warning(reason)

    def on_id(self, name: str, later: Iterable[str], forced: bool) -> Word | None:
        """None while more may come. A word on any of the `later` ids shows that this one was lost."""
        if found := self.ids.readings.get(name):
            return {self.name: np.array(found)}
        return {} if forced or any(other in self.ids.readings for other in later) else None

    def on_time(self, start: float, end: float, forced: bool) -> Word | None:
        """None while more may come."""
        if self.skew.is_doubted:
            return {} if forced or self.skew.is_certain else None
        word = {}
        for key, sighting in self.readings.items():
            first, last = (start + sighting.earliest, end + sighting.latest) if sighting else (start, end)
            is_over = forced or self.times.reached > last + LATENESS
            if not is_over and (self.times.span is None or self.times.span[1] < last - INSTANT):
                return None
            probabilities, covered = self.times.during(first, last, reach=sighting is not None)
            if not (covered or is_over):
                return None
            if probabilities is not None and sighting:
                probabilities = self._sighted(sighting, probabilities, covered)
            if probabilities is not None:
                word[key] = probabilities
        return word

    def _sighted(self, sighting: Sighting, highest: Array, covered: bool) -> Array | None:
        """Unseen and seen. Unseen counts only if the teacher watched all the time."""
        seen = float(highest[positions([sighting.name], self._teacher.classes)[0]])
        return np.array([1 - seen, seen]) if covered or seen > 0.5 else None
