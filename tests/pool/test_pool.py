import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from synthetic import changed, person, snapshot

import tutee
from tutee import Pool, TuteeError
from tutee.pool.messages import Query


def test_a_source_comes_back_and_its_samples_are_not_stored(tmp_path, model):
    samples = person(0)
    Pool.create(tmp_path / "pool").add("first one", model, samples)
    pool = Pool(tmp_path / "pool")
    assert (len(pool), "First One" in pool, pool.source("first one").model.content) == (1, True, model.content)
    assert [(e.name, e.architecture, e.rows) for e in pool.entries()] == [("first one", "tpn-s", 96)]
    stored = b"".join(snapshot(pool.folder).values())
    assert not any(row[0, :4].tobytes() in stored for row in samples.x)


def test_removing_a_source_restores_the_pool(pool, model):
    files, overview = set(snapshot(pool.folder)), pool.overview().to_bytes()
    pool.add("passing-by", model.with_metadata(architecture="other"), person(9))
    assert pool.overview().to_bytes() != overview
    pool.remove("passing-by")
    assert (set(snapshot(pool.folder)), pool.overview().to_bytes(), pool.verify()) == (files, overview, [])
    assert b"passing-by" not in b"".join(snapshot(pool.folder).values())


def test_a_file_that_two_sources_share_outlives_one_of_them(pool):
    pool.add("twin", pool.source("person-0").model, person(0))
    pool.remove("person-0")
    assert pool.verify() == []


def test_an_emptied_pool_takes_another_layout(tmp_path, model):
    pool = Pool.create(tmp_path)
    pool.add("a", model, person(0))
    pool.remove("a")
    pool.add("a", model, changed(person(0), 100 * person(0).x))
    assert pool.overview().sources == 1


def test_ranking_puts_a_source_first_for_its_own_moments(shared_pool):
    ranking = shared_pool.rank(Query(moments=shared_pool.source("person-3").card.moments, count=2)).similarities
    assert (len(ranking), *next(iter(ranking.items()))) == (2, "person-3", pytest.approx(1))


@pytest.mark.parametrize("name", ["../up", "a/b", "a\\b", "/abs", "..", ".", "", "C:x", "~", "a\n", "x" * 101, None])
def test_a_name_that_looks_like_a_path(pool, model, name):
    before = snapshot(pool.folder)
    with pytest.raises(TuteeError, match="cannot name a source"):
        pool.add(name, model, person(0))
    assert snapshot(pool.folder) == before


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("Person-1", lambda s: s, "already taken"),
        ("new", lambda s: changed(s, rate_hz=100), "the pool is for 50 Hz"),
        ("new", lambda s: changed(s, channels=["x", "y", "z"]), "the pool has the channels"),
        ("new", lambda s: changed(s, s.x[:, :, :20]), "the pool takes samples of shape"),
        ("new", lambda s: changed(s, s.x * 9.81), "times larger than the pool's"),
        ("new", lambda s: changed(s, s.x / 9.81), "times smaller than the pool's"),
    ],
)
def test_a_source_that_does_not_belong_leaves_the_pool_as_it_was(pool, name, change, message):
    before, samples = snapshot(pool.folder), change(person(7))
    with pytest.raises(TuteeError, match=message):
        pool.add(name, tutee.train(samples, "tpn-s"), samples)
    assert snapshot(pool.folder) == before


def test_samples_of_another_model_are_refused(pool, model):
    with pytest.raises(TuteeError, match="does not know the classes swim"):
        pool.add("new", model, person(0, ["run", "swim"]))


def test_a_source_with_its_channels_in_another_order_is_carded_in_the_pools(pool):
    samples = changed(person(0), person(0).x[:, ::-1], channels=["az", "ay", "ax"])
    pool.add("reversed", tutee.train(samples, "tpn-s"), samples)
    np.testing.assert_allclose(pool.source("reversed").card.moments["x"], pool.source("person-0").card.moments["x"])


def test_opening_and_creating(tmp_path, pool):
    with pytest.raises(TuteeError, match="no pool in"):
        Pool(tmp_path / "nowhere")
    assert not (tmp_path / "nowhere").exists()
    with pytest.raises(TuteeError, match="already a pool"):
        Pool.create(pool.folder)
    with pytest.raises(TuteeError, match="not empty"):
        Pool.create(tmp_path)
    with pytest.raises(TuteeError, match="no source named"):
        pool.remove("nobody")


@pytest.mark.parametrize(("pragma", "message"), [("user_version", "newer than 1"), ("application_id", "not a pool's")])
def test_a_newer_or_foreign_index(pool, pragma, message):
    with closing(sqlite3.connect(pool.folder / "index.sqlite")) as index:
        index.execute(f"PRAGMA {pragma} = 2")
    with pytest.raises(TuteeError, match=message):
        Pool(pool.folder)


@pytest.mark.parametrize("keep", [0, 50, 5000])
def test_a_truncated_index(pool, keep):
    index = pool.folder / "index.sqlite"
    index.write_bytes(index.read_bytes()[:keep])
    with pytest.raises(TuteeError, match=r"damaged|not a pool's"):
        Pool(pool.folder).entries()


def test_verify_names_damaged_sources_and_they_can_be_removed(pool):
    (pool.folder / "objects" / pool.source("person-1").model.digest).write_bytes(b"cut")
    (pool.folder / "objects" / pool.source("person-2").model.digest).unlink()
    first, second = pool.verify()
    assert "person-1 is damaged" in first
    assert "person-2 cannot be read" in second
    pool.remove("person-1")
    pool.remove("person-2")
    assert pool.verify() == []


def test_verify_notices_wrong_totals(pool):
    with closing(sqlite3.connect(pool.folder / "index.sqlite")) as index, index:
        index.execute("DELETE FROM sources WHERE name = 'person-0'")
    assert "totals do not match" in pool.verify()[0]


WORKER = """
import sys, tutee
from synthetic import person
folder, model, worker = tutee.Pool(sys.argv[1]), tutee.Model.load(sys.argv[2]), sys.argv[3]
for i in range(6):
    folder.add(f"{worker}-{i}", model, person(i))
folder.remove(f"{worker}-0")
folder.add("contested", model, person(0))
"""


def test_processes_add_and_remove_at_once(tmp_path, model):
    pool = Pool.create(tmp_path / "pool")
    model.save(tmp_path / "m.onnx")
    command = [sys.executable, "-c", WORKER, pool.folder, tmp_path / "m.onnx"]
    workers = [subprocess.Popen([*command, w], cwd=Path(__file__).parents[1], stderr=subprocess.PIPE) for w in "abcd"]
    errors = [worker.communicate()[1] for worker in workers]
    assert sorted(b"already taken" in error for error in errors) == [False, True, True, True]
    assert {e.name for e in pool.entries()} == {"contested", *(f"{w}-{i}" for w in "abcd" for i in range(1, 6))}
    assert (pool.overview().sources, pool.verify()) == (21, [])
