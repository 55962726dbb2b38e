import numpy as np
import pandas as pd
import pytest

from tutee import Samples, TuteeError
from tutee.samples.layout import Layout

X = np.zeros((2, 3, 4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [[[1.0]], [[np.nan]]]}, "NaN or infinite values in row 1"),
        ({"x": [[[-np.inf]]]}, "NaN or infinite values in row 0"),
        ({"x": [[[1e300]]]}, "beyond"),
        ({"x": X[:0]}, "no samples"),
        ({"x": []}, "no samples"),
        ({"x": [1, 2]}, "shape"),
        ({"x": [[[1, 2]], [[1]]]}, "differ in length"),
        ({"x": [["a"]]}, "real numbers"),
        ({"x": {"a": X, "b": X[:1]}}, "equally many"),
        ({"x": X, "labels": ["a"]}, "2 samples and 1 values in labels"),
        ({"x": X, "labels": "ab"}, "labels must be a list"),
        ({"x": X, "labels": np.eye(2)}, "labels must be a list"),
        ({"x": X, "labels": [1, -1]}, "ambiguous"),
        ({"x": X, "recording": [1, 2, 3]}, "3 values in recording"),
        ({"x": X, "domain": [1]}, "1 values in domain"),
        ({"x": X, "channels": ["a"]}, "list of 3 names"),
        ({"x": X, "channels": ["a", "A", "b"]}, "must differ"),
        ({"x": X, "rate_hz": 0}, "positive"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(TuteeError, match=message):
        Samples(**arguments)


def test_labels_as_people_write_them():
    labels = ["Walk", " walk ", "", None, float("nan"), 2.0, np.int16(2), b"sit", "a", "A"]
    samples = Samples(np.zeros((10, 1)), labels)
    assert samples.labels == ("Walk", "Walk", None, None, None, "2", "2", "sit", "a", "A")


@pytest.mark.parametrize("dtype", ["i1", "u2", "f2", "f8", "?"])
def test_any_numeric_type(dtype):
    np.testing.assert_array_equal(Samples(np.ones((2, 1, 3), dtype)).x, np.ones((2, 1, 3), "f4"), strict=True)


def test_modalities_are_picked_together():
    samples = Samples({"imu": np.arange(3).reshape(3, 1), "emg": -np.arange(3).reshape(3, 1)})
    assert {name: x.ravel().tolist() for name, x in samples[[2, 0]].x.items()} == {"imu": [2, 0], "emg": [-2, 0]}
    assert samples.conformed(Layout(shape=(1,), name="imu"), "it").values.ravel().tolist() == [0, 1, 2]
    with pytest.raises(TuteeError, match="give each modality by name"):
        samples.conformed(Layout(shape=(1,)), "it")


def test_channels_are_matched_by_name():
    samples = Samples([[[1], [2], [3]]], channels=["Z", "x", "y"])
    assert samples.conformed(Layout(shape=(3, 1), channels=("x", "y", "z")), "it").x.ravel().tolist() == [2, 3, 1]


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_value_is_no_class_and_no_domain(missing):
    samples = Samples(np.ones((2, 3)), ["sit", missing], domain=["anna", missing])
    assert (samples.labels, list(samples.by_domain())) == (("sit", None), ["anna"])


def test_a_row_takes_one_label():
    with pytest.raises(TuteeError, match="one value for each sample"):
        Samples(np.ones((2, 3)), [["sit"], ["sit", "talk"]])
