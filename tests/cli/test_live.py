"""Teachers and students in processes of their own, with live input and a real broker."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from network import TUTEE, Broker, certificate, process, unreliable
from PIL import Image
from synthetic import accuracy, person

import tutee
from tutee.cli import demo_line
from tutee.reading import video

SWITCH = "stream 'switch.on => s.sit; otherwise => s.walk' --teacher switch=off,on --student m.onnx -o out.onnx"


@contextmanager
def started(line, **options):
    with process(*TUTEE, *shlex.split(line), stdin=subprocess.PIPE, stderr=subprocess.PIPE, **options) as running:
        yield running


def until(stream, text):
    """The next line that holds the text."""
    return next(line for line in stream if text in line)


def say(running, **fields):
    print(json.dumps(fields), file=running.stdin, flush=True)


def test_the_production_line_of_the_manual_though_messages_go_astray(run, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/devices.md").read_text().replace("\\\n", " ")
    commands = re.findall(
        r"^tutee (.*?)(?: >.*)?$", re.search(r"```console\n(tutee demo.*?)```", manual, re.S)[1], re.M
    )
    drawing, training, learning, teaching, predicting = commands
    assert run(drawing).status == 0
    os.chdir("line")
    assert run(training).status == 0
    with (
        Broker(tmp_path) as broker,
        unreliable(broker, "worker", 0.05) as lossy,
        Path("answers.csv").open("w") as answers,
    ):
        learning = [*TUTEE, *shlex.split(learning.replace("mqtt://127.0.0.1", broker.url))]
        with subprocess.Popen(learning, stdout=answers, stderr=subprocess.PIPE, text=True) as student:
            until(student.stderr, "Listening")
            assert run(re.sub(r"--speed \d+", "--speed 400", teaching.replace("mqtt://127.0.0.1", lossy))).status == 0
            assert student.wait(120) == 0
    is_bad = demo_line.write_line(tmp_path / "again")
    perfect = tutee.Learner(tutee.start_student(tutee.read("part-examples")))
    for (_, x), bad in zip(video.frames("parts.mp4", perfect.model.layout), is_bad, strict=True):
        perfect.learn_one(x, "bad" if bad else "good")
    best = accuracy(perfect.model, tutee.read("parts-later"))
    assert json.loads(run(f"{predicting} --json").out)["accuracy"] >= best - 0.03 > 0.9


def test_both_ends_ride_out_a_restart_of_the_broker(run, tmp_path):
    x, broker = person(0).x[0].tolist(), Broker(tmp_path)
    flags = f"--broker {broker.url}/site/7"
    with started(f"{SWITCH} {flags} --pair-by id") as student, started(f"teach switch=off,on {flags}") as teacher:
        with broker:
            until(student.stderr, "Listening on site/7/switch")
            say(student, id="a", s=x)
            assert until(student.stdout, "a,").endswith(",,waiting\n")
            say(teacher, id="a", switch=1)
            assert until(student.stdout, "a,").endswith(",sit,learned\n")
        until(teacher.stderr, "Lost the broker")
        say(student, id="b", s=x)
        say(teacher, id="b", switch=0)
        with broker:
            assert until(student.stdout, "learned").startswith("b,")
            say(student, id="c", s=x)
            until(student.stdout, "c,")
            student.send_signal(signal.SIGTERM)
            assert student.wait(30) == 0
            with started(f"{SWITCH} {flags} --pair-by id") as resumed:
                until(resumed.stderr, "Listening")
                say(teacher, id="c", switch=1)
                assert until(resumed.stdout, "c,").endswith(",sit,learned\n")
            teacher.stdin.close()
            assert (teacher.wait(30), until(teacher.stderr, "outputs")) == (0, "3 outputs\n")


def test_a_password_and_tls(run, tmp_path, monkeypatch):
    cert, key, authority = certificate(tmp_path)
    subprocess.run(["mosquitto_passwd", "-b", "-c", "passwords", "line", "s3cret"], check=True)
    Path("said.jsonl").write_text('{"time": 1, "switch": 1}\n')
    with Broker(tmp_path, f"certfile {cert}", f"keyfile {key}", f"password_file {tmp_path}/passwords") as broker:
        teach = f"teach switch=off,on said.jsonl --broker mqtts://line@127.0.0.1:{broker.port}"
        assert "certificate verify failed" in run(teach).err
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        assert "refused (Not authorized)" in run(teach).err
        monkeypatch.setenv("TUTEE_MQTT_PASSWORD", "s3cret")
        assert run(teach).err == "1 outputs\n"
        assert "check mqtt or mqtts" in run(teach.replace("mqtts", "mqtt")).err
        assert "s3cret" not in run(teach.replace("line@", "line:s3cret@")).err


@pytest.mark.parametrize("first_column", ["time", "index"])
def test_a_growing_log_is_followed_and_not_learned_twice_after_a_restart(run, first_column):
    x = person(0, rows=1).x.transpose(0, 2, 1).reshape(-1, 3)
    lines = [f"{i / 50},{a},{b},{c},{i // 32 % 2}\n" for i, (a, b, c) in enumerate(x)]
    with Path("log.csv").open("w", buffering=1) as log:
        log.write(f"{first_column},ax,ay,az,switch\n")
        for first in (0, 4):
            with started(f"{SWITCH} --data log.csv --follow") as student:
                log.writelines(lines[32 * first + bool(first) : 32 * (first + 4) + 1])
                learned = [until(student.stdout, "learned").split(",") for _ in range(4)]
                student.send_signal(signal.SIGTERM)
                assert student.wait(30) == 0
            assert [(float(row[0]), row[3]) for row in learned] == [
                (pytest.approx(0.64 * i), "sit" if i % 2 else "walk") for i in range(first, first + 4)
            ]
    assert tutee.Learner.load("out.onnx.checkpoint").seen == 8


def test_a_pipe_that_ended_is_gone_on_from(run):
    for count in (1, 2):
        with started(f"{SWITCH} --json") as student:
            say(student, s=person(0).x[count].tolist(), switch=1)
            student.stdin.close()
            assert json.loads(until(student.stdout, "students"))["students"]["s"]["learned"] == count


def test_a_teachers_recording_as_people_write_it(run):
    def labels(teacher, flags=""):
        done = run(f"{SWITCH} --data s=s.jsonl --data switch={teacher} {flags}")
        return [line.split(",")[3] for line in done.out.splitlines()[1:]] or done.err

    x, states = person(0).x[0].tolist(), ["on", "off", "off", "on"] * 10
    Path("s.jsonl").write_text("\n".join(json.dumps({"id": i, "time": 1.8e9 + 9 * i, "s": x}) for i in range(40)))
    said = [json.dumps({"time": 1.8e12 + 9000 * i, "switch": state}) for i, state in enumerate(states)]
    Path("swapped.jsonl").write_text("\n".join(said[20:] + said[:20]))
    Path("ids.csv").write_text(
        "Checked\n\nID;Switch\n" + "".join(f"{i};{states[i].upper()}\n" for i in range(39, -1, -1))
    )
    Path("times.csv").write_text("time,switch\n" + "".join(f"{1.8e9 + 9 * i},{states[i]}\n" for i in range(40)))
    expected = ["sit" if state == "on" else "walk" for state in states]
    assert labels("swapped.jsonl") == labels("ids.csv", "--pair-by id") == labels("times.csv") == expected
    Path("shuffled.jsonl").write_text("\n".join(np.random.default_rng(0).permutation(said)))
    Path("wild.jsonl").write_text("\n".join([*said[:3], '{"time": 3e9, "switch": "on"}', *said[3:]]))
    assert labels("shuffled.jsonl") == labels("wild.jsonl") == expected
    again = [json.dumps({"time": 1.8e12 + 9000 * i + 100, "switch": "on"}) for i in range(-3, 40)]
    Path("twice.jsonl").write_text("\n".join(said + again))
    assert "the times of twice.jsonl go back" in labels("twice.jsonl")


def test_a_watched_folder_passes_over_a_bad_file_until_it_is_replaced(run):
    rng = np.random.default_rng(0)
    examples = np.array([demo_line.worker(bool(i), rng) for i in range(2)])
    tutee.start_student(tutee.Samples(examples.transpose(0, 3, 1, 2), ["idle", "removes"])).save("w.onnx")
    Path("in").mkdir()
    Image.fromarray(examples[0]).save("in/old.png")
    with started("teach worker=w.onnx in --follow") as teacher:
        assert json.loads(teacher.stdout.readline())["id"] == "old"
        Path("in/cut.png").write_bytes(Path("in/old.png").read_bytes()[:99])
        until(teacher.stderr, "cut.png cannot be read")
        Image.fromarray(examples[1]).save("in/cut.png")
        said = json.loads(teacher.stdout.readline())
    assert (said["id"], said["seq"], abs(said["time"] - time.time()) < 60) == ("cut", 2, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("teach time=off,on new.npz", "cannot name a teacher"),
        ("teach a=m.onnx film.mp4", "gives pictures"),
        ("teach a=m.onnx new.npz --follow", "text logs and folders"),
        ("teach a=m.onnx new.npz --broker 127.0.0.1", "write the broker as"),
        (f"{SWITCH} --data s=new.npz --data switch=new.npz --pair-by time", "no times"),
        (f"{SWITCH.replace('.on ', '.on within 5s ')} --data new.npz --pair-by row", "cannot be paired by row"),
    ],
)
def test_mistakes(run, line, message):
    assert ((done := run(line)).status, message in done.err) == (2, True), done.err
