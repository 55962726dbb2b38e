"""From NAME=VALUE options to the teachers, rules and students of a stream."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tutee
from tutee.cli import options
from tutee.cli.sensors import Sensor
from tutee.errors import TuteeError, listing, located
from tutee.files import explained
from tutee.stats.classes import key, missing, union
from tutee.streaming.growth import with_class
from tutee.streaming.json_lines import is_json, read_json
from tutee.streaming.moments import RESERVED
from tutee.units import parse_share


def named(option: str, values: Iterable[str], names: Sequence[str] | None, shared: bool = False) -> dict[str, str]:
    """Values by name, spelled as in `names`. A bare value is for the only name, or if `shared` for all the rest."""
    spellings = {name.casefold(): name for name in names or ()}
    result: dict[str, str] = {}
    bare: dict[str, str] = {}
    for value in values:
        name, equals, rest = (part.strip() for part in value.partition("="))
        if not equals or _is_file(value) or "://" in name:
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


def for_each(option: str, values: Iterable[str], names: Sequence[str]) -> dict[str, Path]:
    paths = named(option, values, names)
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


def setup(labeller: tutee.Labeller, settings: Mapping[str, object]) -> dict[str, str]:
    """What a checkpoint is bound to. Comments and spacing in the rules are not part of it."""
    rules = {name: lesson.outline for name, lesson in labeller.lessons.items()}
    teachers = sorted(
        (name, t.classes, t.model and t.model.digest, t.calibrated) for name, t in labeller.teachers.items()
    )
    parts = {"set of rules": rules, "teacher": teachers, **settings}
    return {name: hashlib.sha256(repr(part).encode()).hexdigest() for name, part in parts.items()}


def teacher(name: str, given: str, checked: str | None, hard: bool, independent: bool) -> tutee.Teacher:
    """`given` is a model's file, or class names with commas between them."""
    is_file = "," not in given or _is_file(given)
    source = tutee.Model.load(Path(given).expanduser()) if is_file else options.names(given)
    with located(f"teacher {name}"):
        plain = tutee.Teacher(source, hard=hard, independent=independent)
        if checked is None:
            return plain
        cases = _checked_cases(name, Path(checked).expanduser(), plain)
        return tutee.Teacher(source, cases, hard=hard, independent=independent)


def _checked_cases(name: str, path: Path, teacher: tutee.Teacher) -> tuple[object, list[object]]:
    if not is_json(path):
        if not (samples := Sensor(name, str(path), teacher, {}).samples()).classes:
            raise TuteeError(f"{path} has no labels, and checked cases need their true classes")
        return samples.values[samples.labelled], [label for label in samples.labels if label]
    cases = list(read_json(str(path), [name]))
    for row, case in enumerate(cases):
        if case.fault or case.inputs.get(name) is None or name not in case.labels:
            raise TuteeError(f'{path}, row {row}: {case.fault or "incomplete"}: write {{"{name}": ..., "label": ...}}')
    return [case.inputs[name] for case in cases], [case.labels[name] for case in cases]


def require_free(name: str) -> None:
    if name.casefold() in RESERVED or not re.fullmatch(r"\w[\w-]*", name):
        raise TuteeError(
            f"{name!r} cannot name a teacher here: use letters, digits and -, and none of {listing(RESERVED)}"
        )


def student(path: Path, seed: int, reading: Mapping[str, Any]) -> tutee.Model:
    """A model, or a new one from examples, which are cut as the stream is."""
    if path.suffix.lower() == ".onnx":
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


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113  # Path.is_file raises for a text that is too long to be a path.
