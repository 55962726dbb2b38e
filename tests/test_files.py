import errno
import os

import pytest

from tutee import TuteeError
from tutee.files import write_atomically


def test_a_full_disk_keeps_the_old_file_and_leaves_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "model.onnx"
    write_atomically(path, b"old")

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(TuteeError, match="No space left"):
        write_atomically(path, b"new")
    assert {p: p.read_bytes() for p in tmp_path.iterdir()} == {path: b"old"}
