import shlex
from types import SimpleNamespace

import pytest
from synthetic import newcomer, person

from tutee.cli.main import main
from tutee.samples import npz


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, model, pool):
    """Runs a command in a folder that holds pool, m.onnx, source.npz and new.npz."""
    monkeypatch.chdir(tmp_path)
    model.save("m.onnx")
    npz.write(tmp_path / "source.npz", person(7))
    npz.write(tmp_path / "new.npz", newcomer(20))

    def command(line):
        status = main(shlex.split(line))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return command
