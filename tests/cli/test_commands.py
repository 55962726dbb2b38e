import csv
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from synthetic import person, snapshot

import tutee


def test_from_training_to_predicting(run):
    assert json.loads(run("train source.npz --architecture TPN-S -o s.onnx --json").out)["architecture"] == "tpn-s"
    assert run("pool create fresh").status == run("pool add fresh seven s.onnx source.npz").status == 0
    assert [entry["name"] for entry in json.loads(run("pool list fresh --json").out)] == ["seven"]
    assert "chosen: 1 of 1" in run("onboard fresh new.npz -o n.onnx --recipe hat --b 0.2 --memory 30kB").out
    assert "made by hat from seven" in run("inspect n.onnx").out
    rows = list(csv.DictReader(run("predict n.onnx source.npz").out.splitlines()))
    assert [row["class"] for row in rows] == tutee.Model.load("n.onnx").predict(person(7), unknown=True)
    assert run("pool remove fresh seven").status == run("pool verify fresh").status == 0
    assert run("pool list fresh").out == "The pool is empty\n"


def test_verify_fails_on_damage(run):
    next(Path("pool/objects").iterdir()).write_bytes(b"")
    result = run("pool verify pool")
    assert (result.status, "is damaged" in result.out) == (1, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train missing.npz -o x.onnx", "cannot read missing.npz"),
        ("train m.onnx -o x.onnx", "is a model"),
        ("train source.npz -o nowhere/x.onnx", "folder that exists"),
        ("train source.npz -o source.npz", "own input"),
        ("train source.npz -o x.onnx --seed -1", "seed"),
        ("train source.npz", "--out"),
        ("predict source.npz source.npz", "not an ONNX model"),
        ("predict m.onnx source.npz --rows some", "--rows"),
        ("predict m.onnx nan.npz", "NaN"),
        ("onboard nowhere new.npz -o x.onnx", "no pool"),
        ("onboard pool two.npz -o x.onnx", "pick one with --domain"),
        ("onboard pool new.npz -o x.onnx --memory big", "not a size"),
        ("onboard pool new.npz -o x.onnx --latency 2", "not a duration"),
        ("onboard pool new.npz -o x.onnx --eta 0.5", "add --recipe hat"),
        ("onboard pool new.npz -o x.onnx --recipe hat --b high", "b must be"),
        ("pool add pool ../x m.onnx source.npz", "cannot name"),
        ("pool add pool person-0 m.onnx source.npz", "already taken"),
        ("pool create m.onnx", "cannot create"),
        ("demo pool", "not empty"),
        ("fly", "No such command"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(run, tmp_path, line, message):
    np.savez("nan.npz", x=np.full((2, 3, 32), np.nan))
    np.savez("two.npz", x=person(0).x[:2], domain=[0, 1])
    before = snapshot(tmp_path)
    result = run(line)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert snapshot(tmp_path) == before


def test_class_names_stay_text(run, model):
    model.with_metadata(classes=("=1+1", "a,b", "\x1b[2J", "[bold]")).save("odd.onnx")
    rows = csv.DictReader(run("predict odd.onnx source.npz").out.splitlines())
    assert {"'=1+1", "a,b"} <= {row["class"] for row in rows}
    assert r"\x1b[2J, [bold]" in run("inspect odd.onnx").out


def test_a_terminal_gets_a_progress_bar_and_stdout_only_the_result(run):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tutee", "train", "source.npz", "-o", "s.onnx", "--json"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            screen += chunk
    os.close(ours)
    assert json.loads(process.communicate()[0])["architecture"] == "tpn-m"
    assert b"Training" in screen


def test_suggestions_and_unknown(run):
    assert len(json.loads(run("onboard pool new.npz -o n.onnx --suggest 3 --json").out)["suggested"]) == 3
    np.savez("odd.npz", x=person(20, ["climb"]).x)
    assert "unknown" in run("predict n.onnx odd.npz").out
    assert "unknown" not in run("predict n.onnx odd.npz --no-unknown").out
    np.savez("odd.npz", x=(odd := person(20, ["climb"]).x), y=["run"] * len(odd))
    result = json.loads(run("predict n.onnx odd.npz --json").out)
    answers = [row["class"] for row in result["predictions"]]
    assert (result["accuracy"], result["unknown"]) == (answers.count("run") / len(odd), answers.count("unknown"))
