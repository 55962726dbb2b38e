import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import tutee
from tutee.cli import options
from tutee.cli.output import live_text, note, write_csv
from tutee.cli.reading import Reader, reads_data
from tutee.cli.stopping import stoppable
from tutee.errors import TuteeError
from tutee.tables import printable

if TYPE_CHECKING:
    from tutee.streaming.flow import Flow
    from tutee.streaming.resumption import Resumption

_HEADER = ("id", "student", "class", "label", "state")


def _many(metavar: str, text: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=text, default_factory=list, show_default=False)


@reads_data
def stream(
    read: Reader,
    rules: Annotated[str, Argument(metavar="RULES", help="A file of rules, or the rules themselves.")],
    teacher: Annotated[list[str], _many("NAME=MODEL", "A model's file, or a signal's classes: switch=off,on.")],
    student: Annotated[list[str], _many("[NAME=]MODEL", "A model's file, or data with first examples.")],
    out: Annotated[list[str], _many("[NAME=]FILE", "Where to write each student.", "--out", "-o")],
    data: Annotated[
        list[str], _many("[NAME=]DATA", "A file, folder, video or camera:N. The default is JSON Lines on stdin.")
    ],
    calibrate: Annotated[list[str], _many("[NAME=]FILE", "A teacher's outputs and true labels for checked cases.")],
    add_class: Annotated[list[str], _many("[NAME=]CLASS", "A class that only true labels will bring.")],
    until_recall: Annotated[list[str], _many("CLASS=SHARE", "Stop learning once this recall is assured.")],
    clock_offset: Annotated[list[str], _many("[NAME=]TIME", "How far a teacher's clock is ahead, such as -2.5s.")],
    broker: options.Broker = None,
    follow: options.Follow = False,
    pair_by: Annotated[
        Literal["row", "time", "id"] | None, Option(help="How samples find their teachers' outputs.")
    ] = None,
    patience: Annotated[str, Option(metavar="TIME", help="How long a silent live teacher is waited for.")] = "60s",
    checkpoint: Annotated[
        str | None, Option(metavar="FILE", help="Where to keep all state, or none. The default is OUT.checkpoint.")
    ] = None,
    checkpoint_every: Annotated[
        str | None, Option(metavar="TIME", help="How often to save. From 30s, by its size.")
    ] = None,
    restart: Annotated[bool, Option("--restart", help="Begin afresh, and write over the checkpoint.")] = False,
    until_accuracy: Annotated[
        str | None, Option(metavar="SHARE", help="Stop learning once this balanced accuracy is assured.")
    ] = None,
    exit_when_ready: Annotated[bool, Option("--exit-when-ready", help="Then end, and watch for no drift.")] = False,
    independent: Annotated[
        bool, Option("--independent", help="Vouch that teachers' errors are unrelated to the students' samples.")
    ] = False,
    true_labels: Annotated[bool, Option(help="Learn from the true labels in the data.")] = True,
    recipe: Annotated[str, Option(metavar="NAME", help="auto, or kt as published.")] = "auto",
    card: Annotated[bool, Option("--card", help="Also write a .card file beside each student, for pool add.")] = False,
    card_for: Annotated[
        str | None, Option(metavar="POOL", help="The same, in this pool's order of channels if that differs.")
    ] = None,
    report: options.Report = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Keep models learning from a stream that teachers label."""
    from tutee.cli import cast, feeds
    from tutee.streaming.classroom import Classroom
    from tutee.streaming.flow import Flow
    from tutee.streaming.recipes import RECIPES, recipe_name
    from tutee.streaming.resumption import Resumption
    from tutee.units import parse_offset, parse_seconds, parse_share

    recipe, has_cards = recipe_name(recipe), card or bool(card_for)
    given, hard = cast.named("--teacher", teacher, None), RECIPES[recipe].hard
    checked = cast.named("--calibrate", calibrate, list(given))
    teachers = {name: cast.teacher(name, own, checked.get(name), hard, independent) for name, own in given.items()}
    labeller = cast.labeller(rules, teachers)
    names = list(labeller.lessons)
    starts, outs = cast.for_each("--student", student, names), cast.for_each("--out", out, names)
    sources = feeds.sources(data, names, labeller.needs, has_broker=bool(broker))
    offsets = {n: parse_offset(t) for n, t in cast.named("--clock-offset", clock_offset, labeller.needs).items()}
    kept = None if checkpoint == "none" else Path(checkpoint or f"{outs[names[0]]}.checkpoint")
    _check_places([rules, *sources.values(), *given.values(), *checked.values()], starts, outs, report, kept)
    if exit_when_ready and not (until_accuracy or until_recall):
        raise TuteeError("--exit-when-ready needs a goal: give --until-accuracy or --until-recall")

    students = {name: cast.student(path, seed, read.options) for name, path in starts.items()}
    students = cast.with_classes(add_class, students)
    goal = parse_share(until_accuracy) if until_accuracy else None
    recalls = cast.recall_goals(until_recall, labeller, students)
    setup = cast.setup(labeller, {"recipe": recipe, "seed": seed, "goal": (goal, recalls), "card": has_cards})
    every = parse_seconds(checkpoint_every) if checkpoint_every else None
    in_place = any(path.exists() and path.samefile(starts[name]) for name, path in outs.items())
    resumption = Resumption(kept, every, setup, students, outs, in_place)
    if learners := None if restart else resumption.learners():
        note(f"Going on from {kept}")
    else:
        carded = tutee.Pool(card_for) if card_for else card
        learners = {
            name: tutee.Learner(model, recipe, seed=seed, until_accuracy=goal, until_recall=recalls[name], card=carded)
            for name, model in students.items()
        }
    room = Classroom(labeller, learners)
    awaited = [learner for name, learner in learners.items() if exit_when_ready and (goal or recalls[name])]

    wiring = feeds.Wiring(sources, read.options, pair_by, follow, broker, offsets, parse_seconds(patience))
    with wiring.opened(labeller, students) as (opened, pairing):
        resumption.resume(flow := Flow(room, opened, pairing, true_labels))
        _run(flow, resumption, awaited, as_json)
    if not any(learner.seen for learner in learners.values()):
        why = room.first_fault or "the stream is empty"
        raise TuteeError(f"no sample could be used, so nothing was written: {why}")
    if has_cards:
        _write_cards(learners, outs)
    if report:
        tutee.write_report(learners, report)
    if as_json:
        statuses = {name: learner.status.model_dump() for name, learner in learners.items()}
        facts = {"students": statuses, "skipped": room.skipped, "unheard": flow.unheard, "notes": flow.notes}
        print(json.dumps(facts))
    else:
        note(_summary(flow, None))


def _check_places(
    inputs: Sequence[str], starts: Mapping[str, Path], outs: Mapping[str, Path], report: Path | None, kept: Path | None
) -> None:
    for name, path in outs.items():  # A student may go on in its own file.
        others = [start for other, start in starts.items() if other != name or start.suffix.lower() != ".onnx"]
        options.check_out(path, *inputs, *others, *(out for other, out in outs.items() if other != name))
    options.check_out(report, *inputs, *starts.values(), *outs.values())
    options.check_out(kept, *inputs, *starts.values(), *outs.values(), report)


def _run(flow: "Flow", resumption: "Resumption", awaited: Sequence["tutee.Learner"], as_json: bool) -> None:
    """However it ends, what was learned is saved."""
    if not as_json:
        write_csv([_HEADER])
    is_live, finished = any(feed.live for feed in flow.feeds), False
    with (
        stoppable(lambda: flow.is_fetching) as stop,
        live_text(lambda: _summary(flow, flow.feeds[0].length)) as refresh,
        closing(flow.steps()) as steps,
    ):
        try:
            for verdicts in steps:
                if as_json:
                    sys.stdout.writelines(json.dumps(dict(zip(_HEADER, v, strict=True))) + "\n" for v in verdicts)
                elif verdicts:
                    write_csv(verdicts)
                if verdicts and is_live:  # Someone may be waiting for this answer before sending more.
                    sys.stdout.flush()
                refresh()
                resumption.save_if_due(flow)
                if stop.is_set() or (awaited and all(learner.ready for learner in awaited)):
                    break
            finished = not stop.is_set()
        finally:
            resumption.save(flow, finished)


def _write_cards(learners: Mapping[str, "tutee.Learner"], outs: Mapping[str, Path]) -> None:
    from tutee.pool.description import SUFFIX

    for name, learner in learners.items():
        learner.card.save(path := outs[name].with_suffix(SUFFIX))
        note(f"Wrote {path}")


def _summary(flow: "Flow", total: int | None) -> str:
    room, length = flow.room, f", in a stream of {total}" if total else ""
    parts = [f"Student {name}{length}\n{learner.status}" for name, learner in room.learners.items()]
    parts += [f"{count} samples had no output from {name}" for name, count in flow.unheard.items()]
    parts += map(printable, flow.notes.values())
    if room.first_fault:
        parts.append(f"{room.skipped} skipped. The first: {printable(room.first_fault)}")
    return "\n\n".join(parts)
