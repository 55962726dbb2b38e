import csv
import io
import json
import os
import pty
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from synthetic import CLASSES, accuracy, person

import tutee
from tutee.reading import watching

RECORDED = "stream rules.txt --teacher t=m.onnx --student first.npz --data t=t.npz --data s=s.npz -o out.onnx"
SWITCH = "stream 'switch.on => s.sit; otherwise => s.walk' --teacher switch=off,on --student m.onnx -o out.onnx"


@pytest.fixture(autouse=True)
def stream(run):
    """The student sees the teacher's samples with the channels reversed."""
    samples = person(0, sitting=1, rows=20)
    samples = samples[np.random.default_rng(0).permutation(len(samples))]
    first = [samples.labels.index(name) for name in CLASSES]
    np.savez("t.npz", x=samples.x)
    np.savez("s.npz", x=samples.x[:, ::-1])
    np.savez("first.npz", x=samples.x[first, ::-1], y=CLASSES)
    Path("rules.txt").write_text("".join(f"t.{name} => s.{name}\n" for name in CLASSES))
    return samples


def line(x, **fields):
    return json.dumps({"s": x.tolist(), **fields}) + "\n"


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.out)))


@pytest.mark.parametrize("recipe", ["auto", "kt"])
def test_recorded_files_teach_a_student(run, stream, recipe):
    done = run(f"{RECORDED} --recipe {recipe}")
    assert [row["label"] for row in rows_of(done)] == list(stream.labels)
    assert "240 seen, 240 learned" in done.err
    assert accuracy(tutee.Model.load("out.onnx"), tutee.Samples(stream.x[:, ::-1], stream.labels)) > 0.95


def test_one_file_holds_every_sensor_and_bad_rows_are_skipped(run, stream):
    mine, teachers = stream.x[:, ::-1].copy(), stream.x.copy()
    mine[3, 0, 0], teachers[5] = np.nan, np.inf
    np.savez("both.npz", x=mine, x_t=teachers, y=["sit", "fly"] + [""] * 238)
    command = "stream rules.txt --teacher t=m.onnx --student first.npz --data both.npz -o out.onnx --json"
    *verdicts, summary = map(json.loads, run(command).out.splitlines())
    assert [v["id"] for v in verdicts if v["state"] == "skipped"] == [1, 3, 5]
    assert (verdicts[0]["label"], summary["skipped"], summary["students"]["s"]["learned"]) == ("sit", 3, 237)
    assert json.loads(run(f"{command} --no-true-labels").out.splitlines()[-1])["skipped"] == 2


def test_json_lines_with_a_calibrated_signal(run, stream):
    cases = [{"switch": 300 + i, "label": "off"} for i in range(5)] + [{"switch": i, "label": "on"} for i in range(5)]
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    x = stream.x[0]
    lines = ["\ufeff" + line(x, Switch=3, id="=1+1"), "\r\n", line(x), "{oops\n", "[1]\n", line(x[:2], switch=3)]
    Path("in.jsonl").write_text("".join([*lines, line(x, switch=305, label="run")]))
    done = run(f"{SWITCH} --calibrate cases.jsonl --data in.jsonl")
    assert [(row["id"], row["label"], row["state"]) for row in rows_of(done)] == [
        ("'=1+1", "sit", "learned"),
        ("1", "", "answered"),
        *((str(row), "", "skipped") for row in (2, 3, 4)),
        ("5", "run", "learned"),
    ]
    assert "1 samples had no output from switch" in done.err


