import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from synthetic import person

from tutee import Pool, TuteeError
from tutee.pool import ledger
from tutee.pool.messages import Overview
from tutee.pool.summary import Summary
from tutee.pool.totals import Share


def test_opening_and_creating(tmp_path, pool):
    with pytest.raises(TuteeError, match="no pool in"):
        Pool(tmp_path / "nowhere")
    assert not (tmp_path / "nowhere").exists()
    with pytest.raises(TuteeError, match="already a pool"):
        Pool.create(pool.location)
    with pytest.raises(TuteeError, match="not empty"):
        Pool.create(tmp_path)
    with pytest.raises(TuteeError, match="no source named"):
        pool.remove("nobody")


@pytest.mark.parametrize(("pragma", "message"), [("user_version", "newer than 1"), ("application_id", "not a pool's")])
def test_a_newer_or_foreign_index(pool, pragma, message):
    with closing(sqlite3.connect(Path(pool.location) / "index.sqlite")) as index:
        index.execute(f"PRAGMA {pragma} = 2")
    with pytest.raises(TuteeError, match=message):
        Pool(pool.location)


@pytest.mark.parametrize("keep", [0, 50, 5000])
def test_a_truncated_index(pool, keep):
    index = Path(pool.location) / "index.sqlite"
    index.write_bytes(index.read_bytes()[:keep])
    with pytest.raises(TuteeError, match=r"damaged|not a pool's"):
        Pool(pool.location).entries()


def test_verify_names_damaged_sources_and_they_can_be_removed(pool):
    (Path(pool.location) / "objects" / pool.source("person-1").model.digest).write_bytes(b"cut")
    (Path(pool.location) / "objects" / pool.source("person-2").model.digest).unlink()
    first, second = pool.verify()
    assert "person-1 is damaged" in first
    assert "person-2 cannot be read" in second
    pool.remove("person-1")
    pool.remove("person-2")
    assert pool.verify() == []


def test_verify_notices_wrong_totals(pool):
    with closing(sqlite3.connect(Path(pool.location) / "index.sqlite")) as index, index:
        index.execute("PRAGMA foreign_keys = ON")
        index.execute("DELETE FROM sources WHERE name = 'person-0'")
    assert "totals do not match" in pool.verify()[0]


@pytest.mark.parametrize(
    ("kind", "figures"),
    [
        (Overview, lambda overview: next(iter(overview.scales.values())).overall.log_sum),
        (Overview, lambda overview: next(iter(overview.scales.values())).by_class["run"].log_sum),
        (Share, lambda share: share.aggregate.rows),
        (Summary, lambda summary: summary.means),
        (Summary, lambda summary: summary.covariances["person"].deviations),
    ],
)
def test_verify_notices_a_wrong_figure_in_the_totals_and_a_removal_mends_it(pool, kind, figures):
    with closing(sqlite3.connect(Path(pool.location) / "index.sqlite")) as index, index:
        (content,) = index.execute("SELECT content FROM totals WHERE name = ?", [kind.__name__]).fetchone()
        figures(record := kind.from_bytes(ledger.unsealed(content)))[0] += 1
        index.execute("UPDATE totals SET content = ? WHERE name = ?", [ledger.sealed(record), kind.__name__])
    assert "totals do not match" in "".join(pool.verify())
    pool.remove("person-0")
    assert pool.verify() == []


def test_a_removal_mends_totals_that_cannot_be_read(pool, model):
    with closing(sqlite3.connect(Path(pool.location) / "index.sqlite")) as index, index:
        index.execute("UPDATE totals SET content = substr(content, 1, 50)")
    assert "totals do not match" in pool.verify()[0]
    for use in (pool.summary, lambda: pool.add("new", model, person(0))):
        with pytest.raises(TuteeError, match="removing any source rebuilds"):
            use()
    pool.remove("person-0")
    assert (pool.verify(), pool.summary().sources) == ([], 4)


def test_a_removal_does_not_trust_a_damaged_block(pool, monkeypatch):
    monkeypatch.setattr(ledger, "BLOCK", 2)
    pool.remove("person-4")
    with closing(sqlite3.connect(Path(pool.location) / "index.sqlite")) as index, index:
        assert index.execute("UPDATE blocks SET content = substr(content, 1, 100)").rowcount
    pool.remove("person-3")
    assert pool.verify() == []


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
    command = [sys.executable, "-c", WORKER, pool.location, tmp_path / "m.onnx"]
    workers = [subprocess.Popen([*command, w], cwd=Path(__file__).parents[1], stderr=subprocess.PIPE) for w in "abcd"]
    errors = [worker.communicate()[1] for worker in workers]
    assert sorted(b"already taken" in error for error in errors) == [False, True, True, True]
    assert {e.name for e in pool.entries()} == {"contested", *(f"{w}-{i}" for w in "abcd" for i in range(1, 6))}
    assert (pool.overview().sources, pool.verify()) == (21, [])
