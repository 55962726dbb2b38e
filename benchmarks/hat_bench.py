"""HaT's two settings, multi-round and one-time expansion, with each method tuned alike."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context

import numpy as np
from baselines import METHODS, RATES, NoSourceError
from hat_domains import RANDOM
from processes import peak_kilobytes

import tutee

AUTO, AUTO_NETWORK = "auto", "auto, same network"
EVERY_METHOD = (*METHODS, AUTO_NETWORK, AUTO)
ANY_ARCHITECTURE = ("AccDistill", "DistillNearest", "DistillWeighted", "hat")
ROUNDS = 4


def onboarded(pool, target, recipe, architecture, seed, scored="test"):
    """The result, and its figures. Both are None where the method cannot run."""
    soft = []

    def watched(given):
        soft.append(outcome := recipe(given))
        return outcome

    start = time.process_time()
    try:
        chosen = recipe if isinstance(recipe, str) else watched
        result = tutee.onboard(
            pool, target.samples, recipe=chosen, architecture=architecture, seed=seed, same_units=True
        )
    except NoSourceError:
        return None, None
    seconds = time.process_time() - start
    rows, report, hidden = getattr(target, scored), result.report, ~target.samples.labelled
    figures = {
        "accuracy": 100 * np.mean(np.array(result.model.predict(rows)) == rows.labels),
        "seconds": seconds,
    }
    figures |= {"traffic": report.bytes_transferred / 1e6, "tried": len(report.sources)}
    if soft and soft[0].soft_labels is not None:
        guesses = np.array(result.model.classes)[soft[0].soft_labels.argmax(1)]
        figures["pseudo"] = 100 * np.mean((guesses == target.truth)[hidden])
    return result, figures


def _in_isolation(*arguments):
    figures = onboarded(*arguments)[1]
    return figures | {"memory": peak_kilobytes() / 1000}


class Bench:
    """One data set under one split."""

    def __init__(self, domains, split, results, seeds, is_tuned):
        self.domains, self.split, self.results, self.seeds = domains, split, results, range(seeds)
        self.name = f"{domains.name}, {split}"
        self.key = (domains.name, len(domains.names), split, *["untuned"] * (not is_tuned))
        self._is_tuned, self._folder = is_tuned, tempfile.TemporaryDirectory()
        self.pool_of = cache(self.fresh_pool)

    def fresh_pool(self, names):
        pool = tutee.Pool.create(tempfile.mkdtemp(dir=self._folder.name))
        for name in names:
            self.domains.add_source(pool, name)
        return pool

    def groups(self, seed):
        """The first sources are a third of the domains. Where they also tune, they are the same for every seed."""
        names = np.roll(self.domains.names, 0 if self._is_tuned else seed).tolist()
        first = min(max(4, len(names) // 3), len(names) - 1)
        rest = np.random.default_rng(seed).permutation(names[first:])
        return [tuple(names[:first]), *(tuple(g.tolist()) for g in np.array_split(rest, min(ROUNDS, len(rest))))]

    def recipe(self, method, **settings):
        if method not in METHODS:
            return AUTO
        make, values = METHODS[method]
        if not self._is_tuned:
            return make(RATES[1], values[0], **settings)
        rate = max(RATES, key=lambda rate: self._validated(method, (rate, values[0])))
        return make(rate, max(values, key=lambda value: self._validated(method, (rate, value))), **settings)

    def _validated(self, method, setting):
        """The first and the fourth source in turn are the target of the other first sources. They share a network."""
        first, scored = self.groups(0)[0], "validation" if self.split == RANDOM else "test"

        def run(name):
            pool, target = self.pool_of(tuple(n for n in first if n != name)), self.domains.target(name, self.split, 0)
            return onboarded(pool, target, METHODS[method][0](*setting), self.domains.architecture(name), 0, scored)[1]

        runs = [self.results.get((*self.key, "tuning", method, setting, name), run, name) for name in first[:4:3]]
        return sum(figures["accuracy"] for figures in filter(None, runs))

    def expansion(self, method):
        """For each seed and round, each target's figures."""

        def run(seed):
            first, *groups = self.groups(seed)
            pool, rounds = self.fresh_pool(first), []
            for group in groups:
                made = {name: self._onboarded(pool, name, method, self.recipe(method), seed) for name in group}
                rounds.append([figures | {"domain": name} for name, (_, figures) in made.items() if figures])
                for name, (result, _) in made.items():
                    if result:
                        result.join(name)
            return rounds

        return [self.results.get((*self.key, "rounds", method, seed), run, seed) for seed in self.seeds]

    def _onboarded(self, pool, name, method, recipe, seed, architecture=None, share=0.1, call=onboarded):
        architecture = None if method == AUTO else architecture or self.domains.architecture(name)
        return call(pool, self.domains.target(name, self.split, seed, share), recipe, architecture, seed)

    def once(self, method, variant="", make=None, isolated=False, **options):
        """One-time expansion: for each seed, one domain is the target of all the others."""
        options = {"architecture": self.domains.skeletons[0], "share": 0.1} | options

        def call(*arguments):
            if not isolated:
                return onboarded(*arguments)[1]
            with ProcessPoolExecutor(1, get_context("spawn")) as alone:
                return alone.submit(_in_isolation, *arguments).result()

        def run(seed):
            name = self.domains.names[-1 - seed % len(self.domains.names)]
            pool = self.pool_of(tuple(n for n in self.domains.names if n != name))
            return self._onboarded(
                pool, name, method, make() if make else self.recipe(method), seed, call=call, **options
            )

        key = (
            *self.key,
            "once",
            method,
            variant,
            *(f"{k} {v}" for k, v in options.items() if method != AUTO or k == "share"),
        )
        return list(filter(None, (self.results.get((*key, seed), run, seed) for seed in self.seeds)))

    def hat(self, variant, isolated=False, **changes):
        return self.once("hat", variant, lambda: replace(self.recipe("hat"), **changes), isolated)
