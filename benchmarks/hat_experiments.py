"""HaT's experiments beside its baselines and `auto`. Stopped, it goes on where it was."""

import argparse
from collections import defaultdict
from pathlib import Path

import baselines
import numpy as np
from hat_bench import ANY_ARCHITECTURE, AUTO, EVERY_METHOD, Bench
from hat_domains import SETS, SPLITS, Domains
from results import Results, plot, table, with_error

from tutee.onboarding.mixer import EqualMixer
from tutee.onboarding.selection import OMEGA

FIGURES = {
    "accuracy": "Accuracy, %",
    "gain": "Points over the first row",
    "pseudo": "Pseudo-labels' accuracy, %",
    "traffic": "Traffic, MB",
    "tried": "Sources run",
    "seconds": "Processor seconds",
    "memory": "Peak MB",
}


def column(runs, name="accuracy", digits=1):
    values = [figures[name] for figures in runs if name in figures]
    return with_error(values, digits) if values else "-"


def rounds(benches, plots):
    """Tables 1 and 7. Standard errors are between domains, each with its mean over the seeds."""
    runs = {b.name: {method: b.expansion(method) for method in EVERY_METHOD} for b in benches}
    accuracy, traffic = {}, {}
    for name, methods in runs.items():
        scores = {method: _by_domain(seeds) for method, seeds in methods.items()}
        rival = max((scores[m] for m in ANY_ARCHITECTURE), key=lambda own: np.mean([*own.values()]))
        lead = [scores[AUTO][domain] - score for domain, score in rival.items()]
        accuracy[name] = [*(with_error([*own.values()]) for own in scores.values()), with_error(lead)]
        traffic[name] = [f"{sum(f['traffic'] for f in _targets(seeds)) / len(seeds):.2f}" for seeds in methods.values()]
    table(["Accuracy, %", *EVERY_METHOD, "auto's lead"], accuracy)
    table(["Traffic, MB", *EVERY_METHOD], traffic)
    for figure, up in (("accuracy", "accuracy, %"), ("traffic", "MB a target")):
        panels = {name: {m: _by_round(seeds, figure) for m, seeds in own.items()} for name, own in runs.items()}
        plot(plots(f"rounds-{figure}"), panels, "round", up)


def _targets(seeds):
    return [figures for rounds in seeds for group in rounds for figures in group]


def _by_domain(seeds):
    scores = defaultdict(list)
    for figures in _targets(seeds):
        scores[figures["domain"]].append(figures["accuracy"])
    return {domain: np.mean(own) for domain, own in scores.items()}


def _by_round(seeds, figure):
    merged = ([figures[figure] for group in groups for figures in group] for groups in zip(*seeds, strict=True))
    return {str(number): values for number, values in enumerate(merged, 1)}


def _swept(benches, plots, across, methods, values, run):
    panels = {}
    for b in benches:
        runs = {m: {str(value): run(b, m, value) for value in values(b)} for m in methods}
        table([f"{b.name}: {across}", *values(b)], {m: [*map(column, runs[m].values())] for m in methods})
        panels[b.name] = _levelled({m: {v: _accuracies(own) for v, own in runs[m].items()} for m in methods}, b.seeds)
    plot(plots(across.replace(" ", "-")), panels, across, "accuracy, %")


def _accuracies(runs):
    return np.array([figures["accuracy"] for figures in runs])


def _levelled(lines, seeds):
    """Less how hard each seed's target is for every method, which would swamp the bands."""
    ease = np.mean([own for line in lines.values() for own in line.values() if len(own) == len(seeds)], 0)
    return {
        method: {at: own - ease + ease.mean() if len(own) == len(seeds) else own for at, own in line.items()}
        for method, line in lines.items()
    }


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

    def variants(b):
        return {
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

    _compared(benches, variants, {"accuracy": 1, "gain": 1, "pseudo": 1, "traffic": 2, "tried": 0})


def _compared(benches, variants, digits):
    runs = {b.name: variants(b) for b in benches}
    for own in runs.values():
        first = _accuracies(next(iter(own.values())))
        for name, seeds in own.items():
            own[name] = [f | {"gain": f["accuracy"] - base} for f, base in zip(seeds, first, strict=True)]
    for figure, places in digits.items():
        rows = {name: [column(own[name], figure, places) for own in runs.values()] for name in runs[benches[0].name]}
        table([FIGURES[figure], *runs], rows)


def overhead(benches, _):
    """Figure 7b. Each run has a process of its own, whose peak memory includes the libraries."""

    def variants(b):
        return {
            "Encoders train, all rows": b.hat("neither", True, adapt="everything", unlabelled_ratio=None),
            "Frozen encoders, all rows": b.hat("frozen", True, unlabelled_ratio=None),
            "Frozen encoders, sampled rows": b.hat("both", True),
            AUTO: b.once(AUTO, "alone", isolated=True),
        }

    _compared(benches, variants, {"seconds": 1, "memory": 0, "accuracy": 1})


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
    parser.add_argument("--untuned", nargs="*", default=[], choices=SETS, help="sets on which no method is tuned")
    args = parser.parse_args()
    results = Results(args.work / "hat.jsonl")
    sets = [Domains(args.data, args.work, name, args.domains) for name in args.sets]
    benches = [
        Bench(domains, split, results, args.seeds, domains.name not in args.untuned)
        for split in args.splits
        for domains in sets
        if split in domains.splits
    ]
    experiments[args.experiment](benches, lambda name: args.work / f"hat-{name}.png")


if __name__ == "__main__":
    main()
