"""Finding what the teachers said about a sample, when their word comes apart from it."""

import math
import time as clock
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from itertools import islice
from numbers import Real
from typing import Any, Literal, TypeAlias

from tutee.arrays import Array
from tutee.errors import TuteeError, listing
from tutee.streaming import advice
from tutee.streaming.labeller import Evidence, Labeller
from tutee.streaming.neighbours import allowing_for_neighbours
from tutee.streaming.witness import LATENESS, Witness, Word
from tutee.units import EPOCH

IDS_OF_LATENESS = 32
MOST_WAITING = 10_000
_PROCESSING = 2.0
"""Seconds that a live sensor may take to speak of a moment."""
_SAME_CLOCK = 86_400
"""Times that are further from their sending count from something else, such as a recording's start."""
_KEPT_SECONDS = 60
_FEWEST_TO_REPORT = 10
_FORGOTTEN = -math.inf
"""The time of a sample from before the times started again."""

_Waiting: TypeAlias = tuple[Any, float, float, str]
"""A sample with its start, end and id."""


class Pairing:
    """Takes samples and teachers' outputs in any order, and gives the samples back in theirs, with evidence.

    >>> from tutee import Teacher
    >>> rules = "worker.removes within 2s..5s => part.bad; otherwise => part.good"
    >>> pairing = Pairing(Labeller(rules, worker=Teacher(["idle", "removes"])))
    >>> pairing.show("a part", time=1)
    >>> for second in range(8):
    ...     pairing.hear("worker", "removes" if second == 4 else "idle", time=second)
    >>> [(sample, evidence["part"].verdict) for sample, evidence in pairing.ready()]
    [('a part', 'bad')]

    `offsets` gives the seconds by which each teacher's clock is ahead. A teacher that is silent for `patience` seconds
    is not waited for.
    """

    STATE = ("by", "_waiting", "_previous", "_shown", "_given", "_rates", "unheard", "_times", "_ids")

    def __init__(
        self,
        labeller: Labeller,
        by: Literal["time", "id"] = "time",
        *,
        offsets: Mapping[str, float] | None = None,
        patience: float = 60,
        most_waiting: int = MOST_WAITING,
    ) -> None:
        if by not in ("time", "id") or (by == "id" and labeller.sightings):
            raise TuteeError("pairing is by time or by id, and rules with `within` need it by time")
        self._labeller, self.by, self._most = labeller, by, most_waiting
        self.offsets = {name.casefold(): offset for name, offset in (offsets or {}).items()}
        self._witnesses = {n: Witness(n, labeller, self.offsets.get(n, 0), patience) for n in labeller.needs}
        self._times = {name: witness.times for name, witness in self._witnesses.items()}
        self._ids = {name: witness.ids for name, witness in self._witnesses.items()}
        self._waiting: deque[_Waiting] = deque()
        self._previous = self._shown = -math.inf
        self._given, self._is_live = 0, False
        self._rates: dict[str, list[float]] = {}
        self._earliest = min([0, *(sighting.earliest for sighting in labeller.sightings.values())])
        self.unheard = Counter[str]()
        """For each teacher, the samples that it could say nothing about."""

    @property
    def notes(self) -> dict[str, str]:
        """For each teacher whose clock is off, or that said nothing about a quarter of the samples, why."""
        return {
            name: witness.reason
            for name, witness in self._witnesses.items()
            if witness.reason and (witness.skew.is_certain or 4 * self.unheard[name] >= max(1, self._given))
        }

    def __len__(self) -> int:
        return len(self._waiting)

    def show(self, sample: Any, *, time: float | None = None, end: float | None = None, id: object = None) -> None:
        """`sample` is anything that `ready` should give back. `end` is for one that lasts, such as a window."""
        start, end = self._span(time, end, id)
        if self._shown - LATENESS > start and self._shown < EPOCH:
            self.forget()
        self._shown = start
        self._is_live |= abs(end - clock.time()) < _PROCESSING
        self._waiting.append((sample, start, end, _spelled(id)))

    def hear(
        self,
        teacher: str,
        output: Any,
        *,
        time: float | None = None,
        end: float | None = None,
        id: object = None,
        seq: int | None = None,
        sent: float | None = None,
        arrived: float | None = None,
    ) -> None:
        """`seq` numbers a teacher's outputs, which shows losses. `sent` and `arrived` are by its clock and by ours."""
        witness, (start, end) = self._witness(teacher), self._span(time, end, id)
        start, end = start - witness.offset, end - witness.offset
        witness.expect()
        if self.by == "id":
            if _spelled(id) not in witness.ids.readings:
                witness.ids.add(_spelled(id), witness.probabilities(output))
        elif not witness.times.has(start):
            witness.times.add((start, end, seq if isinstance(seq, int) else None, witness.probabilities(output)))
            if isinstance(sent, float | int) and abs(sent - witness.offset - end) < _SAME_CLOCK:
                witness.check_clock(sent - witness.offset, arrived or clock.time(), 0)
            elif sent is None and arrived and self._is_live:  # The samples are on our clock, so it should be too.
                witness.check_clock(end, arrived, _PROCESSING)

    def dismiss(self, teacher: str) -> None:
        """Wait no more for a teacher, until it speaks again."""
        self._witness(teacher).dismiss()

    def forget(self) -> None:
        """Times count from a new start. What the teachers have said goes, and waiting samples get no evidence."""
        self._waiting = deque((sample, _FORGOTTEN, _FORGOTTEN, name) for sample, _, _, name in self._waiting)
        for track in self._times.values():
            track.forget()

    def ready(self, final: bool = False) -> Iterator[tuple[Any, dict[str, Evidence]]]:
        """The samples whose evidence is in, or is past waiting for. `final` waits for nothing."""
        while self._waiting:
            head, forced = self._waiting[0], final or len(self._waiting) > self._most
            words = {}
            for witness in self._witnesses.values():
                if (word := self._word(witness, head, forced or witness.is_overdue)) is None:
                    return
                words[witness] = word
            self._waiting.popleft()
            self._given += 1
            probabilities: dict[str, Array] = {}
            for witness, word in words.items():
                if len(word) < len(witness.readings):
                    self._missed(witness, head)
                probabilities |= {key: self._doubted(key, head, p) for key, p in word.items()}
                # One sample with a wild time must not make the others' readings be forgotten.
                if abs(head[1] - self._previous) < 100 * _KEPT_SECONDS:
                    witness.times.forget(head[1] + self._earliest - _KEPT_SECONDS)
            self._previous = head[1]
            yield head[0], self._labeller.weigh(probabilities)

    def _witness(self, teacher: str) -> Witness:
        if (witness := self._witnesses.get(teacher.casefold())) is None:
            raise TuteeError(f"the rules use the teachers {listing(self._witnesses)}, and not {teacher}")
        return witness

    def _span(self, time: Any, end: Any, name: object) -> tuple[float, float]:
        if self.by == "id":
            if name is None:
                raise TuteeError("it has no id to be paired by")
            return 0, 0
        end = time if end is None else end
        if not (isinstance(time, Real) and isinstance(end, Real) and -1e18 < float(time) <= float(end) < 1e18):
            raise TuteeError("it has no time in seconds to be paired by: give one, or pair by id")
        return float(time), float(end)

    def _word(self, witness: Witness, sample: _Waiting, forced: bool) -> Word | None:
        _, start, end, name = sample
        if self.by == "id":
            later = islice(self._waiting, IDS_OF_LATENESS, IDS_OF_LATENESS + 4)
            return witness.on_id(name, (other[3] for other in later), forced)
        return {} if start == _FORGOTTEN else witness.on_time(start, end, forced)

    def _doubted(self, key: str, sample: _Waiting, probabilities: Array) -> Array:
        if (sighting := self._labeller.sightings.get(key)) is None:
            return probabilities
        _, start, end, _ = sample
        others = [self._previous, *(waiting[1] for waiting in islice(self._waiting, 1))]
        gap, width = min(abs(other - start) for other in others), sighting.latest - sighting.earliest + end - start
        return allowing_for_neighbours(probabilities, self._rates.setdefault(key, [0.0, 1.0]), gap, width)

    def _missed(self, witness: Witness, sample: _Waiting) -> None:
        self.unheard[witness.name] += 1
        if witness.skew.is_doubted or sample[1] == _FORGOTTEN:
            return
        if self.by == "id":
            why = advice.on_ids(witness.name, witness.ids, sample[3])
        else:
            why = advice.on_times(witness.name, witness.times, sample[1], witness.offset)
        witness.explain(why, aloud=self.unheard[witness.name] >= max(_FEWEST_TO_REPORT, self._given / 2))


def _spelled(name: object) -> str:
    """One side may write 7 and the other 7.0 or "7"."""
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)
