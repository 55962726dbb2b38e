import numpy as np
import pytest
from synthetic import accuracy, newcomer, person

import tutee
from tutee import Hat, TuteeError
from tutee.onboarding.mixer import EqualMixer
from tutee.training.network import Network

SHORT = {"epochs": 6, "mixer_epochs": 3}


def onboard(pool, samples=None, **settings):
    return tutee.onboard(pool, samples or newcomer(20), recipe=Hat(**settings), architecture="tpn-s")


def test_only_the_coarse_choice_travels_and_each_model_runs_once(shared_pool, monkeypatch):
    fetched, ran = [], []
    source, run = tutee.Pool.source, tutee.Model.run
    monkeypatch.setattr(tutee.Pool, "source", lambda *a: fetched.append(source(*a)) or fetched[-1])
    monkeypatch.setattr(tutee.Model, "run", lambda self, *a: ran.append(self.digest) or run(self, *a))
    report = onboard(shared_pool, n_p=2, **SHORT).report
    assert [ran.count(s.model.digest) for s in fetched] == [1, 1, 1]
    models = sum(len(s.model.content) for s in fetched)
    assert models < report.bytes_transferred < report.bytes_of_every_model
    assert [s.chosen for s in report.sources] == [True, True, False]
    assert [s.score for s in report.sources] == sorted(s.accuracy * s.centroid_similarity for s in report.sources)[::-1]
    assert sum(s.weight for s in report.sources) == pytest.approx(1)


def test_distillation_teaches_classes_that_have_no_label(shared_pool):
    samples, later = newcomer(20, labelled=["run", "sit"]), person(20, sitting=1)
    assert accuracy(onboard(shared_pool, samples).model, later) > 0.9
    assert accuracy(onboard(shared_pool, samples, alpha=0).model, later) <= 0.5


def test_automatic_b_stops_distilling_when_a_source_is_perfect(shared_pool):
    report = onboard(shared_pool, b="auto", **SHORT).report
    assert (report.sources[0].accuracy, report.distillation.alpha) == (1, 0)


@pytest.mark.parametrize(
    "ablation",
    [
        {"coarse": lambda target, count: {"person-4": 0.0, "person-2": 0.0}},
        {"score": lambda candidate: -candidate.similarity, "eta": 1},
        {"mixer": EqualMixer},
        {"mixer": EqualMixer, "adapt": "nothing"},
        {"adapt": "nothing"},
        {"adapt": "everything"},
        {"dictionary": False},
        {"alpha": 0.1},
        {"m": 4},
        {"b": 0},
        {"n_p": 1},
        {"unlabelled_ratio": None},
    ],
)
def test_each_part_can_be_replaced_and_matters(shared_pool, ablation):
    x = person(20).x
    published, ablated = (
        onboard(shared_pool, newcomer(20, rows=16), **SHORT, **settings).model for settings in ({}, ablation)
    )
    assert not np.array_equal(published.predict_proba(x), ablated.predict_proba(x))


def test_unlabelled_rows_are_sampled_in_proportion(shared_pool, monkeypatch):
    sizes, forward = [], Network.forward

    def counting(network, x):
        if network.training:
            sizes.append(len(x))
        return forward(network, x)

    monkeypatch.setattr(Network, "forward", counting)
    onboard(shared_pool, newcomer(20, each=20, rows=40), **SHORT)
    assert sizes == [80] + [80 + 160] * 5  # The dictionary is empty in the first epoch.


@pytest.mark.parametrize("bad", [{"eta": 0}, {"eta": 60}, {"n_p": 1.5}, {"b": "x"}, {"m": float("nan")}, {"adapt": 1}])
def test_bad_settings(bad):
    with pytest.raises(TuteeError, match=f"{next(iter(bad))} must be"):
        Hat(**bad)


def test_it_needs_a_label(shared_pool):
    with pytest.raises(TuteeError, match="at least one labelled"):
        onboard(shared_pool, newcomer(20, labelled=[]))
