"""Time and peak memory of every command and public call, on small input and on ten times as much of one kind."""

import argparse
import contextlib
import io
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from processes import peak_kilobytes, served
from results import table
from torch import nn

import tutee
from tutee.cli.main import main as command_line
from tutee.samples import npz
from tutee.training.conversion import as_onnx

USUAL = {"samples": 600, "channels": 6, "classes": 6, "sources": 8}
STREAM = "stream rules.txt --teacher t=bands.onnx --student bands.onnx --data t=own.npz --data s=new.npz -o out.onnx"
COMMANDS = {
    "train": "train own.npz -o out.onnx",
    "train bands-l": "train own.npz --architecture bands-l -o out.onnx",
    "onboard": "onboard pool new.npz -o out.onnx",
    "onboard a log": "onboard pool log.csv -o out.onnx --suggest 10",
    "onboard --report": "onboard pool new.npz -o out.onnx --report out.html",
    "onboard --flash": "onboard pool new.npz -o out.onnx --flash 1MB",
    "onboard hat": "onboard pool new.npz -o out.onnx --recipe hat",
    "onboard over HTTP": "onboard {url} new.npz -o out.onnx",
    "onboard into tpn-m": "onboard pool new.npz -o out.onnx --architecture tpn-m",
    "evaluate": "evaluate people.npz --recipe auto --architecture bands-l --targets 2",
    "adopt": "adopt foreign.onnx own.npz --classes {classes} -o out.onnx",
    "predict": "predict bands.onnx new.npz",
    "predict a log": "predict bands.onnx log.csv",
    "inspect": "inspect bands.onnx",
    "pool create": "pool create fleet",
    "pool fill": "pool fill pool people.npz --architecture bands-l",
    "pool add": "pool add pool added bands.onnx own.npz --replace",
    "pool add over HTTP": "pool add {url} added bands.onnx own.npz --replace",
    "pool list": "pool list pool",
    "pool get": "pool get pool source-1 -o out.onnx",
    "pool verify": "pool verify pool",
    "pool remove": "pool remove pool source-1",
    "expand": "expand pool targets -o fleet --workers 1",
    "stream": STREAM,
    "teach": "teach t=bands.onnx own.npz",
    "export int8": "export bands.onnx --to int8 --check own.npz -o out.onnx",
    "export c": "export bands.onnx --to c --check own.npz -o out.c",
    "profile": "profile",
}
_LOADED = "import tutee; own = tutee.read('own.npz'); "
CALLS = {
    "Classifier": "tutee.Classifier('pool').fit(own.x, own.labels).predict(own.x)",
    "start_student": "tutee.start_student(own)",
    "Learner.learn_one": "[*map(tutee.Learner(tutee.Model.load('bands.onnx')).learn_one, own.x, own.labels)]",
}
"""The public calls that no command above makes as they are."""
SERVE = "serve"


def person(seed, samples, channels, classes, **_):
    rng, shared = np.random.default_rng(seed), np.random.default_rng(0)
    paces, sizes = shared.uniform(0.1, 1.5, (2, classes, channels, 1))
    y = np.arange(samples) * classes // samples
    waves = sizes[y] * np.sin(paces[y] * np.arange(100) + rng.uniform(0, 6, (samples, 1, 1)))
    x = rng.uniform(0.8, 1.2, (channels, 1)) * waves + 0.5 * rng.standard_normal(waves.shape)
    return tutee.Samples(x, [f"c{c}" for c in y], rate_hz=50, channels=[f"a{i}" for i in range(channels)])


