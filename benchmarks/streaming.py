"""Measure learning from a stream, and print the tables of docs/benchmarks.md."""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pairs
import readiness

SEEDS = range(3)
RUNS = 1000


@cache
def sensors(folder, name):
    return pairs.Sensors(folder, name, *{"ninapro": ("glove", "x"), "utd_mhad": ("x_skeleton", "x_inertial")}[name])


def weak_teacher(folder):
    yield "Labels", "Macro F1", "Worst class"
    streams = [pairs.weak_teacher(folder, seed) for seed in SEEDS]
    for kind in ("kt", "auto", "true"):
        scores = np.array([list(stream.f1(kind).values()) for stream in streams]) / 100
        yield kind, f"{scores.mean():.2f}", f"{scores.min(1).mean():.2f}"


def real_pairs(folder):
    yield "Teacher → student", "Teacher", "Start", "kt", "auto", "True labels", "Gap closed"
    nina, utd = sensors(folder, "ninapro"), sensors(folder, "utd_mhad")
    groups = {
        "ninapro glove → EMG, each person": (nina, [[p] for p in nina.people], {}),
        "… whole recordings in random order": (nina, [[p] for p in nina.people], {"by_recording": True}),
        "… started from 25 examples a class": (nina, [[p] for p in nina.people], {"examples": 25}),
        "utd_mhad skeleton → inertial, all in one stream": (utd, [utd.people], {}),
        "… each person": (utd, [[p] for p in utd.people], {}),
    }
    for name, (source, crowds, options) in groups.items():
        streams = [source.stream(people, seed, **options) for people in crowds for seed in SEEDS]
        scores = np.array([[s.teacher_accuracy, *map(s.accuracy, ("start", "kt", "auto", "true"))] for s in streams])
        _, _, kt, auto, true = means = scores.mean(0)
        yield name, *(f"{mean:.1f}" for mean in means), f"{(auto - kt) / (true - kt):.0%}" if true > kt + 1 else ""


def rare_class(_):
    yield "The 2% class", "kt", "auto", "True labels", "Share reached"
    items = pairs.ITEMS.tolist()
    groups = {
        "Beside the six others": [(item, [i for i in items if i != item], 10_500) for item in items],
        "Beside one other": [(item, [items[i - 1]], 6000) for i, item in enumerate(items)],
    }
    for name, cases in groups.items():
        streams = ((rare, pairs.rare_class(rare, others, 0, length)) for rare, others, length in cases)
        means = np.mean([[s.f1(kind)[rare] / 100 for kind in ("kt", "auto", "true")] for rare, s in streams], 0)
        yield name, *(f"{mean:.2f}" for mean in means), f"{means[1] / means[2]:.0%}"


def ready(folder):
    yield "Declared ready", "1 point below the goal", "10 points above"
    rng = np.random.default_rng(0)

    def share(run, *arguments, **options):
        return f"{np.mean([run(rng, *arguments, **options) for _ in range(RUNS)]):.1%}"

    for name, options in readiness.SITUATIONS.items():
        yield name, *(share(readiness.simulated, readiness.GOAL + gap, **options) for gap in (-0.01, 0.1))
    nina, utd = sensors(folder, "ninapro"), sensors(folder, "utd_mhad")
    streams = {"ninapro": [nina.stream([p], 0) for p in nina.people], "utd_mhad": [utd.stream(utd.people, 0)]}
    for name, group in streams.items():
        cases = [readiness.real_case(stream) for stream in group]
        yield f"{name}, no true labels", share(readiness.real, cases, 0), ""
        yield f"{name}, 10% true labels", share(readiness.real, cases, 0.1), ""


TABLES = {table.__name__: table for table in (weak_teacher, real_pairs, rare_class, ready)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the .npz files")
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    args = parser.parse_args()
    for name in args.tables:
        for i, row in enumerate(TABLES[name](args.data)):
            line = f"| {' | '.join(row)} |"
            print(line if i else f"\n{line}\n{'|---' * len(row)}|", flush=True)


if __name__ == "__main__":
    main()
