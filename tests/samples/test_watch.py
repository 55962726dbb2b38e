import sys

import numpy as np
import pytest

from tutee import TuteeError
from tutee.samples import watch


def test_ten_people_load_without_importing_the_package():
    samples, test = watch.load()
    assert (len(set(samples.domain)), len(samples.classes), samples.layout.shape) == (10, 7, (6, 100))
    assert 0.3 < test.mean() < 0.45
    assert "seglearn" not in sys.modules


def test_another_pickle_is_never_loaded(tmp_path, monkeypatch):
    np.save(tmp_path / "other.npy", np.array({"X": []}))
    monkeypatch.setattr(watch, "_locate", lambda: tmp_path / "other.npy")
    with pytest.raises(TuteeError, match="not the known file"):
        watch.load()
