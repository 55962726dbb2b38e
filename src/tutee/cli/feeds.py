"""The data of a stream: its feeds, and how their moments are paired."""

import logging
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

import tutee
from tutee.cli import cast
from tutee.cli.output import note
from tutee.cli.sensors import STDIN, Sensor, is_json, json_feed
from tutee.errors import TuteeError, listing, require_extra
from tutee.reading.read import read_sensor
from tutee.reading.video import is_video
from tutee.samples.layout import Layout
from tutee.samples.samples import RawSamples, Samples
from tutee.streaming import moments
from tutee.streaming.feed import Feed
from tutee.streaming.pairing import MOST_WAITING, Pairing
from tutee.streaming.witness import LATENESS

PairBy: TypeAlias = Literal["row", "time", "id"]
_SWITCH_RANGE = 0.52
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
        feeds, by = _feeds(own, local, by, self.follow, list(self.offsets))
        with ExitStack() as connection:
            if self.broker and remote:
                require_extra("mqtt", "paho")
                from tutee.streaming.broker import Subscriber

                subscriber = connection.enter_context(Subscriber(self.broker, remote))
                feeds.append(Feed(subscriber.moments(), remote, live=True))
                note(f"Listening on {listing(subscriber.topics)}")
            patience = self.patience if any(feed.live for feed in feeds) else math.inf
            size = 4 * sum(math.prod(model.layout.shape) for model in students.values())
            limits: dict[str, Any] = {
                "patience": patience,
                "most_waiting": np.clip(_WAITING_BYTES // size, 256, MOST_WAITING),
            }
            yield feeds, None if by == "row" else Pairing(labeller, by, offsets=self.offsets, **limits)

    def _teacher(self, name: str, labeller: tutee.Labeller, students: Sequence[Sensor]) -> Sensor:
        """In a student's own file, rows come at its rate and are cut by its file of labels."""
        reading = {**self.reading, "labels": None}
        for student in (student for student in students if student.source == self.sources[name]):
            own_hz = self.follow and student.layout and student.layout.rate_hz
            reading = {**self.reading, "rate_hz": self.reading.get("rate_hz") or own_hz or None}
        return Sensor(name, self.sources[name], labeller.teachers[name], reading)


def _feeds(
    students: Sequence[Sensor], teachers: Sequence[Sensor], by: PairBy | None, follow: bool, shifted: Sequence[str]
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
    if (by := by or ("time" if all(map(_clock, samples.values())) else "row")) == "row":
        return [_side_by_side(students, teachers, samples)], by
    shifts = _shifts(samples, students[0].name, shifted) if by == "time" else {}
    feeds = [sensor.recorded(samples[sensor.name], shifts.get(sensor.name, 0)) for sensor in whole]
    for source in dict.fromkeys(sensor.source for sensor in sensors if is_json(sensor.source)):
        names = [sensor.name.casefold() for sensor in sensors if sensor.source == source]
        learning = [name for name in names if name in owners]
        # A teacher's probabilities are small enough to sort. Samples keep their order.
        is_light = not learning and all(s.model is None for s in sensors if s.source == source)
        feeds.append(json_feed(source, names, learning or names, follow, sort=is_light and by == "time"))
    return feeds + [s.feed(follow) for s in sensors if s not in whole and not is_json(s.source)], by


def _side_by_side(students: Sequence[Sensor], teachers: Sequence[Sensor], samples: dict[str, Samples]) -> Feed:
    for teacher in teachers:
        beside = {student.name: samples[student.name] for student in students if student.source == teacher.source}
        if beside or teacher.name not in samples:
            samples[teacher.name] = _watched(teacher, beside)
    owners = [student.name.casefold() for student in students]
    rows = moments.recorded({name.casefold(): own for name, own in samples.items()}, owners)
    return Feed(rows, length=len(samples[students[0].name]))


def _clock(samples: Samples) -> str | None:
    """How its file spells times, if it states any."""
    places = samples.places
    is_stated = places and places.times is not None and all(clock.is_stated for clock in places.clocks)
    return places.clocks[0].style if places and is_stated else None


def _shifts(samples: Mapping[str, Samples], student: str, shifted: Sequence[str]) -> dict[str, float]:
    """Logs that spell times differently are taken to start together. The others must overlap."""
    spans = {}
    for name, own in samples.items():
        if not own.places or own.places.times is None or not (own.rate_hz or _clock(own)):
            raise TuteeError(f"the data of {name} has no times to be paired by: give it a time column, or --pair-by id")
        if (np.diff(own.places.times[:, 0]) < -LATENESS).any():
            raise TuteeError(f"the times of {name} go back, as if in several recordings: give one, or --pair-by row")
        spans[name] = own.places.times[0, 0], own.places.times[-1, 1]
    shifts = {}
    for name in (name for name in spans if student in spans and name.casefold() not in shifted):
        lead = spans[name][0] - spans[student][0]
        if _clock(samples[name]) != _clock(samples[student]):
            shifts[name] = -lead
            logging.getLogger("tutee").warning(
                "%s and %s have different clocks: taken to start together", name, student
            )
        elif spans[name][0] > spans[student][1] or spans[name][1] < spans[student][0]:
            raise TuteeError(
                f"{name} and {student} have no time in common: if their clocks differ, say by how much, "
                f"as in --clock-offset {name}={lead:.3f}s"
            )
    return shifts


def _watched(teacher: Sensor, beside: Mapping[str, Samples]) -> Samples:
    """What a teacher sees. `beside` holds the samples of the students that read the same file."""
    name, path = teacher.name, Path(teacher.source)
    if beside and not teacher.model and _is_log(layout := next(iter(beside.values())).layout, path):
        return _signal_by_window(name, path, layout, teacher.reading)
    samples = teacher.samples()
    for student, theirs in beside.items():
        if np.array_equal(samples.values, theirs.values, equal_nan=True):
            if teacher.model is None:
                raise TuteeError(f"{path} has nothing named {name}, so it would watch the samples of {student}")
            logging.getLogger("tutee").warning("%s watches the very samples of %s in %s", name, student, path)
    return samples


def _is_log(layout: Layout, path: Path) -> bool:
    return layout.kind == "signal" and layout.steps > 1 and path.suffix.lower() not in (".npz", ".npy")


def _signal_by_window(name: str, path: Path, student: Layout, reading: Mapping[str, Any]) -> Samples:
    """A column of the student's own log, as its mean over each of the student's windows."""
    windows = read_sensor(path, name, student.replace(shape=(1, student.steps), channels=(name,)), reading)
    # Resampling can overshoot the edge of a switch a little.
    means = windows.values.mean(2)
    return RawSamples(means.clip(0, 1) if np.abs(means - 0.5).max() < _SWITCH_RANGE else means)
