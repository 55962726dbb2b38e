"""The data of a stream: its feeds, and how their moments are paired."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import tutee
from tutee.cli import cast
from tutee.cli.output import note
from tutee.cli.sensor_feeds import feed_of, recorded
from tutee.cli.sensors import Sensor, watched
from tutee.errors import TuteeError, listing, require_extra
from tutee.reading.video import is_video
from tutee.samples.samples import Samples
from tutee.streaming import alignment
from tutee.streaming.feed import Feed
from tutee.streaming.json_lines import STDIN, is_json, json_feed, timed_feed
from tutee.streaming.moments import Moment
from tutee.streaming.pairing import MOST_WAITING, Pairing

PairBy: TypeAlias = Literal["row", "time", "id"]
_WAITING_BYTES = 64_000_000


def sources(data: Sequence[str], students: Sequence[str], teachers: Sequence[str], has_broker: bool) -> dict[str, str]:
    """Where each sensor is read from. A teacher that has no place here speaks through the broker."""
    found = cast.named("--data", data or [STDIN], [*students, *teachers], shared=True)
    if has_broker:
        explicit = {value.partition("=")[0].strip().casefold() for value in data}
        found = {name: source for name, source in found.items() if name in students or name in explicit}
    if lacking := [name for name in (*students, *(() if has_broker else teachers)) if name not in found]:
        raise TuteeError(f"the rules name {listing(lacking)}, so give --data {lacking[0]}=FILE")
    return {name: os.path.expanduser(source) for name, source in found.items()}  # noqa: PTH111  # It may be a URL.


@dataclass(frozen=True)
class Wiring:
    sources: Mapping[str, str]
    reading: Mapping[str, Any]
    by: PairBy | None
    follow: bool
    broker: str | None
    offsets: Mapping[str, float]
    patience: float

    @contextmanager
    def opened(
        self, labeller: tutee.Labeller, students: Mapping[str, tutee.Model]
    ) -> Iterator[tuple[list[Feed], Pairing | None]]:
        remote = [name for name in labeller.needs if name not in self.sources]
        by = self.by or ("time" if labeller.sightings or remote or self.offsets else None)
        if by == "row" and (labeller.sightings or remote):
            raise TuteeError("rules with `within`, and teachers behind a broker, cannot be paired by row")
        own = [Sensor(name, self.sources[name], model, self.reading) for name, model in students.items()]
        local = [self._teacher(name, labeller, own) for name in labeller.needs if name not in remote]
        feeds, by = _feeds(own, local, by, self.follow, self.offsets)
        with ExitStack() as connection:
            if self.broker and remote:
                require_extra("mqtt", "paho")
                from tutee.streaming.broker import Subscriber

                subscriber = connection.enter_context(Subscriber(self.broker, remote))
                feeds.append(Feed(subscriber.moments(), remote, live=True))
                note(f"Listening on {listing(subscriber.topics)}")
            yield feeds, None if by == "row" else self._pairing(labeller, by, feeds, students)

    def _pairing(
        self,
        labeller: tutee.Labeller,
        by: Literal["time", "id"],
        feeds: list[Feed],
        students: Mapping[str, tutee.Model],
    ) -> Pairing:
        patience = self.patience if any(feed.live for feed in feeds) else math.inf
        size = 4 * sum(math.prod(model.layout.shape) for model in students.values())
        most = min(max(256, _WAITING_BYTES // size), MOST_WAITING)
        return Pairing(labeller, by, offsets=self.offsets, patience=patience, most_waiting=most)

    def _teacher(self, name: str, labeller: tutee.Labeller, students: Sequence[Sensor]) -> Sensor:
        """In a student's own file, rows come at its rate and are cut by its file of labels."""
        reading = {**self.reading, "labels": None}
        for student in (student for student in students if student.source == self.sources[name]):
            own_hz = self.follow and student.layout and student.layout.rate_hz
            reading = {**self.reading, "rate_hz": self.reading.get("rate_hz") or own_hz or None}
        return Sensor(name, self.sources[name], labeller.teachers[name], reading)


def _feeds(
    students: Sequence[Sensor],
    teachers: Sequence[Sensor],
    by: PairBy | None,
    follow: bool,
    offsets: Mapping[str, float],
) -> tuple[list[Feed], PairBy]:
    """Without `by`, sensors in one file go by row, and those in several by time if they all state times."""
    sensors, owners = [*students, *teachers], [student.name.casefold() for student in students]
    is_one_file = len({sensor.source for sensor in sensors}) == 1
    if is_one_file and is_json(source := sensors[0].source):
        return [json_feed(source, [sensor.name.casefold() for sensor in sensors], owners, follow)], by or "row"
    whole = [s for s in sensors if not (follow or is_json(s.source) or is_video(s.source))]
    if len(whole) < len(sensors):
        if (by := by or "time") == "row":
            raise TuteeError(
                "videos, live input and separate JSON Lines have no rows in common: pair them by time or id"
            )
    elif is_one_file:
        by = by or "row"
    samples = {sensor.name: sensor.samples() for sensor in (students if by == "row" else whole)}
    if (by := by or ("time" if all(map(alignment.clock_of, samples.values())) else "row")) == "row":
        return [_side_by_side(students, teachers, samples, offsets)], by
    shifts = alignment.shifts(samples, students[0].name, offsets) if by == "time" else {}
    feeds = [recorded(sensor, samples[sensor.name], shifts.get(sensor.name, 0)) for sensor in whole]
    for source in dict.fromkeys(sensor.source for sensor in sensors if is_json(sensor.source)):
        names = [sensor.name.casefold() for sensor in sensors if sensor.source == source]
        learning = [name for name in names if name in owners]
        if by == "time" and source != STDIN and not follow:
            # A teacher's probabilities are small enough to sort. Samples keep their order.
            is_light = not learning and all(s.model is None for s in sensors if s.source == source)
            feeds.append(timed_feed(source, names, learning or names, sort=is_light))
        else:
            feeds.append(json_feed(source, names, learning or names, follow))
    return feeds + [feed_of(s, follow) for s in sensors if s not in whole and not is_json(s.source)], by


def _side_by_side(
    students: Sequence[Sensor], teachers: Sequence[Sensor], samples: dict[str, Samples], offsets: Mapping[str, float]
) -> Feed:
    for teacher in teachers:
        beside = {student.name: samples[student.name] for student in students if student.source == teacher.source}
        if beside or teacher.name not in samples:
            samples[teacher.name] = watched(teacher, beside)
    alignment.require_in_step(samples, offsets)
    names, labels = [*map(str.casefold, samples)], {s.name.casefold(): samples[s.name].labels for s in students}
    rows = (
        Moment(row, dict(zip(names, values, strict=True)), {name: own[row] for name, own in labels.items()})
        for row, values in enumerate(zip(*(own.values for own in samples.values()), strict=True))
    )
    return Feed(rows, length=len(samples[students[0].name]))
