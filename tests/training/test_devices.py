import pytest
import torch
from synthetic import accuracy, newcomer, person

import tutee

on_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_an_unknown_device_is_refused():
    with pytest.raises(tutee.TuteeError, match="pick auto or cpu"):
        tutee.train(person(0), device="cuda:99")


@on_gpu
@pytest.mark.parametrize("architecture", ["tpn-s", "cpc-s", "convnet-s", "rnn-s", "bands-l", "tinyadnet-s"])
def test_recorded_steps_learn_and_repeat(architecture):
    first, second = (tutee.train(person(0, rows=9), architecture, device="cuda") for _ in range(2))
    assert accuracy(first, person(0, sitting=1)) > 0.9
    assert first.content == second.content


@on_gpu
@pytest.mark.parametrize("recipe", ["auto", "hat"])
def test_both_recipes_run_there(shared_pool, recipe):
    model = tutee.onboard(shared_pool, newcomer(20), recipe=recipe, architecture="tpn-s", device="cuda").model
    assert accuracy(model, person(20, sitting=1)) > 0.9
