import copy

import numpy as np
import onnx
import onnxruntime
import pytest
from synthetic import CLASSES, changed, person

from tutee import Model, TuteeError


def test_a_saved_model_is_the_same_model(model, tmp_path):
    model.save(tmp_path / "m.onnx")
    loaded, x = Model.load(tmp_path / "m.onnx"), person(1).x
    assert loaded.metadata == model.metadata
    np.testing.assert_array_equal(loaded.predict_proba(x), model.predict_proba(x))
    assert copy.deepcopy(loaded).predict(x) == model.predict(x)


def test_the_file_runs_anywhere_on_raw_units(model):
    onnx.checker.check_model(model.graph(), full_check=True)
    samples = person(0)
    (logits,) = onnxruntime.InferenceSession(model.content).run(["logits"], {"x": samples.x})
    assert np.mean(np.array(CLASSES)[logits.argmax(1)] == samples.labels) > 0.95


def test_batches_do_not_change_the_answer(model):
    x = person(1).x
    np.testing.assert_allclose(
        model.predict_proba(np.tile(x, (40, 1, 1)))[-len(x) :], model.predict_proba(x), atol=1e-5
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.x[:, :2], r"takes samples of shape \(3, 32\)"),
        (lambda s: s.x[0], r"x\[None\]"),
        (lambda s: s.x.transpose(0, 2, 1), "channel axis first"),
        (lambda s: s.x * np.nan, "NaN"),
        (lambda s: s.x[:0], "no samples"),
        (lambda s: changed(s, rate_hz=100), "50 Hz"),
        (lambda s: changed(s, channels=["gx", "gy", "gz"]), "channels ax, ay, az"),
    ],
)
def test_input_that_it_does_not_take(model, change, message):
    with pytest.raises(TuteeError, match=message):
        model.predict(change(person(0)))


def test_no_truncation_loads(model):
    size = len(model.content)
    for cut in [*range(0, size, size // 40), *range(size - 900, size)]:
        with pytest.raises(TuteeError, match="truncated"):
            Model(model.content[:cut])


def newer(proto):
    proto.metadata_props[0].value = "2"


def foreign(proto):
    del proto.metadata_props[:]


def external(proto):
    proto.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL


def custom(proto):
    proto.graph.node[0].domain = "com.example"


def reshaped(proto):
    proto.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 9


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (newer, "version 2, newer than 1: upgrade"),
        (foreign, "not a tutee model"),
        (external, "other files"),
        (custom, "custom operators"),
        (reshaped, "does not match"),
    ],
)
def test_files_that_are_refused(model, edit, message):
    edit(proto := model.graph())
    with pytest.raises(TuteeError, match=message):
        Model(proto.SerializeToString())
