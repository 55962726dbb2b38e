"""KILLS sets how often a stream is killed."""

import json
import os
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from network import TUTEE, process
from synthetic import CLASSES, person

import tutee
from tutee.cli.main import main
from tutee.streaming import checkpoint, replay

KILLS = int(os.environ.get("KILLS", 4))
STORED = Path(__file__).with_name("format-1.checkpoint")


@pytest.mark.parametrize(("recipe", "architecture"), [("auto", "tpn-s"), ("auto", "bands-l"), ("kt", "tpn-s")])
def test_a_learner_goes_on_bit_for_bit(model, tmp_path, monkeypatch, recipe, architecture):
    monkeypatch.setattr(replay, "_MOST_SAMPLES", 150)
    stream = person(3, rows=60)[np.random.default_rng(0).permutation(720)]
    labeller = tutee.Labeller("; ".join(f"t.{name} => s.{name}" for name in CLASSES), t=tutee.Teacher(model))
    labels = [
        label if i % 7 == 0 else labeller(t=x)["s"]
        for i, (x, label) in enumerate(zip(stream.x, stream.labels, strict=True))
    ]
    labels[400:] = [CLASSES[(CLASSES.index(label) + 1) % 4] for label in stream.labels[400:]]
    start = model if architecture == "tpn-s" else tutee.start_student(person(1))

    def outcome(stops):
        learner, answers = tutee.Learner(start, recipe, seed=5, until_accuracy=0.6, card=True), []
        for row, (x, label) in enumerate(zip(stream.x, labels, strict=True)):
            if row == 600:
                learner.add_class("swim")
            if row in stops:
                learner.save(tmp_path / "state")
                learner = tutee.Learner.load(tmp_path / "state")
            answers.append(learner.learn_one(x, label))
        return learner.model.content, learner.status, learner.card, learner.history, answers

    calm = outcome(())
    assert calm == outcome({0, 33, 210, 430, 601, 700})
    assert calm[1].drifts > 0
    assert stat.S_IMODE((tmp_path / "state").stat().st_mode) == 0o600
    assert not any(x[0, :4].tobytes() in calm[0] for x in stream.x)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda b: b[:-1], "damaged"),
        (lambda b: b[:999] + b"\xff" + b[1000:], "damaged"),
        (lambda b: b[:16] + b"\x02" + b[17:], "newer than 1"),
        (lambda b: b"other", "not a checkpoint"),
    ],
)
def test_a_bad_checkpoint_is_named(model, tmp_path, spoil, message):
    tutee.Learner(model).save(path := tmp_path / "state")
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(tutee.TuteeError, match=message):
        tutee.Learner.load(path)


def test_a_stored_checkpoint_of_format_1_opens():
    learner = tutee.Learner.load(STORED)
    assert (learner.status.learned, learner.learn_one([3.0, 0.0], "high"), learner.card.card.rows) == (50, "high", 51)


