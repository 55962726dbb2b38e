import numpy as np
import pytest
import torch
from synthetic import CLASSES, accuracy, changed, newcomer, person

import tutee
from tutee.training import loop


def test_it_learns_and_is_calibrated_on_recordings(model):
    assert model.classes == list(CLASSES)
    assert accuracy(model, person(0, sitting=1)) > 0.95
    assert (model.metadata.calibration.held_out, model.metadata.calibration.rows) == ("recordings", 32)


def test_the_score_comes_from_unseen_recordings_and_the_model_from_all():
    """Each recording has its own level and an arbitrary label: easy to memorise, impossible to generalise."""
    rng = np.random.default_rng(0)
    recording = np.repeat(np.arange(40), 5)
    x = rng.standard_normal((40, 24, 1))[recording] + 0.01 * rng.standard_normal((200, 24, 4))
    samples = tutee.Samples(x, recording % 4, recording=recording)
    model = tutee.train(samples, "tpn-l")
    assert model.metadata.calibration.accuracy < 0.6
    assert accuracy(model, samples) > 0.95


def test_the_same_seed_gives_the_same_file_and_leaves_the_global_state_alone(model):
    torch.manual_seed(123)
    state = torch.get_rng_state()
    assert tutee.train(person(0), "tpn-s").content == model.content
    assert tutee.train(person(0), "tpn-s", seed=1).content != model.content
    assert torch.equal(torch.get_rng_state(), state)


def test_one_label_a_class_trains_an_uncalibrated_model():
    samples = newcomer(0)
    model = tutee.train(samples, "convnet-s")
    assert not model.calibrated
    assert accuracy(model, samples[samples.labelled]) == 1


def test_a_constant_channel_is_ignored():
    samples = person(0)
    x = samples.x.copy()
    x[:, 2] = 0.1
    model = tutee.train(changed(samples, x), "tpn-s")
    assert accuracy(model, changed(samples, x)) > 0.9
    np.testing.assert_array_equal(model.predict_proba(x), model.predict_proba(samples.x))


@pytest.mark.parametrize("labels", [["a", "a"], ["a", None], [None, None]])
def test_fewer_than_two_classes(labels):
    with pytest.raises(tutee.TuteeError, match="at least two classes"):
        tutee.train(tutee.Samples(np.ones((2, 1, 4)), labels))


def test_an_epoch_has_every_row_and_no_batch_of_one():
    batches = loop.epoch(torch.arange(33), 32)
    assert [len(batch) for batch in batches] == [17, 16]
    assert sorted(torch.cat(batches).tolist()) == list(range(33))
