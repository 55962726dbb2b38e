import numpy as np
import pytest
from synthetic import person

import tutee
from tutee.samples import npz

X = np.arange(24, dtype="i1").reshape(4, 2, 3)
CLEAN = {"x": X, "y": [0, -1, 1, 1], "classes": ["sit", "walk"]}


@pytest.fixture
def read(tmp_path):
    def save_and_read(arrays, **options):
        np.savez(tmp_path / "d.npz", **arrays)
        return tutee.read(tmp_path / "d.npz", **options)

    return save_and_read


@pytest.mark.parametrize(
    "arrays",
    [
        CLEAN,
        CLEAN | {"y": [0, 2, 1, 1], "classes": ["sit", "walk", ""]},
        CLEAN | {"y": [0.0, np.nan, 1, 1]},
        CLEAN | {"y": [[0], [-1], [1], [1]]},
        CLEAN | {"classes": [b"sit", b"walk"]},
        {"x": X, "y": ["sit", "", "walk", "Walk "]},
        {"X": X, "labels": ["sit", "-1", "walk", "walk"]},
    ],
)
def test_every_spelling_gives_the_same_samples(read, arrays):
    samples = read(arrays)
    assert samples.labels == ("sit", None, "walk", "walk")
    np.testing.assert_array_equal(samples.x, X)


def test_a_domain_and_a_side(read):
    arrays = CLEAN | {"domain": [0, 1, 1, 1], "domains": ["p1", "p2"], "test": [False, False, False, True]}
    np.testing.assert_array_equal(read(arrays, domain="P2", rows="train").x, X[1:3])
    np.testing.assert_array_equal(read(arrays, rows="test").x, X[3:])


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"data": X}, {}, "no array named x, only data"),
        ({"x": X[:0]}, {}, "no samples"),
        (CLEAN | {"y": [0, 1]}, {}, "4 samples and 2 values in y"),
        (CLEAN | {"y": [1, 2, 1, 2]}, {}, "count from 0"),
        (CLEAN | {"y": [0.5, 0, 0, 0]}, {}, "whole numbers"),
        (CLEAN | {"y": np.array(["a", None, "b", "b"])}, {}, "pickled"),
        (CLEAN | {"domain": [1, 1, 2, 2]}, {"domain": "3"}, "pick one of 1, 2"),
        (CLEAN, {"domain": "3"}, "no domain array"),
        (CLEAN, {"rows": "test"}, "no test array"),
        (CLEAN | {"rate_hz": 50}, {"rate_hz": 100}, "says 50 Hz"),
    ],
)
def test_bad_files_name_their_cause(read, arrays, options, message):
    with pytest.raises(tutee.TuteeError, match=message):
        read(arrays, **options)


def test_what_is_written_reads_back_and_no_truncation_of_it_does(tmp_path):
    path, written = tmp_path / "d.npz", person(0)
    npz.write(path, written)
    samples = tutee.read(path)
    assert (samples.labels, samples.layout) == (written.labels, written.layout)
    np.testing.assert_array_equal(samples.recording, written.recording)
    content = path.read_bytes()
    for size in (0, 3, 100, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:size])
        with pytest.raises(tutee.TuteeError, match="truncated"):
            tutee.read(path)


def test_an_oversized_file_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr("tutee.reading.npz.LARGEST_UNPACKED", 100)
    with pytest.raises(tutee.TuteeError, match="unpacks to more than"):
        read(CLEAN)