def prepare(sizes):
    """The files that `COMMANDS` name, in the current folder."""
    own, new = person(1000, **sizes), person(1001, **sizes)
    npz.write(Path("own.npz"), own)
    npz.write(Path("new.npz"), new.with_labels([label if i % 10 == 0 else None for i, label in enumerate(new.labels)]))
    Path("targets").mkdir()
    for i in range(4):
        shutil.copy("new.npz", f"targets/new-{i}.npz")
    rows = new.x.transpose(0, 2, 1).reshape(-1, sizes["channels"])
    np.savetxt("log.csv", rows, "%.4f", ",", header=",".join(new.channels), comments="")
    Path("rules.txt").write_text("".join(f"t.{name} => s.{name}\n" for name in own.classes))
    people = [person(2000 + i, **sizes) for i in range(3)]
    x, labels = np.concatenate([one.x for one in people]), own.labels * len(people)
    domain = np.repeat([f"person-{i}" for i in range(len(people))], len(own))
    npz.write(Path("people.npz"), tutee.Samples(x, labels, rate_hz=50, channels=own.channels, domain=domain))
    layers = nn.Conv1d(sizes["channels"], 16, 9), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten()
    foreign = nn.Sequential(*layers, nn.Linear(16, sizes["classes"]))
    Path("foreign.onnx").write_bytes(as_onnx(foreign, own.layout.shape, channels_last=False))
    (model := tutee.train(own, "bands-l")).save("bands.onnx")
    pool = tutee.Pool.create("original")
    for i in range(sizes["sources"]):
        pool.add(f"source-{i}", model, person(i, **sizes | {"samples": 600}))
    shutil.copytree("original", "served")
    return own.classes


def _reset():
    for name in ("pool", "fleet", os.environ["TUTEE_CACHE"]):
        shutil.rmtree(name, ignore_errors=True)
    for name in ("to-label.csv", "out.onnx.checkpoint"):
        Path(name).unlink(missing_ok=True)
    shutil.copytree("original", "pool")


def warm(arguments):
    """In this process, once the libraries are loaded."""
    for _ in range(2):
        _reset()
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            if arguments[0] == "-c":
                exec(arguments[1], {})
            else:
                assert command_line(arguments[2:]) == 0
    return f"{time.perf_counter() - start:.2f}"


def cold(arguments):
    """Seconds and peak megabytes. GNU time reports them, since a child would inherit this process's peak."""
    _reset()
    command = ["time", "--format", "%e %M", sys.executable, *arguments]
    seconds, kilobytes = subprocess.run(command, capture_output=True, check=True).stderr.split()[-2:]
    return _cell(float(seconds), kilobytes)


def _cell(seconds, kilobytes):
    return f"{seconds:.1f}, {int(kilobytes) / 1000:.0f}"


def measure(names, grown):
    """By name, the cells for one size. The server's are its start, and its peak over all that it was asked."""
    classes = prepare({kind: size * (10 if kind == grown else 1) for kind, size in USUAL.items()})
    start, cells = time.perf_counter(), {}
    with served("served") as (url, os.environ["TUTEE_TOKEN"], process):
        started = time.perf_counter() - start
        for name in names:
            line = COMMANDS.get(name, "").format(url=url, classes=",".join(classes))
            arguments = ["-m", "tutee", *shlex.split(line)] if line else ["-c", _LOADED + CALLS[name]]
            cells[name] = [cold(arguments)] if grown else [warm(arguments), cold(arguments)]
            print(name, grown, cells[name], file=sys.stderr)
        peak = peak_kilobytes(process)
    return cells | {SERVE: [""] * (not grown) + [_cell(started, peak)]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", nargs="+", default=COMMANDS | CALLS, choices=COMMANDS | CALLS)
    parser.add_argument("--grow", nargs="*", default=USUAL, choices=USUAL)
    args = parser.parse_args()
    rows, os.environ["TUTEE_CACHE"] = {name: [] for name in (*args.commands, SERVE)}, "cache"
    for grown in (None, *args.grow):
        with tempfile.TemporaryDirectory() as place, contextlib.chdir(place):
            for name, cells in measure(args.commands, grown).items():
                rows[name] += cells
    table(["Command", "Warm, s", "Cold, s and MB", *(f"10× {kind}" for kind in args.grow)], rows)


if __name__ == "__main__":
    main()