@pytest.fixture
def line(tmp_path, monkeypatch, model):
    """A command that pairs two files by time."""
    monkeypatch.chdir(tmp_path)
    model.save("m.onnx")
    stream = person(3, ["sit", "walk"], rows=100)[np.random.default_rng(0).permutation(600)]
    samples = [{"time": 4 * i, "s": x.tolist()} for i, x in enumerate(stream.x)]
    said = [{"time": t, "t": int(t % 4 == 3 and stream.labels[min(t // 4, 599)] == "sit")} for t in range(2405)]
    for name, rows in (("s", samples), ("t", said)):
        Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    rules = "t.on within 2s..5s => s.sit; otherwise => s.walk"
    return [
        "stream",
        rules,
        "--teacher",
        "t=off,on",
        "--student",
        "m.onnx",
        "--data",
        "s=s.jsonl",
        "--data",
        "t=t.jsonl",
    ]


def stopped(command, rows, how):
    """After it has answered so many rows. Gives the ids of all that it answered."""
    with process(*TUTEE, *command, "--json", env=os.environ | {"PYTHONUNBUFFERED": "1"}) as running:
        lines = [running.stdout.readline() for _ in range(rows)]
        how(running)
        return [json.loads(line)["id"] for line in [*lines, *running.stdout] if line.startswith('{"id"')]


def test_a_stream_that_is_terminated_goes_on_where_it_was(line, capsys):
    assert main([*line, "-o", "calm.onnx"]) == 0
    ids = stopped([*line, "-o", "out.onnx"], 50, lambda running: running.send_signal(signal.SIGTERM))
    assert 50 <= len(ids) < 600
    assert (main([*line, "-o", "out.onnx", "--seed", "1"]), "another seed" in capsys.readouterr().err) == (2, True)
    assert ids + stopped([*line, "-o", "out.onnx"], 0, lambda _: None) == list(range(600))
    assert Path("out.onnx").read_bytes() == Path("calm.onnx").read_bytes()


def test_other_data_is_not_paired_with_what_the_teacher_said_before(line, capsys):
    stopped([*line, "-o", "out.onnx"], 3, lambda running: running.send_signal(signal.SIGTERM))
    Path("s.jsonl").write_text("".join(Path("s.jsonl").read_text().splitlines(keepends=True)[1:]))
    Path("t.jsonl").write_text("".join(f'{{"time": {t}, "t": 0}}\n' for t in range(2405)))
    assert main([*line, "-o", "out.onnx"]) == 0
    assert capsys.readouterr().out.count(",sit,learned") == 0


def test_a_finished_stream_begins_afresh_unless_given_its_own_model(line, capsys):
    def seen(*flags):
        assert main([*line, "-o", "out.onnx", "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out.splitlines()[-1])["students"]["s"]["seen"]

    assert (seen(), seen()) == (600, 600)
    line[line.index("m.onnx")] = "out.onnx"
    assert (seen(), seen("--restart")) == (1200, 600)
    Path("out.onnx.checkpoint").unlink()
    assert (seen("--checkpoint", "none"), Path("out.onnx.checkpoint").exists()) == (600, False)


def test_a_short_run_writes_its_checkpoint_once(line, monkeypatch):
    written = []
    monkeypatch.setattr(checkpoint, "write", lambda _, content: written.append(content["finished"]))
    assert (main([*line, "-o", "out.onnx", "--checkpoint-every", "60min"]), written) == (0, [True])


def test_a_run_is_not_finished_until_the_students_own_file_is_written(line, monkeypatch, capsys):
    def fail(*_):
        raise tutee.TuteeError("no room")

    assert main([*line, "-o", "calm.onnx"]) == 0
    with monkeypatch.context() as patch:
        patch.setattr(tutee.Model, "save", fail)
        assert main([*line, "-o", "m.onnx"]) == 2
    capsys.readouterr()
    assert (main([*line, "-o", "m.onnx"]), capsys.readouterr().out.count("learned")) == (0, 0)
    assert Path("m.onnx").read_bytes() == Path("calm.onnx").read_bytes()


def test_kills_leave_a_checkpoint_that_loads_and_ends_bit_for_bit(line):
    assert main([*line, "-o", "calm.onnx"]) == 0
    rng, original = np.random.default_rng(0), Path("m.onnx").read_bytes()
    command = [*line, "-o", "m.onnx", "--checkpoint-every", "1ms"]
    for kill in range(KILLS):
        stopped(command, 5, lambda running: (time.sleep(rng.uniform(0, 0.2)), running.kill()))
        if tutee.Learner.load("m.onnx.checkpoint").seen > 300 or kill == KILLS - 1:
            assert main(command[:-2]) == 0
            assert (Path("m.onnx").read_bytes(), list(Path().glob(".*.part"))) == (Path("calm.onnx").read_bytes(), [])
            Path("m.onnx.checkpoint").unlink()
            Path("m.onnx").write_bytes(original)


def test_with_no_room_the_earlier_checkpoint_stays_and_the_answers_go_on(line):
    """A limit on the size of files fails a write at that byte, as a full disk does."""
    done = subprocess.run(
        [*TUTEE, *line, "-o", "out.onnx", "--checkpoint-every", "1ms"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.count("learned"), "cannot write" in done.stderr) == (2, 600, True)
    assert 0 < tutee.Learner.load("out.onnx.checkpoint").seen < 600
    saved = Path("out.onnx").read_bytes()
    assert main([*line, "-o", "out.onnx"]) == 0
    assert Path("out.onnx").read_bytes() == saved
