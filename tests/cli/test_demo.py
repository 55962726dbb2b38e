import json
from pathlib import Path


def test_the_demo_beats_the_labels_alone_and_its_commands_work(run, demo, monkeypatch):
    assert demo["accuracy"]["onboarded"] > demo["accuracy"]["labels_only"] + 0.05
    assert (demo["report"]["labelled"], demo["report"]["pool_sources"]) == (7, 9)
    assert demo["accuracy"]["after_stream"] > demo["accuracy"]["before_stream"] + 0.05
    monkeypatch.chdir(demo["folder"])
    commands = Path("commands.sh").read_text().splitlines()
    again = next(line for line in commands if line.startswith("tutee predict new-person.onnx"))
    assert json.loads(run(again.removeprefix("tutee") + " --json").out)["accuracy"] == demo["accuracy"]["onboarded"]
