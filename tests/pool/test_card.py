import numpy as np
import pytest
from synthetic import changed, person

from tutee import TuteeError
from tutee.pool.card import Card


def card_of(model, samples):
    return Card.of(model, samples, samples.modalities)


def test_centroids_are_class_means_of_the_features(model):
    samples = person(0)
    card = Card.from_bytes(card_of(model, samples).to_bytes())
    np.testing.assert_allclose(card.centroids[1], model.features(samples.x[24:48]).mean(0), rtol=1e-5)


@pytest.mark.parametrize("label", ["walk", None])
def test_two_stray_rows_leave_no_trace_on_the_card(model, label):
    samples = person(0)[:74]
    samples = samples.with_labels([*samples.labels[:72], label, label])
    x = samples.x.copy()
    x[72:] += 1
    assert card_of(model, samples).classes == ("jump", "run", "sit")
    assert card_of(model, samples).to_bytes() == card_of(model, changed(samples, x)).to_bytes()


def test_two_rows_make_no_card(model):
    with pytest.raises(TuteeError, match="at least 3"):
        card_of(model, person(0)[:2])
