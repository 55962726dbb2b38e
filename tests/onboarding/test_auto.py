import numpy as np
import pytest
import torch
from synthetic import CLASSES, accuracy, changed, newcomer, person

import tutee
from tutee import Budget
from tutee.samples import watch
from tutee.training import restore

LATER = person(20, sitting=1)


def pool_of(folder, model, sources):
    pool = tutee.Pool.create(folder)
    for i, samples in enumerate(sources):
        pool.add(f"p{i}", model or tutee.train(samples, "tpn-s"), samples)
    return pool


def test_no_labels_takes_the_pools_classes_or_the_named_ones(shared_pool):
    result = tutee.onboard(shared_pool, newcomer(20, labelled=[]))
    assert (result.model.classes, result.report.estimate) == (list(CLASSES), None)
    assert "cannot support an estimate" in str(result.report)
    assert accuracy(result.model, LATER) > 0.95
    named = tutee.onboard(shared_pool, newcomer(20, labelled=[]), classes=["sit", "run"]).model
    assert (named.classes, accuracy(named, person(20, ["run", "sit"], sitting=1))) == (["run", "sit"], 1)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_handful_of_samples(shared_pool, rows):
    assert accuracy(tutee.onboard(shared_pool, newcomer(20)[:rows]).model, LATER) > 0.9


def test_a_class_without_labels_or_rows_is_still_known(shared_pool):
    assert accuracy(tutee.onboard(shared_pool, newcomer(20, CLASSES[:3])).model, LATER) > 0.95


def test_a_pool_whose_names_mean_other_things_is_set_aside(tmp_path):
    names = dict(zip(CLASSES, ["run", "sit", "dance", "jump"], strict=True))
    pool = pool_of(tmp_path, None, [(s := person(i)).with_labels([names[c] for c in s.labels]) for i in range(3)])
    result = tutee.onboard(pool, newcomer(20))
    assert result.report.experts[0].weight < 0.1
    assert result.model.classes == list(CLASSES)
    assert accuracy(result.model, LATER) > 0.95


def test_a_pool_too_thin_for_a_prior_still_lends_its_models(tmp_path, model):
    pool = pool_of(tmp_path, model, [newcomer(i) for i in range(2)])
    result = tutee.onboard(pool, newcomer(20, labelled=[]))
    assert result.report.prior is None
    assert accuracy(result.model, LATER) > 0.9


def test_rows_of_no_class_do_no_harm_and_are_called_unknown(shared_pool):
    model = tutee.onboard(shared_pool, newcomer(20, (*CLASSES, "swim", "climb"), labelled=CLASSES, rows=16)).model
    strays = person(20, ["swim", "climb"], sitting=1)
    assert np.mean(np.array(model.predict(LATER, unknown=True)) == LATER.labels) > 0.95
    assert model.predict(strays, unknown=True).count("unknown") > 0.9 * len(strays)
    assert "unknown" not in model.predict(strays)


def test_a_small_pool_and_labels_from_the_start_of_recordings_leave_ordinary_rows_known(tmp_path):
    samples, is_later = watch.load()
    people, pool = list(samples[~is_later].by_domain().values()), tutee.Pool.create(tmp_path)
    for i, source in enumerate(people[:2]):
        pool.add(f"p{i}", tutee.start_student(source), source)
    for own in people[2:]:
        first = np.unique(own.labels, return_index=True)[1]
        rest = np.random.default_rng(0).permutation(np.setdiff1d(range(len(own)), first))[:70]
        few = own[np.r_[first, rest]].with_labels([*own[first].labels, *[None] * len(rest)])
        assert np.mean(tutee.onboard(pool, few).model.strangeness(few) > 1) < 0.1


def test_dropouts_among_the_unlabelled_rows(shared_pool):
    samples = newcomer(20)
    x = samples.x.copy()
    x[np.flatnonzero(~samples.labelled)[:10]] = 0
    assert accuracy(tutee.onboard(shared_pool, changed(samples, x)).model, LATER) > 0.95


def test_a_sensor_put_on_upside_down(shared_pool):
    assert accuracy(tutee.onboard(shared_pool, newcomer(20)).model, changed(LATER, -LATER.x)) > 0.95


def test_direction_still_counts_where_it_is_the_only_difference(tmp_path):
    def lying(seed):
        noise = 0.2 * np.random.default_rng(seed).standard_normal((60, 3, 32))
        return tutee.Samples(noise + np.repeat([1, -1], 30)[:, None, None], ["supine"] * 30 + ["prone"] * 30)

    pool = pool_of(tmp_path, None, [lying(0), lying(1)])
    assert accuracy(tutee.onboard(pool, lying(2).with_labels([None] * 60)).model, lying(3)) == 1


