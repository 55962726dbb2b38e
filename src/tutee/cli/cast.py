"""From NAME=VALUE options to the teachers, rules, students and data of a stream."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import tutee
from tutee.errors import TuteeError, listing, located
from tutee.files import explained
from tutee.samples.npz import Rows, read_sensor
from tutee.samples.samples import Samples
from tutee.stats.classes import key, union
from tutee.streaming import moments
from tutee.streaming.moments import Moment
from tutee.units import parse_share


def named(option: str, values: Iterable[str], names: Sequence[str] | None, shared: bool = False) -> dict[str, str]:
    """Values by name, spelled as in `names`. A bare value is for the only name, or if `shared` for all the rest."""
    spellings = {name.casefold(): name for name in names or ()}
    result: dict[str, str] = {}
    bare: dict[str, str] = {}
    for value in values:
        name, equals, rest = (part.strip() for part in value.partition("="))
        if not equals or Path(value).is_file():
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
    is_model = "," not in given or Path(given).is_file()
    source = tutee.Model.load(Path(given).expanduser()) if is_model else [part.strip() for part in given.split(",")]
    with located(f"teacher {name}"):
        plain = tutee.Teacher(source, hard=hard, independent=independent)
        if checked is None:
            return plain
        cases = _checked_cases(name, Path(checked).expanduser(), plain)
        return tutee.Teacher(source, cases, hard=hard, independent=independent)


def student(path: Path, seed: int) -> tutee.Model:
    """A model, or a new one from a file of examples."""
    return tutee.start_student(tutee.read(path), seed=seed) if _is_npz(path) else tutee.Model.load(path)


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
    domain: str | None,
    rows: Rows,
) -> tuple[Iterator[Moment], int | None]:
    """The moments, and how many there are if that is known. With no files they come from stdin."""
    owners = [name.casefold() for name in students]
    if not files:
        if sys.stdin.isatty():
            raise TuteeError("there is nothing to learn from: give --data, or pipe JSON Lines to stdin")
        return moments.json_lines(sys.stdin.buffer, owners), None
    if not all(map(_is_npz, files.values())):
        if len(set(files.values())) > 1:
            raise TuteeError("give --data as .npz files, or as one JSON Lines file that holds every sensor")
        return _json_file(next(iter(files.values())), owners), None
    sensors = {}
    for name, path in files.items():
        samples = read_sensor(path, name, domain, rows)
        with located(path):
            fitted = samples.conformed(students[name].layout, name) if name in students else None
            sensors[name.casefold()] = fitted or _for_teacher(samples, name, teachers[name])
    return moments.recorded(sensors, owners), len(samples)


def _for_teacher(samples: Samples, name: str, teacher: tutee.Teacher) -> Samples:
    """A model's samples are matched to it. Its probabilities pass as they are."""
    if teacher.model and samples.layout.shape != (len(teacher.classes),):
        return samples.conformed(teacher.model.layout, name)
    return samples


def _checked_cases(name: str, path: Path, teacher: tutee.Teacher) -> tuple[object, list[object]]:
    if _is_npz(path):
        samples = read_sensor(path, name)
        if not samples.classes:
            raise TuteeError(f"{path} has no labels, and checked cases need their true classes in y")
        samples = _for_teacher(samples[samples.labelled], name, teacher)
        return samples.values, list(samples.labels)
    cases = list(_json_file(path, [name]))
    for row, case in enumerate(cases):
        if case.fault or case.inputs.get(name) is None or name not in case.labels:
            raise TuteeError(f'{path}, row {row}: {case.fault or "incomplete"}: write {{"{name}": ..., "label": ...}}')
    return [case.inputs[name] for case in cases], [case.labels[name] for case in cases]


def _json_file(path: Path, owners: Sequence[str]) -> Iterator[Moment]:
    with explained(f"read {path}"), path.open("rb") as file:
        yield from moments.json_lines(file, owners)


def _is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"
