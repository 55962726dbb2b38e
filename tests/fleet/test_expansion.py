import os
import shutil
import signal

import distributed
import pytest
from network import serving
from synthetic import accuracy, changed, newcomer, person

import tutee
from tutee.fleet.filling import fill
from tutee.fleet.rounds import plan
from tutee.model.cost import measure
from tutee.onboarding.auto import auto

TARGETS = {f"new-{i}": newcomer(20 + i) for i in range(6)}


def digests(pool):
    return [(entry.name, entry.digest) for entry in pool.entries()]


@pytest.fixture(scope="module")
def expanded(shared_pool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("expanded")
    pool = tutee.Pool(shutil.copytree(shared_pool.location, folder / "pool"))
    return pool, folder / "out", tutee.expand(pool, TARGETS, folder / "out", rounds=3, workers=2)


def test_each_round_learns_from_those_before_it(expanded):
    pool, out, expansion = expanded
    assert [(m.round, m.report.pool_sources) for m in expansion.members] == [(1, 5)] * 2 + [(2, 7)] * 2 + [(3, 9)] * 2
    assert all(accuracy(tutee.Model.load(out / f"new-{i}.onnx"), person(20 + i, sitting=1)) > 0.9 for i in range(6))
    heirs = pool.descendants("new-2")
    assert ({*heirs.by_model, *heirs.by_prior} >= {"new-4", "new-5"}, len(pool), pool.verify()) == (True, 11, [])


def test_a_second_run_makes_only_what_is_new_and_keeps_what_differs(expanded, tmp_path):
    pool, out = (
        tutee.Pool(shutil.copytree(expanded[0].location, tmp_path / "p")),
        shutil.copytree(expanded[1], tmp_path / "o"),
    )
    (out / "theirs.onnx").write_bytes(b"a user's own")
    more = {"new-5": newcomer(40), "new-6": newcomer(26), "theirs": newcomer(27), "person-1": newcomer(1)}
    expansion = tutee.expand(pool, TARGETS | more, out, rounds=1, workers=1)
    states = [member.state for member in expansion.members]
    assert states == ["made earlier"] * 5 + ["failed", "made", "failed", "already a source"]
    assert ("other data" in expansion.failed["new-5"], (out / "theirs.onnx").read_bytes()) == (True, b"a user's own")
    assert digests(pool)[:11] == digests(expanded[0])


def test_a_second_run_leaves_a_removed_source_out_and_brings_a_lost_file_back(expanded, tmp_path):
    pool = tutee.Pool(shutil.copytree(expanded[0].location, tmp_path / "pool"))
    out = shutil.copytree(expanded[1], tmp_path / "out")
    pool.remove("new-0")
    (out / "new-1.onnx").unlink()
    (out / "new-2.onnx").write_bytes(b"cut")
    states = [member.state for member in tutee.expand(pool, TARGETS, out).members]
    assert (states[:3], "new-0" in pool) == (["removed since", "made earlier", "failed"], False)
    assert (out / "new-1.onnx").read_bytes() == pool.source("new-1").model.content


@pytest.mark.parametrize("lost", ["new.onnx", "new.card"])
def test_a_domain_that_lost_a_file_before_it_joined_is_made_again(pool, tmp_path, monkeypatch, lost):
    def refuse(*_, **__):
        raise tutee.TuteeError("the disk is full")

    domains, out = {"new": newcomer(20)}, tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(tutee.Pool, "add", refuse)
        assert tutee.expand(pool, domains, out).failed == {"new": "the disk is full"}
    (out / lost).unlink()
    (member,) = tutee.expand(pool, domains, out).members
    assert (member.state, member.error) == ("made", None)
    assert pool.source("new").model.content == (out / "new.onnx").read_bytes()


def test_the_pools_copy_of_a_replaced_source_is_accepted_by_later_runs(expanded, model, tmp_path):
    pool = tutee.Pool(shutil.copytree(expanded[0].location, tmp_path / "pool"))
    out = shutil.copytree(expanded[1], tmp_path / "out")
    pool.add("new-1", model, person(21), replace=True)
    (out / "new-1.onnx").unlink()
    assert [tutee.expand(pool, TARGETS, out).failed for _ in range(2)] == [{}, {}]


def test_filling_with_a_token_that_reads_fails_before_any_training(served):
    samples, tasks = changed(person(8), person(8).x, domain=["new"] * len(person(8))), []
    with pytest.raises(tutee.TuteeError, match="only reads"):
        fill(tutee.Pool(served.url, served.read_token), samples, progress=lambda task, *_: tasks.append(task))
    assert tasks == []


def test_an_empty_pool_starts_from_the_labelled_domains(tmp_path):
    pool = tutee.Pool.create(tmp_path / "pool")
    with pytest.raises(tutee.TuteeError, match="--sources"):
        tutee.expand(pool, TARGETS, tmp_path / "out")
    turned = changed(person(1), person(1).x[:, ::-1], channels=["az", "ay", "ax"])
    domains = {"new": newcomer(20), "a": person(0), "b": turned}
    expansion = tutee.expand(pool, domains, tmp_path / "out", budget=tutee.Budget(memory="40kB"), workers=1)
    assert [(m.name, m.round, m.state) for m in expansion.members] == [
        ("a", 0, "made"),
        ("b", 0, "made"),
        ("new", 1, "made"),
    ]
    assert all(measure(pool.source(name).model).memory_bytes <= 40_000 for name in domains)


def test_targets_with_more_labels_go_first():
    domains = {"few": newcomer(0), "all": person(1), "more": newcomer(2, each=3), "none": newcomer(3, each=0)}
    assert plan(domains, 2, None) == [["all"], ["more", "few"], ["none"]]
    assert plan(domains, 9, ["MORE"]) == [["more"], ["all"], ["few"], ["none"]]


def test_bad_targets_stop_no_other(pool, tmp_path):
    def recipe(target):
        if len(target.samples) == 50:
            os.kill(os.getpid(), signal.SIGKILL)
        return auto(target)

    bad = {"crash": newcomer(1)[:50], "units": changed(newcomer(2), 100 * newcomer(2).x), "../up": newcomer(3)}
    domains = bad | {"good": newcomer(20), "GOOD": newcomer(21), "fine": newcomer(22)}
    failed = tutee.expand(pool, domains, tmp_path / "out", rounds=1, recipe=recipe, workers=2).failed
    causes = {"crash": "crashed twice", "units": "times larger", "../up": "cannot name", "GOOD": "letter case"}
    assert (failed.keys(), all(causes[name] in why for name, why in failed.items())) == (causes.keys(), True)
    assert [entry.name for entry in pool.entries()][5:] == ["good", "fine"]


def test_a_cluster_gives_the_same_models_though_a_worker_is_killed(expanded, pool, tmp_path):
    marker = tmp_path / "killed"

    def recipe(target):
        if target.link.overview.sources == 7 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return auto(target)

    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, serving(pool.location) as server:
        tutee.expand(
            server.pool, TARGETS, tmp_path / "out", rounds=3, recipe=recipe, scheduler=cluster.scheduler_address
        )
    assert (marker.exists(), digests(pool)) == (True, digests(expanded[0]))
