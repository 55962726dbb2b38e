"""One sensor's moments: from a recording, a video, a camera, or a file or folder that is followed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tutee.cli.sensors import Sensor
from tutee.errors import TuteeError
from tutee.reading import video
from tutee.reading.read import sensor_request
from tutee.reading.watching import Arrival, new_files
from tutee.samples.samples import Samples
from tutee.streaming.alignment import times_of
from tutee.streaming.feed import Feed
from tutee.streaming.json_lines import is_json, json_feed
from tutee.streaming.moments import Moment
from tutee.units import parse_seconds


def feed_of(sensor: Sensor, follow: bool) -> Feed:
    names = [sensor.name.casefold()]
    if is_json(sensor.source):
        return json_feed(sensor.source, names, names, follow)
    if video.is_video(sensor.source):
        return Feed(_frames(sensor), names, live=video.is_camera(sensor.source))
    if not follow:
        return recorded(sensor, sensor.samples())
    return Feed(_new_files(sensor) if Path(sensor.source).is_dir() else _new_windows(sensor), names, live=True)


def recorded(sensor: Sensor, samples: Samples, shift: float = 0) -> Feed:
    """A whole file is named by its stem, and a row without an id by its number."""
    places, times = samples.places, times_of(samples)
    stems = [Path(places.files[i]).stem for i in places.file] if places and places.times is None else None
    stems = getattr(samples, "ids", None) or stems

    def rows() -> Iterator[Moment]:
        for row, (values, label) in enumerate(zip(samples.values, samples.labels, strict=True)):
            span = None if times is None else times[row] + shift
            yield _moment(sensor, stems[row] if stems else row, values, label, span)

    return Feed(rows(), [sensor.name.casefold()], length=len(samples))


def _moment(sensor: Sensor, name: object, values: Any, label: str | None, span: Any) -> Moment:
    own, (start, end) = sensor.name.casefold(), (None, None) if span is None else map(float, span)
    is_instant = not sensor.layout or sensor.layout.steps == 1
    labels = {own: label} if label and sensor.model is sensor.owner else {}
    return Moment(
        name, {own: values}, labels, time=start, end=None if is_instant or end == start else end, is_named=True
    )


def _frames(sensor: Sensor) -> Iterator[Moment]:
    step = parse_seconds(sensor.reading["step"]) if sensor.reading.get("step") else 0
    for time, picture in video.frames(sensor.source, sensor.layout, step):
        yield _moment(sensor, time, picture, None, (time, time))


def _new_files(sensor: Sensor) -> Iterator[Moment | None]:
    unreadable: set[Arrival] = set()
    for batch in new_files(Path(sensor.source), unreadable):
        for arrival in batch:
            try:
                found = _of_file(sensor, arrival.path, arrival.written)
            except TuteeError as error:
                unreadable.add(arrival)
                found = [Moment(arrival.path.stem, fault=str(error))]
            for row, moment in enumerate(found):
                moment.place = "a watched folder", (arrival.came, arrival.path.name, row)
                yield moment
        yield None


def _of_file(sensor: Sensor, path: Path, written: float) -> list[Moment]:
    """A file is written when its recording ends."""
    samples = sensor.samples(path)
    spans = samples.places.times if samples.places else None
    spans = np.full((len(samples), 2), written) if spans is None else spans + written - spans[-1, 1]
    return [_moment(sensor, path.stem, *row) for row in zip(samples.values, samples.labels, spans, strict=True)]


def _new_windows(sensor: Sensor) -> Iterator[Moment | None]:
    from tutee.reading.growing import windows

    path, counts = Path(sensor.source), Counter[str]()
    if path.suffix.lower() in (".npz", ".npy", ".parquet", ".wav", ".flac"):
        raise TuteeError(f"--follow takes text logs and folders, and {path} is neither")
    request = sensor_request(path, sensor.name, sensor.layout, sensor.reading)
    for news in windows(path, replace(request, rate_hz=sensor.reading.get("rate_hz"))):
        if news is None:
            yield None
            continue
        origin, cut = news
        if isinstance(cut, str):
            yield Moment(f"{sensor.name} in {path}", fault=cut, place=(origin, (counts[origin],)))
            continue
        assert cut.times is not None
        x = cut.x.reshape(len(cut.x), -1) if cut.x.shape[2] == 1 else cut.x
        for values, label, span in zip(x, cut.labels, cut.times, strict=True):
            counts[origin] += 1
            moment = _moment(sensor, round(float(span[0]), 6), values, label, span)
            moment.place = origin, (counts[origin],)
            yield moment
