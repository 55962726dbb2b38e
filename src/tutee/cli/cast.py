"""From NAME=VALUE options to the teachers, rules, students and data of a stream."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import tutee
from tutee.errors import TuteeError, listing, located
from tutee.files import explained
from tutee.reading.read import read_sensor
from tutee.samples.layout import Layout
from tutee.samples.samples import RawSamples, Samples
from tutee.stats.classes import key, missing, union
from tutee.streaming import moments
from tutee.streaming.moments import Moment
from tutee.streaming.student import with_class
from tutee.units import parse_share

_SWITCH_RANGE = 0.52


def named(option: str, values: Iterable[str], names: Sequence[str] | None, shared: bool = False) -> dict[str, str]:
    """Values by name, spelled as in `names`. A bare value is for the only name, or if `shared` for all the rest."""
    spellings = {name.casefold(): name for name in names or ()}
    result: dict[str, str] = {}
    bare: dict[str, str] = {}
    for value in values:
        name, equals, rest = (part.strip() for part in value.partition("="))
        if not equals or _is_file(value):
            if bare or not names or not (shared or len(names) == 1):
                raise TuteeError(f"{option} {value} needs a name, as in {option} {names[0] if names else 'NAME'}=...")
            bare = dict.fromkeys(names, value)
        elif names is not None and name.casefold() not in spellings:
            raise TuteeError(f"{option} names {name}, which is not among {listing(names)}")
        elif (name := spellings.get(name.casefold(), name.casefold())) in result:
            raise TuteeError(f"{option} names {name} twice")
        else:
            result[name] = rest
    return bare | result


def for_each(option: str, values: Iterable[str], names: Sequence[str], shared: bool = False) -> dict[str, Path]:
    paths = named(option, values, names, shared)
    if lacking := [name for name in names if name not in paths]:
        raise TuteeError(f"the rules name {lacking[0]}, so give {option} {lacking[0]}=FILE")
    return {name: Path(paths[name]).expanduser() for name in names}


def labeller(rules: str, teachers: Mapping[str, tutee.Teacher]) -> tutee.Labeller:
    """`rules` is a file's name, or the rules themselves."""
    if "=>" in rules:
        return tutee.Labeller(rules, **teachers)
    with explained(f"read {rules}"):
        text = Path(rules).read_text("utf-8-sig")
    with located(rules):
        return tutee.Labeller(text, **teachers)


def teacher(name: str, given: str, checked: str | None, hard: bool, independent: bool) -> tutee.Teacher:
    """`given` is a model's file, or class names with commas between them."""
    is_file = "," not in given or _is_file(given)
    source = tutee.Model.load(Path(given).expanduser()) if is_file else [part.strip() for part in given.split(",")]
    with located(f"teacher {name}"):
        plain = tutee.Teacher(source, hard=hard, independent=independent)
        if checked is None:
            return plain
        cases = _checked_cases(name, Path(checked).expanduser(), plain)
        return tutee.Teacher(source, cases, hard=hard, independent=independent)


def is_model(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def student(path: Path, seed: int, reading: Mapping[str, Any]) -> tutee.Model:
    """A model, or a new one from examples, which are cut as the stream is."""
    if is_model(path):
        return tutee.Model.load(path)
    cutting = {name: reading[name] for name in ("window", "rate_hz", "channels", "modalities", "size", "time_format")}
    return tutee.start_student(tutee.read(path, **cutting), seed=seed)


def with_classes(values: Iterable[str], students: Mapping[str, tutee.Model]) -> dict[str, tutee.Model]:
    grown = dict(students)
    for value in values:
        [(name, new)] = named("--add-class", [value], list(students)).items()
        if new and missing([new], grown[name].classes):
            grown[name] = with_class(grown[name], new)
    return grown


def recall_goals(
    values: Iterable[str], labeller: tutee.Labeller, students: Mapping[str, tutee.Model]
) -> dict[str, dict[str, float]]:
    """For each student, the goals that name one of its classes, as CLASS or STUDENT.CLASS."""
    goals: dict[str, dict[str, float]] = {name: {} for name in students}
    known = [
        (name, c) for name, model in students.items() for c in union(model.classes, labeller.lessons[name].classes)
    ]
    for value in values:
        wanted, _, share = (part.strip() for part in value.rpartition("="))
        if not (matches := [(name, c) for name, c in known if key(wanted) in (key(c), key(f"{name}.{c}"))]):
            raise TuteeError(f"--until-recall {value} must be CLASS=SHARE, for one of {listing(c for _, c in known)}")
        for name, c in matches:
            goals[name][c] = parse_share(share)
    return goals


def stream(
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
    sensors: dict[str, Samples] = {}
    for name, path in files.items():
        options = {**reading, "labels": reading["labels"] if path in map(files.get, students) else None}
        beside = next((students[other].layout for other in students if files[other] == path), None)
        if name not in students and not teachers[name].model and beside and _is_log(beside, path):
            sensors[name.casefold()] = _signal_by_window(name, path, beside, options)
            continue
        samples = _sensor(name, path, students.get(name) or teachers[name], options)
        for other in students if name not in students else ():
            if files[other] == path and np.array_equal(
                samples.values, sensors[other.casefold()].values, equal_nan=True
            ):
                if teachers[name].model is None:
                    raise TuteeError(f"{path} has nothing named {name}, so it would watch the samples of {other}")
                logging.getLogger("tutee").warning("%s watches the very samples of %s in %s", name, other, path)
        sensors[name.casefold()] = samples
    return moments.recorded(sensors, owners), len(samples)


def _sensor(name: str, path: Path, owner: tutee.Model | tutee.Teacher, reading: Mapping[str, Any]) -> Samples:
    """A model's samples are matched to it. A teacher's probabilities, and any plain signal, pass as they are."""
    model = owner.model if isinstance(owner, tutee.Teacher) else owner
    samples = read_sensor(path, name, model.layout if model else None, reading)
    if model is None or (model is not owner and samples.layout.shape == (len(owner.classes),)):
        return samples
    with located(path):
        samples = samples.conformed(model.layout, name)
    if (
        complaint := model.complaint(samples.values[finite])
        if (finite := np.isfinite(samples.windows).all((1, 2))).any()
        else None
    ):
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


def _checked_cases(name: str, path: Path, teacher: tutee.Teacher) -> tuple[object, list[object]]:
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


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113  # Path.is_file raises for a text that is too long to be a path.
