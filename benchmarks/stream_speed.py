"""Time one Adam step on one sample, beside the frameworks, in one run. Pin it to one core with taskset."""

import argparse
import statistics
import time

import numpy as np
import step_peers

import tutee

ROUNDS, SECONDS_A_ROUND = 7, 0.5
CLASSES = list("abcdefg")


def ours(model, recipe):
    learner = tutee.Learner(model, recipe)
    return lambda x, y: learner.learn_one(x, CLASSES[y])


def race(steps, x, y):
    """Mean microseconds a step. Contenders take turns, so that a slow spell of the machine falls on all."""
    rounds = {name: [] for name in steps}
    for step in steps.values():
        for i in range(30):
            step(x[i], y[i])
    for _ in range(ROUNDS):
        for name, step in steps.items():
            start, count = time.perf_counter(), 0
            while time.perf_counter() - start < SECONDS_A_ROUND:
                step(x[count % len(x)], y[count % len(x)])
                count += 1
            rounds[name].append((time.perf_counter() - start) / count)
    return {name: 1e6 * statistics.mean(seconds) for name, seconds in rounds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", default=step_peers.PEERS, choices=step_peers.PEERS)
    args, rng = parser.parse_args(), np.random.default_rng(0)
    for architecture, shape in (("squeezenet-mini", (1, 28, 28)), ("tpn-m", (6, 100))):
        x, y = rng.normal(size=(1000, *shape)).astype(np.float32), (np.arange(1000) % len(CLASSES)).tolist()
        model = tutee.train(tutee.Samples(x[: len(CLASSES)], CLASSES), architecture)
        steps = {f"tutee, {recipe}": ours(model, recipe) for recipe in ("kt", "auto")}
        times = race(steps | {name: step_peers.PEERS[name](model) for name in args.peers}, x, y)
        print(f"\n| {architecture} | µs | × kt |\n|---|---|---|")
        for name, microseconds in times.items():
            print(f"| {name} | {microseconds:.0f} | {microseconds / times['tutee, kt']:.1f} |", flush=True)


if __name__ == "__main__":
    main()
