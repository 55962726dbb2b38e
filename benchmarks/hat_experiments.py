"""HaT's experiments beside its baselines and `auto`. Stopped, it goes on where it was."""

import argparse
from pathlib import Path

import baselines
import numpy as np
from hat_bench import AUTO, EVERY_METHOD, Bench
from hat_domains import SETS, SPLITS, Domains
from results import Results, plot, table, with_error

from tutee.onboarding.mixer import EqualMixer
from tutee.onboarding.selection import OMEGA


def column(runs, name="accuracy", digits=1):
    values = [figures[name] for figures in runs if name in figures]
    return with_error(values, digits) if values else "-"


def rounds(benches, plots):
    """Tables 1 and 7."""
    runs = {b: {method: b.expansion(method) for method in EVERY_METHOD} for b in benches}

    def cell(seeds):
        targets = [figures for rounds in seeds for group in rounds for figures in group]
        return f"{column(targets)}, {sum(figures['traffic'] for figures in targets) / len(seeds):.2f} MB"

    table(
        ["Method", *(b.domains.name for b in benches)], {m: [cell(runs[b][m]) for b in benches] for m in EVERY_METHOD}
    )
    for figure, up in (("accuracy", "accuracy, %"), ("traffic", "MB a target")):
        panels = {b.domains.name: {m: _by_round(runs[b][m], figure) for m in EVERY_METHOD} for b in benches}
        plot(plots(f"rounds-{figure}"), panels, "round", up)


def _by_round(seeds, figure):
    merged = ([figures[figure] for group in groups for figures in group] for groups in zip(*seeds, strict=True))
    return {str(number): np.mean(values or np.nan) for number, values in enumerate(merged, 1)}


def _swept(benches, plots, across, methods, values, run):
    panels = {}
    for b in benches:
        runs = {m: {str(value): run(b, m, value) for value in values(b)} for m in methods}
        table([f"{b.domains.name}, {across}", *values(b)], {m: [*map(column, runs[m].values())] for m in methods})
        means = {m: {v: np.mean([f["accuracy"] for f in own] or np.nan) for v, own in runs[m].items()} for m in methods}
        panels[b.domains.name] = means
    plot(plots(across.replace(" ", "-")), panels, across, "accuracy, %")


def architectures(benches, plots):
    """Figures 5 and 9a."""
    _swept(
        benches, plots, "network", EVERY_METHOD, lambda b: b.domains.library, lambda b, m, v: b.once(m, architecture=v)
    )


def labels(benches, plots):
    """Figures 6 and 9b."""
    shares = (0.02, 0.05, 0.1, 0.2)
    _swept(benches, plots, "share labelled", EVERY_METHOD, lambda _: shares, lambda b, m, v: b.once(m, share=v))


def sources(benches, plots):
    """Figure 7a."""

    def run(b, method, n_p):
        is_usual = method == AUTO or n_p == 3
        return b.once(method) if is_usual else b.once(method, f"N_p {n_p}", lambda: b.recipe(method, n_p=n_p))

    _swept(benches, plots, "sources", ("AccDistill", "DistillWeighted", "hat", AUTO), lambda _: (1, 2, 3, 5), run)


def sensitivity(benches, plots):
    """Figure 8."""
    for name, values in (("eta", (1e-6, 0.4, 0.6, 1)), ("b", (0, 0.25, 0.5, 0.75, 1))):
        _swept(
            benches, plots, name, ["hat"], lambda _, v=values: v, lambda b, _, v, n=name: b.hat(f"{n} {v}", **{n: v})
        )


def ablations(benches, _):
    """Tables 2, 3 and 4, with the pseudo-labels' accuracy and the cost of selection."""

    def fused(b, variant, power, **changes):
        def make():
            tuned = b.recipe("hat")
            kept = {name: getattr(tuned, name) for name in ("learning_rate", "mixer_learning_rate", "b")}
            score = baselines.parc if power else lambda c: c.centroid_similarity(OMEGA) * c.accuracy
            return baselines.fixed_mixing(score, power, adapt="nothing", **kept, **changes)

        return b.once("hat", variant, make)

    for b in benches:
        runs = {
            "hat": b.once("hat"),
            "Without coarse selection": b.hat("eta 1", eta=1),
            "Without fine selection": b.hat("eta 1e-06", eta=1e-6),
            "Without sample-wise fusion": b.hat("equal", mixer=EqualMixer),
            "Without adaptive injection": b.hat("fixed alpha", alpha=1, dictionary=False),
            "Selection at random": b.hat("random", eta=1e-6, coarse=baselines.at_random),
            "Selection by accuracy": b.hat("accuracy", eta=1, score=baselines.accuracy),
            "Selection by PARC": b.hat("parc", eta=1, score=baselines.parc),
            "Fusion: nearest": fused(b, "nearest", 0, n_p=1),
            "Fusion: equal": fused(b, "frozen equal", 0),
            "Fusion: weighted": fused(b, "weighted", 12),
            "Labels only": b.hat("alpha 0", eta=1e-6, alpha=0, mixer_epochs=1),
            AUTO: b.once(AUTO),
        }
        figures = (("accuracy", 1), ("pseudo", 1), ("traffic", 2), ("tried", 0))
        rows = {name: [column(own, *figure) for figure in figures] for name, own in runs.items()}
        table([b.domains.name, "Accuracy", "Pseudo-labels", "MB", "Sources run"], rows)


def overhead(benches, _):
    """Figure 7b. Each run has a process of its own, whose peak memory includes the libraries."""
    for b in benches:
        runs = {
            "Encoders train, all rows": b.hat("neither", True, adapt="everything", unlabelled_ratio=None),
            "Frozen encoders, all rows": b.hat("frozen", True, unlabelled_ratio=None),
            "Frozen encoders, sampled rows": b.hat("both", True),
            AUTO: b.once(AUTO, "alone", isolated=True),
        }
        rows = {name: [column(own, "seconds"), column(own, "memory", 0), column(own)] for name, own in runs.items()}
        table([b.domains.name, "Seconds", "Peak MB", "Accuracy"], rows)


def main():
    experiments = {f.__name__: f for f in (rounds, architectures, labels, sources, ablations, overhead, sensitivity)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("data", type=Path, help="the folder with the data")
    parser.add_argument("work", type=Path, help="a folder for sources, results and plots")
    parser.add_argument("--sets", nargs="+", default=list(SETS)[:4], choices=SETS)
    parser.add_argument("--splits", nargs="+", default=SPLITS, choices=SPLITS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--domains", type=int, default=12, help="the most that are used of a set")
    parser.add_argument("--untuned", action="store_true", help="give each method the middle of its settings")
    args = parser.parse_args()
    results, sets = (
        Results(args.work / "hat.jsonl"),
        [Domains(args.data, args.work, n, args.domains) for n in args.sets],
    )
    for split in args.splits:
        print(f"\nSplit: {split}")
        benches = [Bench(domains, split, results, args.seeds, not args.untuned) for domains in sets]
        experiments[args.experiment](benches, lambda name, s=split: args.work / f"hat-{name}-{s.split()[-1]}.png")


if __name__ == "__main__":
    main()
