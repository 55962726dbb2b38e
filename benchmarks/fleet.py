"""A pool at scale behind HTTP, and what rounds of expansion do to accuracy and time."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from processes import served
from results import table
from trials import ONE, SETS, TENTH, DataSet

import tutee
from tutee.pool.description import Description
from tutee.pool.messages import Query

SIZES = (100, 1000, 10_000)


def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def scale(folder, work):
    """Sources are watch's people over and over, each time with cards that differ a little."""
    data, rng = DataSet(folder, "watch"), np.random.default_rng(0)
    models = [data.model(domain, work) for domain in data.sources]
    cards = [Description.of(m, data.samples(rows), None) for m, rows in zip(models, data.source_rows, strict=True)]

    def add(pool, i, **options):
        own, statistics = cards[i % len(cards)], cards[i % len(cards)].statistics["x"]
        moved = statistics.replace(means=statistics.means * rng.normal(1, 0.01, statistics.means.shape[2]))
        card = own.card.replace(moments={"x": own.card.moments["x"] * rng.normal(1, 0.01, (4, data.x.shape[1]))})
        pool.add(f"source-{i}", models[i % len(cards)], own.replace(card=card, statistics={"x": moved}), **options)

    def traffic(pool, trial):
        with tempfile.TemporaryDirectory() as os.environ["TUTEE_CACHE"]:
            return tutee.onboard(pool, trial.samples()).report.bytes_transferred

    def in_turn(work, times):
        """(pools, times). The pools take turns, so that a busy moment slows them all."""
        return np.transpose([[work(pool, size, i) for size, pool in pools.items()] for i in range(times)])

    query = Query(moments={"x": cards[0].card.moments["x"].tolist()}, count=2)
    trials = list(data.trials(ONE))
    with tempfile.TemporaryDirectory(dir=work) as place, ExitStack() as servers:
        growing, pools = tutee.Pool.create(f"{place}/growing"), {}
        for size in SIZES:
            for i in range(len(growing), size):
                add(growing, i)
            url, token, _ = servers.enter_context(served(shutil.copytree(growing.location, Path(place, str(size)))))
            pools[size] = tutee.Pool(url, token)
        rows = {
            "Selecting, median ms": 1000 * np.median(in_turn(lambda p, *_: timed(p.rank, query), 30), 1),
            "`auto`'s traffic, kB": in_turn(lambda p, _, i: traffic(p, trials[i]), len(trials)).mean(1) / 1000,
            "Adding, mean ms": 1000 * in_turn(lambda p, size, i: timed(add, p, size + i), 128).mean(1),
            "Replacing, median ms": 1000 * np.median(in_turn(lambda p, n, i: timed(add, p, n - i, replace=True), 9), 1),
            "Verifying, s": [timed(pool.verify) for pool in pools.values()],
        }
    table(
        ["Sources", *(f"{size:,}" for size in SIZES)], {name: [f"{v:.1f}" for v in row] for name, row in rows.items()}
    )


def expansion(data, work, setting, seed, folder, workers=None, **options):
    """A third of the domains are the first sources. Gives the targets' trials, and how long it took."""
    order = np.random.default_rng(seed).permutation(data.tested).tolist()
    first, pool = order[: max(3, len(order) // 3)], tutee.Pool.create(folder / "first")
    for domain in first:
        pool.add(f"source-{domain}", data.model(domain, work), data.samples(data.domain == domain))
    trials = {f"target-{domain}": data.trial(domain, setting, seed) for domain in order[len(first) :]}
    pool = tutee.Pool(shutil.copytree(folder / "first", folder / "pool"))
    targets = {name: trial.samples() for name, trial in trials.items()}
    return trials, tutee.expand(pool, targets, folder / "out", workers=workers, **options)


def rounds(folder, work, seeds=6):
    rows = {}
    for name in SETS:
        data = DataSet(folder, name)
        for setting in (TENTH, ONE):
            scores = []
            for seed in range(seeds):
                with tempfile.TemporaryDirectory() as place:
                    trials, result = expansion(data, work, setting, seed, Path(place))
                    for member in result.members:
                        if member.round == result.members[-1].round:
                            trial, grown = trials[member.name], tutee.Model.load(f"{place}/out/{member.name}.onnx")
                            alone = tutee.onboard(tutee.Pool(f"{place}/first"), trial.samples()).model
                            scores.append([trial.score(alone.predict), trial.score(grown.predict)])
            (alone, grown), gains = np.mean(scores, 0), np.diff(scores)
            cell = f"{alone:.1f} → {grown:.1f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.1f}"
            rows.setdefault(setting, []).append(cell)
            print(name, setting, cell, file=sys.stderr)
    table(["Labels", *SETS], rows)


def speed(folder, work):
    """One round, with motionsense's targets repeated up to the count. Times include starting the workers."""
    data, rows = DataSet(folder, "motionsense"), {}
    samples = [trial.samples() for trial in data.trials(TENTH)]
    for architecture, count in ((None, 16), (None, 160), ("tpn-m", 32)):
        targets, seconds = {f"target-{i}": samples[i % len(samples)] for i in range(count)}, []
        for workers in (1, 2):
            with tempfile.TemporaryDirectory() as place:
                pool = tutee.Pool(shutil.copytree(data.pool(work).location, f"{place}/pool"))
                options = {"rounds": 1, "workers": workers, "architecture": architecture}
                seconds.append(timed(tutee.expand, pool, targets, f"{place}/out", **options))
        cells = [*(f"{value:.1f}" for value in seconds), f"{seconds[0] / seconds[1]:.2f}"]
        rows[f"{count} targets, {architecture or 'the default model'}"] = cells
    table(["Seconds", "One worker", "Two", "Ratio"], rows)


def main():
    parts = {part.__name__: part for part in (scale, rounds, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data")
    parser.add_argument("work", type=Path, help="a folder for trained sources, kept for the next run")
    parser.add_argument("--parts", nargs="+", default=parts, choices=parts)
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args.data, args.work)


if __name__ == "__main__":
    main()
