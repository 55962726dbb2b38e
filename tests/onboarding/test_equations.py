"""Each of HaT's equations against a case worked out by hand."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from tutee import Samples
from tutee.onboarding.experts import SourceExpert
from tutee.onboarding.hat import automatic_b
from tutee.onboarding.injection import KnowledgeDictionary, adaptive_loss, distillation_weight
from tutee.onboarding.mixer import AttentionMixer, mix
from tutee.onboarding.selection import Candidate, confident_centroids, share_of

FEATURES = np.array([[1, 0], [3, 0], [0, 2], [100, 100]], "f4")
LOGITS = np.array([[5, 0], [4, 0], [0, 6], [0.1, 0]], "f4")


def candidate(labels):
    """A source of the classes a and b, whose head is the identity."""
    weights = {"head.weight": np.eye(2, dtype="f4"), "head.bias": np.zeros(2, "f4")}
    model = SimpleNamespace(classes=["a", "b"], weights=lambda: weights)
    card = SimpleNamespace(classes=("b", "a"), centroids=np.array([[0, 7], [3, 4]]))
    return Candidate(SimpleNamespace(model=model, card=card), 1, Samples(FEATURES, labels), FEATURES, LOGITS)


def test_equation_1_leaves_out_the_least_confident_quarter():
    centroids = confident_centroids(FEATURES, LOGITS, omega=0.75)
    assert {c: centroid.tolist() for c, centroid in centroids.items()} == {0: [2, 0], 1: [0, 2]}


def test_fine_similarity_averages_over_the_shared_classes():
    source = candidate([None] * 4)
    assert source.centroid_similarity(0.75) == pytest.approx((3 / 5 + 1) / 2)
    assert source.centroid_similarity(0.25) == pytest.approx(1)  # Only b has a confident row.


def test_a_label_that_the_source_lacks_is_an_error():
    assert candidate(["a", None, "b", "c"]).accuracy == pytest.approx(2 / 3)


@pytest.mark.parametrize(("count", "share", "expected"), [(10, 0.6, 6), (9, 0.6, 6), (100, 0.07, 7), (1, 0.01, 1)])
def test_top_share(count, share, expected):
    assert share_of(count, share) == expected


def test_equations_2_to_4_with_a_key_layer_for_each_source():
    mixer = AttentionMixer(1, [1, 2])
    for parameter in mixer.parameters():
        nn.init.zeros_(parameter)
    mixer.query.weight.data[0] = 2
    mixer.key_layers[0].weight.data[0] = 1
    mixer.key_layers[1].weight.data[0] = torch.tensor([1, -1])
    # The query is 2·0.5 = 1, and the keys are 3 and 5 − 4.
    weights = mixer(torch.tensor([[0.5]]), [torch.tensor([[3.0]]), torch.tensor([[5.0, 4.0]])]).exp()
    total = math.exp(3) + math.exp(1)
    assert weights[0].tolist() == pytest.approx([math.exp(3) / total, math.exp(1) / total])


def test_equation_5_is_a_weighted_sum():
    mixed = mix(torch.tensor([[0.25, 0.75]]).log(), torch.tensor([[[0.8, 0.2, 0], [0, 0.4, 0.6]]]).log())
    assert mixed.exp()[0].tolist() == pytest.approx([0.2, 0.35, 0.45])


@pytest.mark.parametrize(
    ("classes", "labels", "adapt", "scores"),
    [
        (("b", "c", "a"), [None] * 4, "heads", [1, 0, math.e]),
        (("b", "c"), [None] * 4, "heads", [1, 0]),
        (("b", "c", "a"), ["c"] * 4, "nothing", [1, 0, math.e]),
        (("b", "c", "a"), ["c"] * 4, "heads", [1, math.exp(0.5), math.e]),
    ],
)
def test_map_into_one_label_space(classes, labels, adapt, scores):
    _, logs = SourceExpert(candidate(labels), classes, adapt)(torch.tensor([0]))
    assert logs.exp()[0].tolist() == pytest.approx(np.divide(scores, sum(scores)))


def test_equation_6():
    logits = torch.tensor([[0.5, 0.5], [0.2, 0.8]]).log()
    loss = adaptive_loss(logits, torch.tensor([0]), torch.tensor([[0.3, 0.7]]), alpha=1.5)
    assert loss.item() == pytest.approx(-math.log(0.5) - 1.5 * (0.3 * math.log(0.2) + 0.7 * math.log(0.8)))


def test_alpha_is_linear_and_never_negative():
    assert [distillation_weight(a, m=2, b=0.3) for a in (0.8, 0.3, 0.1)] == pytest.approx([1, 0, 0])


def test_automatic_b_is_just_above_the_best_source():
    assert 0.6 < automatic_b([0.4, 0.6]) < 0.65
    assert distillation_weight(1, m=2, b=automatic_b([0.4, 1])) == 0


@pytest.mark.parametrize(("selective", "kept"), [(True, [0, 2]), (False, [0, 1, 2, 3])])
def test_the_dictionary_changes_only_when_the_mixer_improves(selective, kept):
    dictionary, calls = KnowledgeDictionary(selective), []
    for epoch, accuracy in enumerate([0.5, 0.4, 0.7, 0.7]):

        def fuse(epoch=epoch):
            calls.append(epoch)
            return torch.tensor([float(epoch)]).log(), torch.zeros(1)

        dictionary.offer(accuracy, fuse)
    assert calls == kept
    assert dictionary.soft_labels.item() == pytest.approx(kept[-1])
