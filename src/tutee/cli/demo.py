import io
import itertools
import json
import shlex
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from tutee.cli import options
from tutee.cli.output import note, show
from tutee.errors import TuteeError
from tutee.files import explained, write_atomically
from tutee.tables import table

_SOURCE_ARCHITECTURES = ("tpn-s", "tpn-m", "tpn-l")
_COMMANDS = "commands.sh"


def demo(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="[FOLDER]", help="A new folder for the files.")] = None,
    as_json: options.Json = False,
) -> None:
    """Onboard a new person on real smartwatch data."""
    folder = folder or _unused_folder()
    *sources, newcomer = _write_data(folder)
    commands = []

    def run(command: str) -> Any:
        """Each step is the very command that the user is left with."""
        commands.append(f"tutee {command}")
        note(f"$ {commands[-1]}")
        with chdir(folder), redirect_stdout(io.StringIO()) as output:
            context.find_root().command.main([*shlex.split(command), "--json"], standalone_mode=False)
        return json.loads(output.getvalue())

    _build_pool(run, sources)
    report = run("onboard pool new-person.npz --out new-person.onnx")
    run("train new-person.npz --out labels-only.onnx")
    onboarded = run("predict new-person.onnx new-person-later.npz")
    alone = run("predict labels-only.onnx new-person-later.npz")
    script = ["# What tutee demo ran. To run it all again, delete the pool folder first.", *commands, ""]
    write_atomically(folder / _COMMANDS, "\n".join(script).encode())

    from tutee.onboarding.report import Report

    accuracies = {"onboarded": onboarded["accuracy"], "labels_only": alone["accuracy"]}
    comparison = [
        ["  onboarded from the pool", f"{onboarded['accuracy']:.1%}"],
        ["  trained on those labels alone", f"{alone['accuracy']:.1%}"],
    ]
    text = (
        f"\n{Report.model_validate(report)}\n\n"
        f"Accuracy on {len(alone['predictions'])} held-out windows of {newcomer}, from one label an exercise:\n"
        f"{table(comparison)}\n\n"
        f"The files are in {folder}, and the commands that made them in {folder / _COMMANDS}. Try:\n"
        f"  cd {shlex.quote(str(folder))}\n"
        "  tutee onboard pool new-person.npz --memory 20kB --suggest 5 --out small.onnx\n"
        "  tutee predict small.onnx new-person-later.npz"
    )
    show({"folder": str(folder), "accuracy": accuracies, "report": report}, text, as_json)


def _unused_folder() -> Path:
    folders = (Path("tutee-demo" if i == 1 else f"tutee-demo-{i}") for i in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


def _write_data(folder: Path) -> list[str]:
    """Write everyone's samples, and name the people. The last is the newcomer."""
    import numpy as np

    from tutee.samples import npz, watch
    from tutee.samples.samples import Samples

    everyone, test = watch.load()
    with explained(f"create {folder}"):
        if folder.exists() and any(folder.iterdir()):
            raise TuteeError(f"{folder} is not empty: give a new folder")
        (folder / "models").mkdir(parents=True)
    assert everyone.domain is not None
    people: list[str] = np.unique(everyone.domain).tolist()
    new = everyone.domain == people[-1]
    npz.write(folder / "people.npz", everyone[~new], test[~new])
    npz.write(folder / "new-person-later.npz", everyone[new & test])
    # Shuffled and without recordings: each holds one exercise, so either would give the hidden labels away.
    first = everyone[np.random.default_rng(0).permutation(np.flatnonzero(new & ~test))]
    labels = [label if first.labels.index(label) == row else None for row, label in enumerate(first.labels)]
    npz.write(folder / "new-person.npz", Samples(first.x, labels, rate_hz=first.rate_hz, channels=first.channels))
    return people


def _build_pool(run: Callable[[str], Any], people: list[str]) -> None:
    run("pool create pool")
    for person, architecture in zip(people, itertools.cycle(_SOURCE_ARCHITECTURES)):
        run(f"train people.npz --domain {person} --architecture {architecture} --out models/{person}.onnx")
        run(f"pool add pool {person} models/{person}.onnx people.npz --domain {person}")