def test_where_only_a_network_sees_the_difference_the_student_is_one(tmp_path):
    def bursts(seed):
        """The same two pulses, on the first and last channel, in one order or the other."""
        rng = np.random.default_rng(seed)
        x, y, at = 0.1 * rng.standard_normal((160, 5, 64)), np.arange(160) % 2, rng.integers(20, 44, 160)
        x[np.arange(160), 0, at] += 3
        x[np.arange(160), 4, at + np.where(y, 4, -4)] += 3
        return tutee.Samples(x, np.array(["before", "after"])[y])

    target = bursts(2)
    result = tutee.onboard(
        pool_of(tmp_path, None, [bursts(0), bursts(1)]), target.with_labels([*target.labels[:40], *[None] * 120])
    )
    assert (result.model.architecture, [s.chosen for s in result.report.sources]) == ("tpn-m", [True, True])
    assert accuracy(result.model, bursts(3)) > 0.9


@pytest.mark.parametrize("architecture", ["bands-s", "bands-m", "tpn-s", "convnet-s"])
def test_any_student(shared_pool, architecture):
    model = tutee.onboard(shared_pool, newcomer(20), architecture=architecture).model
    assert (model.architecture, accuracy(model, LATER) > 0.6) == (architecture, True)


def test_a_tighter_budget_takes_the_next_smaller_student(shared_pool):
    budget, names = None, []
    for _ in range(3):
        report = tutee.onboard(shared_pool, newcomer(20), budget=budget).report
        names.append(report.architecture)
        budget = Budget(report.cost.memory_bytes - 1)
    assert names == ["bands-l", "bands-m", "bands-s"]


def test_a_bands_model_comes_back_as_a_module_with_its_channel_order(shared_pool):
    samples = changed(newcomer(20), newcomer(20).x[:, [1, 2, 0]], channels=["ay", "az", "ax"])
    model = tutee.onboard(shared_pool, samples).model
    network = restore(model)
    np.testing.assert_allclose(
        network(torch.from_numpy(network.prepare(samples.x)))[0], model.features(samples), atol=1e-4
    )


def test_the_estimate_and_the_confidence_follow_the_accuracy(tmp_path, model):
    noisy = {"noise": 3, "rows": 25}
    pool = pool_of(tmp_path, model, [person(i, **noisy) for i in range(4)])
    result, later = tutee.onboard(pool, newcomer(20, each=15, **noisy)), person(20, sitting=1, **noisy)
    estimate, right = result.report.estimate, accuracy(result.model, later)
    assert estimate.low < right < estimate.high < estimate.low + 0.35
    assert right < 0.9
    assert result.model.predict_proba(later).max(1).mean() == pytest.approx(right, abs=0.1)
    assert result.model.calibrated


def test_known_recordings_are_held_out_whole(shared_pool):
    assert "by recording" in tutee.onboard(shared_pool, person(20)).report.estimate.basis
    assert "by recording" not in tutee.onboard(shared_pool, person(20, takes=1)).report.estimate.basis


def test_suggestions_cover_what_has_no_label(shared_pool):
    truth = person(20)
    result = tutee.onboard(shared_pool, truth.with_labels(["jump", *[None] * 95]))
    assert {truth.labels[row] for row in result.suggest(3)} == {"run", "sit", "walk"}
    assert sorted(result.suggest(1000)) == list(range(1, 96))
    assert tutee.onboard(shared_pool, truth).suggest(3) == []


def test_resampling_a_vector_of_constant_length_makes_no_sample_unknown(tmp_path):
    def direction(seed, sitting=0):
        samples = person(seed, sitting=sitting, noise=0.02)
        x = samples.x / 8 + [[0], [0], [1]]
        return changed(samples, x / np.linalg.norm(x, axis=1, keepdims=True))

    pool = tutee.Pool.create(tmp_path)
    for seed in range(3):
        pool.add(f"p{seed}", tutee.start_student(direction(seed)), direction(seed))
    model, x = tutee.onboard(pool, direction(9)).model, direction(9).x
    x[..., 1:-1] += 0.02 * np.diff(x, 2)
    assert model.predict(x, unknown=True) == list(direction(9).labels)


def test_the_report_notes_a_label_that_no_source_has(shared_pool):
    samples = newcomer(20)
    report = tutee.onboard(
        shared_pool, changed(samples, labels=["wlak" if c == "walk" else c for c in samples.labels])
    ).report
    assert "no source has wlak" in str(report)