def test_it_ends_when_ready(run, stream):
    np.savez("s.npz", x=stream.x[:, ::-1], y=stream.labels)
    done = run(f"{RECORDED} --until-accuracy 60% --until-recall s.sit=0.5 --exit-when-ready")
    assert 40 <= len(rows_of(done)) < 240
    assert "State      ready" in done.err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("s=s.npz", "s=first.npz", "differ in length, so their rows cannot be paired: 4 for s, 240 for t"),
        ("s=s.npz", "s=short.npz", "takes samples of shape (3, 32)"),
        ("s=s.npz", "s=nan.npz", "no sample could be used"),
        ("--data t=t.npz", "", "give --data t=FILE"),
        ("--data t=", "--data u=", "names u, which is not among s, t"),
        ("--teacher t=", "--teacher u=", "rules.txt: line 1, column 1: there is no teacher named t"),
        ("--teacher t=", "--teacher ", "needs a name"),
        (
            "t=m.onnx --student first.npz --data t=t.npz --data s=s.npz",
            "t=jump,run,sit,walk --student first.npz --data s.npz",
            "nothing named t",
        ),
        ("rules.txt", "m.onnx", "not text"),
        ("out.onnx", "m.onnx", "own input"),
        ("-o ", "--until-accuracy 95 -o ", "not a share"),
        ("-o ", "--until-recall fly=0.9 -o ", "for one of jump"),
        ("-o ", "--exit-when-ready -o ", "needs a goal"),
        ("-o ", "--calibrate t.npz -o ", "has no labels"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, stream, old, new, message):
    np.savez("short.npz", x=stream.x[..., :9])
    np.savez("nan.npz", x=stream.x * np.nan)
    done = run(RECORDED.replace(old, new))
    assert done.status == 2
    assert message in done.err.splitlines()[-1]
    assert not Path("out.onnx").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_live_stream_is_answered_at_once_shown_on_a_terminal_and_saved_when_stopped(stream, model, stop):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "tutee", *shlex.split(SWITCH), "--json"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        text=True,
    ) as process:
        for x in stream.x[:3]:
            print(line(x, switch=True), end="", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["label"] == "sit"
        process.send_signal(stop)
        assert process.wait(30) == 0
    assert b"1 seen, 1 learned" in os.read(screen, 10_000)
    assert tutee.Model.load("out.onnx").content != model.content


def test_a_student_goes_on_in_its_own_file_with_a_new_class_and_a_teacher_of_many(run, stream, model):
    Path("in.jsonl").write_text(line(stream.x[0], label="swim") + line(stream.x[1], swich="on"))
    command = SWITCH.replace("off,on", ",".join(["on", *(f"position-{i}" for i in range(40))]))
    done = run(f"{command.replace('out.onnx', 'm.onnx')} --add-class swim --data in.jsonl")
    assert [row["state"] for row in rows_of(done)] == ["learned", "answered"]
    assert tutee.Model.load("m.onnx").classes == [*model.classes, "swim"]


def test_logs_as_the_stream_and_a_table_of_checked_cases(run, stream):
    def log(name, times):
        rows = np.c_[times / 50, stream.x[:20].transpose(0, 2, 1).reshape(-1, 3)]
        np.savetxt(name, rows, delimiter=",", header="time,ax,ay,az", comments="")

    steps = np.arange(20 * 32)
    log("log.csv", steps), log("gappy.csv", steps + 100 * (steps >= 64))
    Path("switch.csv").write_text("Switch\n" + "3\n300\n" * 10)
    Path("cases.csv").write_text("switch;label\n1,5;on\n4;on\n290;off\n310;off\n")
    done = run(f"{SWITCH} --calibrate cases.csv --data s=log.csv --data switch=switch.csv")
    assert [row["label"] for row in rows_of(done)] == ["sit", "walk"] * 10
    logs = "stream rules.txt --teacher t=m.onnx --student m.onnx --data s=log.csv -o o.onnx --data t="
    assert "out of step at row 2" in run(f"{logs}gappy.csv --pair-by row").err
    assert [row["label"] for row in rows_of(run(f"{logs}gappy.csv"))][:8] == [
        *stream.labels[:2],
        "",
        "",
        "",
        *stream.labels[2:5],
    ]
    log("later.csv", steps + 30_000)
    assert (
        "no time in common: if their clocks differ, say by how much, as in --clock-offset t=600"
        in run(f"{logs}later.csv").err
    )
    assert [row["label"] for row in rows_of(run(f"{logs}later.csv --clock-offset 10min"))] == list(stream.labels[:20])
    log("late.csv", steps + 64)
    refused = run(f"{logs}late.csv --pair-by row")
    assert (refused.status, "--clock-offset t=1.280s" in refused.err) == (2, True)
    vouched = run(f"{logs}late.csv --pair-by row --clock-offset 1.28s")
    assert [row["label"] for row in rows_of(vouched)] == list(stream.labels[:20])
    lines = Path("log.csv").read_text().splitlines()
    Path("both.csv").write_text("".join(f"{a},{b}\n" for a, b in zip(lines, ["switch", *steps // 32 % 2], strict=True)))
    assert [row["label"] for row in rows_of(run(f"{SWITCH} --data both.csv"))] == ["walk", "sit"] * 10


def test_a_line_that_is_too_long_ends_the_stream_and_keeps_what_was_learned(run, stream, monkeypatch):
    monkeypatch.setattr(watching, "_LONGEST_LINE", 5000)
    Path("in.jsonl").write_text(line(stream.x[0], switch=1) + line(stream.x[:9], switch=1).rstrip())
    for flags in ("", "--follow --restart"):
        done = run(f"{SWITCH} --data in.jsonl {flags}")
        assert (done.status, "in.jsonl has a line of more than 5" in done.err) == (2, True)
    assert tutee.Learner.load("out.onnx.checkpoint").seen == 1


@pytest.mark.parametrize(
    ("command", "unused"),
    [("teach t=m.onnx t.npz", {"numba"}), (f"{SWITCH} --data both.npz", {"duckdb", "tutee.pool"})],
)
def test_a_command_loads_no_slow_library_that_it_does_not_use(stream, command, unused):
    np.savez("both.npz", x=stream.x[:4], switch=[0, 1, 0, 1])
    code = "import sys; from tutee.cli.main import main; assert main() == 0; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, *shlex.split(command)], text=True).split()
    assert ("onnxruntime" in loaded, unused.intersection(loaded)) == (True, set())
