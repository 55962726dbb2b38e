import csv
import json
from pathlib import Path

import numpy as np
import pytest
from synthetic import CLASSES, person

import tutee
from tutee.cli import suggestions


def write_log(path, x, gain=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = gain * x.transpose(0, 2, 1).reshape(-1, 3)
    stamps = np.datetime64("2024-05-01T12:00:00.000") + 20 * np.arange(len(values))
    path.write_text(
        "time,ax,ay,az\n" + "".join(f"{t},{a},{b},{c}\n" for t, (a, b, c) in zip(stamps, values, strict=True))
    )


def test_from_folders_of_logs_to_predictions_on_a_raw_one(run):
    for number in range(3):
        for name in CLASSES:
            write_log(Path(f"data/p{number}/{name}/take.csv"), person(number, [name]).x)
    run("pool create own")
    command = "pool fill own data --leave-out p2 --window 640ms --architecture bands-l --json"
    assert [entry["name"] for entry in json.loads(run(command).out)] == ["p0", "p1"]
    assert json.loads(run(command).out) == []
    assert run("onboard own data/p2 -o p2.onnx").status == 0
    write_log(Path("later.csv"), person(2, ["run"], sitting=1).x)
    rows = list(csv.DictReader(run("predict p2.onnx later.csv").out.splitlines()))
    assert (rows[1]["time"], {row["class"] for row in rows}) == ("2024-05-01 12:00:00.640", {"run"})


def test_other_units_are_reported_and_not_classified(run, model, caplog):
    write_log(Path("log.csv"), person(1).x, 9.81)
    done = run("predict m.onnx log.csv")
    assert (done.status, done.out) == (2, "")
    assert "times larger than those that the model learned from" in done.err
    assert run("predict m.onnx log.csv --same-units").status == 0
    model.predict(person(1).x)
    assert not caplog.text
    model.predict(person(1).x / 100)
    assert "times smaller" in caplog.text


@pytest.mark.parametrize("data", ["day.csv", "day.npz"])
def test_suggestions_go_round(run, data):
    truth = person(20)
    write_log(Path("day.csv"), truth.x)
    np.savez("day.npz", x=truth.x)

    def fill_in():
        rows = list(csv.DictReader(Path("to-label.csv").read_text().splitlines()))
        for row in rows:
            at = row.get("row") or (np.datetime64(row["start"]) - np.datetime64("2024-05-01T12:00")).astype(int) // 640
            row["label"] = truth.labels[int(at)]
        Path("to-label.csv").write_text("\n".join(";".join(row) for row in [rows[0], *map(dict.values, rows)]))

    command = f"onboard pool {data} -o n.onnx --suggest 4 --json"
    run(command), fill_in()
    assert "may hold your labels" in run(command).err
    report = json.loads(run(f"{command} --labels to-label.csv").out)
    assert (report["labelled"], report["unlabelled"]) == (4, 92)
    fill_in()
    assert json.loads(run(f"{command} --labels to-label.csv").out)["labelled"] == 8


def test_labels_that_look_like_formulas_survive_another_round(tmp_path):
    np.save(data := tmp_path / "a.npy", np.ones((3, 2)))
    kept = [{"row": 0, "label": "+ve"}, {"row": 1, "label": "'tis"}]
    suggestions.write(labels := tmp_path / "to-label.csv", [{"row": 2}], kept)
    assert tutee.read(data, labels=labels).labels == ("+ve", "'tis", None)
