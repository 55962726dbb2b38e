"""Moments from their feeds, through pairing where they come apart, to the students."""

import heapq
import math
from collections.abc import Generator, Iterable, Iterator, Sequence

from tutee.errors import TuteeError, listing
from tutee.streaming.classroom import Classroom, Verdict
from tutee.streaming.feed import Feed
from tutee.streaming.inbox import Arrival, Inbox
from tutee.streaming.moments import Moment, of_object
from tutee.streaming.pairing import IDS_OF_LATENESS, Pairing
from tutee.streaming.tracks import MOST_READINGS
from tutee.units import EPOCH

_AHEAD = 2 * IDS_OF_LATENESS
"""How many recorded samples may wait for a live teacher."""


class Flow:
    """Between any two of its steps, the feeds' positions, the pairing and the students agree, and can be saved."""

    def __init__(self, room: Classroom, feeds: Sequence[Feed], pairing: Pairing | None, true_labels: bool) -> None:
        self.room, self.feeds, self.pairing, self._true_labels = room, feeds, pairing, true_labels
        self._students = {name.casefold() for name in room.learners}
        self.is_fetching = False
        """While it is, nothing is half done, and it can be interrupted."""

    @property
    def unheard(self) -> dict[str, int]:
        """For each teacher, the samples that it said nothing about."""
        return dict(self.room.unheard if self.pairing is None else self.pairing.unheard)

    @property
    def notes(self) -> dict[str, str]:
        """For each teacher that often had nothing to say, why."""
        return {} if self.pairing is None else self.pairing.notes

    @property
    def has_live_student(self) -> bool:
        return self._any_student(feed for feed in self.feeds if feed.live)

    def steps(self) -> Generator[list[Verdict]]:
        with Inbox(feed for feed in self.feeds if feed.live and len(self.feeds) > 1) as inbox:
            arrivals = self._arrivals(inbox)
            while True:
                yield from self._released(final=False)
                try:
                    self.is_fetching = True
                    arrival = next(arrivals)
                except StopIteration:
                    break
                finally:
                    self.is_fetching = False
                yield [] if arrival is None else self._taken(*arrival)
        yield from self._released(final=True)

    def _released(self, final: bool) -> Iterator[list[Verdict]]:
        for sample, evidence in () if self.pairing is None else self.pairing.ready(final):
            yield self.room.teach(Moment(*sample), evidence)

    def _taken(self, feed: Feed, moment: Moment) -> list[Verdict]:
        is_other_data = feed.use(moment) and feed.sensors & self._students
        if is_other_data and self.pairing is not None and self.pairing.by == "time" and (moment.time or 0) < EPOCH:
            self.pairing.forget()  # Its times count from another start.
        if not self._true_labels:
            moment.labels = {}
        if self.pairing is None:
            return self.room.step(moment)
        students = [name for name in self.room.learners if name.casefold() in feed.sensors]
        try:
            if moment.fault:
                raise TuteeError(moment.fault)
            heard = self._heard(self.pairing, feed, moment)
            own = {name: moment.inputs.get(name) for name in self._students & feed.sensors}
            if all(sample is None for sample in own.values()):
                if not heard:
                    raise TuteeError(f"it has no key {listing(sorted(feed.sensors))}, only {listing(moment.inputs)}")
                return []
            name = moment.id if moment.is_named else None
            self.pairing.show((moment.id, own, moment.labels), time=moment.time, end=moment.end, id=name)
        except TuteeError as error:
            return self.room.skip(moment, students, str(error))
        return self.room.answer(moment) if feed.live else []

    def _heard(self, pairing: Pairing, feed: Feed, moment: Moment) -> bool:
        """Whether a teacher spoke in it. A message may repeat `earlier` ones, or say that its teacher is `done`."""
        teachers = [name for name in self.room.labeller.needs if name in feed.sensors and name in moment.inputs]
        earlier = moment.inputs.get("earlier")
        for one in [*(of_object(0, old, ()) for old in (earlier if isinstance(earlier, list) else ())), moment]:
            for name in teachers:
                if (output := one.inputs.get(name)) is not None:
                    own = one.id if one.is_named else None
                    clocks = {"sent": one.sent, "arrived": one.arrived}
                    pairing.hear(name, output, time=one.time, end=one.end, id=own, seq=one.seq, **clocks)
        for name in teachers if moment.inputs.get("done") is True else ():
            pairing.dismiss(name)
        return bool(teachers)

    def _arrivals(self, inbox: Inbox) -> Iterator[Arrival | None]:
        if len(self.feeds) == 1:
            return (None if moment is None else (self.feeds[0], moment) for moment in self.feeds[0])
        recorded = [self._keyed(feed) for feed in self.feeds if not feed.live]
        merged = (arrival for _, arrival in heapq.merge(*recorded, key=lambda pair: pair[0]))
        return self._beside_live(merged, inbox) if inbox.running else merged

    def _keyed(self, feed: Feed) -> Iterator[tuple[float, Arrival]]:
        """Recorded feeds are played side by side. By id, teachers get a long lead, since their order may differ."""
        assert self.pairing is not None
        lead = 0 if feed.sensors & self._students else MOST_READINGS // 2
        offset = max(self.pairing.offsets.get(name, 0) for name in feed.sensors)
        for row, moment in enumerate(filter(None, feed)):
            time = -math.inf if moment.time is None else moment.time - offset
            yield row - lead if self.pairing.by == "id" else time, (feed, moment)

    def _beside_live(self, recorded: Iterator[Arrival], inbox: Inbox) -> Iterator[Arrival | None]:
        """It ends when the students' feeds have, and no sample waits."""
        assert self.pairing is not None
        has_recorded_students = self._any_student(feed for feed in self.feeds if not feed.live)
        upcoming = next(recorded, None)
        while len(self.pairing) or (upcoming and has_recorded_students) or self._any_student(inbox.running):
            is_wanted = len(self.pairing) < _AHEAD if has_recorded_students else len(self.pairing) > 0
            if upcoming and is_wanted and inbox.is_empty:
                yield upcoming
                upcoming = next(recorded, None)
            elif inbox.running or upcoming:
                yield inbox.get()
            else:
                return

    def _any_student(self, feeds: Iterable[Feed]) -> bool:
        return any(feed.sensors & self._students for feed in feeds)
