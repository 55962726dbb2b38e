"""The data of a stream: each sensor's file or stdin, and teachers' checked cases."""

import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import tutee
from tutee.errors import TuteeError, located
from tutee.files import explained
from tutee.reading.read import read_sensor
from tutee.samples.layout import Layout
from tutee.samples.samples import RawSamples, Samples
from tutee.streaming import moments
from tutee.streaming.moments import Moment

_SWITCH_RANGE = 0.52


def opened(
    files: Mapping[str, Path],
    teachers: Mapping[str, tutee.Teacher],
    students: Mapping[str, tutee.Model],
    reading: Mapping[str, Any],
) -> tuple[Iterator[Moment], int | None]:
    """The moments, and how many there are if that is known. With no files they come from stdin."""
    owners = [name.casefold() for name in students]
    if not files:
        if sys.stdin.isatty():
            raise TuteeError("there is nothing to learn from: give --data, or pipe JSON Lines to stdin")
        return moments.json_lines(sys.stdin.buffer, owners), None
    if any(map(_is_json, files.values())):
        if len(set(files.values())) > 1:
            raise TuteeError("a JSON Lines file must hold every sensor, and be the only --data")
        return _json_file(next(iter(files.values())), owners), None
    sensors = {name: _sensor(name, files[name], model, reading) for name, model in students.items()}
    for name in (name for name in files if name not in students):
        beside = {other: sensors[other] for other in students if files[other] == files[name]}
        sensors[name] = _watched(name, files[name], teachers[name], beside, reading)
    length = len(sensors[next(iter(students))])
    return moments.recorded({name.casefold(): samples for name, samples in sensors.items()}, owners), length


def _watched(
    name: str, path: Path, teacher: tutee.Teacher, beside: Mapping[str, Samples], reading: Mapping[str, Any]
) -> Samples:
    """What a teacher sees. `beside` holds the samples of the students that read the same file."""
    if not beside:
        return _sensor(name, path, teacher, {**reading, "labels": None})
    if not teacher.model and _is_log(layout := next(iter(beside.values())).layout, path):
        return _signal_by_window(name, path, layout, reading)
    samples = _sensor(name, path, teacher, reading)
    for student, theirs in beside.items():
        if np.array_equal(samples.values, theirs.values, equal_nan=True):
            if teacher.model is None:
                raise TuteeError(f"{path} has nothing named {name}, so it would watch the samples of {student}")
            logging.getLogger("tutee").warning("%s watches the very samples of %s in %s", name, student, path)
    return samples


def _sensor(name: str, path: Path, owner: tutee.Model | tutee.Teacher, reading: Mapping[str, Any]) -> Samples:
    """A model's samples are matched to it. A teacher's probabilities, and any plain signal, pass as they are."""
    model = owner.model if isinstance(owner, tutee.Teacher) else owner
    samples = read_sensor(path, name, model.layout if model else None, reading)
    if model is None or (model is not owner and samples.layout.shape == (len(owner.classes),)):
        return samples
    with located(path):
        samples = samples.conformed(model.layout, name)
    finite = np.isfinite(samples.windows).all((1, 2))
    if finite.any() and (complaint := model.complaint(samples.values[finite])):
        logging.getLogger("tutee").warning("%s: %s", path, complaint)
    return samples


def _is_log(layout: Layout, path: Path) -> bool:
    return layout.kind == "signal" and layout.steps > 1 and path.suffix.lower() not in (".npz", ".npy")


def _signal_by_window(name: str, path: Path, student: Layout, reading: Mapping[str, Any]) -> Samples:
    """A column of the student's own log, as its mean over each of the student's windows."""
    windows = read_sensor(path, name, student.replace(shape=(1, student.steps), channels=(name,)), reading)
    # Resampling can overshoot the edge of a switch a little.
    means = windows.values.mean(2)
    return RawSamples(means.clip(0, 1) if np.abs(means - 0.5).max() < _SWITCH_RANGE else means)


def checked_cases(name: str, path: Path, teacher: tutee.Teacher) -> tuple[object, list[object]]:
    if not _is_json(path):
        if not (samples := _sensor(name, path, teacher, {})).classes:
            raise TuteeError(f"{path} has no labels, and checked cases need their true classes")
        return samples.values[samples.labelled], [label for label in samples.labels if label]
    cases = list(_json_file(path, [name]))
    for row, case in enumerate(cases):
        if case.fault or case.inputs.get(name) is None or name not in case.labels:
            raise TuteeError(f'{path}, row {row}: {case.fault or "incomplete"}: write {{"{name}": ..., "label": ...}}')
    return [case.inputs[name] for case in cases], [case.labels[name] for case in cases]


def _json_file(path: Path, owners: Sequence[str]) -> Iterator[Moment]:
    with explained(f"read {path}"), path.open("rb") as file:
        yield from moments.json_lines(file, owners)


def _is_json(path: Path) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson", ".json")
