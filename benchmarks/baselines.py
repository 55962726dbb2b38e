"""The methods that HaT's paper compares with, as recipes. Each takes a learning rate and one setting of its own."""

import numpy as np
import torch
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale
from torch.nn import functional

import tutee
from tutee.model.metadata import Lineage
from tutee.onboarding.mixer import Mixer
from tutee.onboarding.recipe import Outcome
from tutee.onboarding.selection import examine
from tutee.stats.classes import ABSENT, positions
from tutee.training import devices, loop
from tutee.training.conversion import export, restore

STEPS, BATCH = 200, 64


class NoSourceError(Exception):
    """The method needs a source of the target's own architecture."""


def parc(candidate):
    """Bolya et al. 2021: the rank correlation between how unlike two rows' features are, and their labels."""
    labelled = candidate.samples.labelled
    features, y = candidate.features[labelled], positions(candidate.samples.labels, candidate.samples.classes)[labelled]
    if len(set(y)) in (1, len(y)) or not features.std(0).any():
        return 0.0
    # With as many whitened components as rows, every pair of rows would be equally unlike.
    reduced = scale(PCA(min(32, features.shape[1], len(y) // 2 + 1), random_state=0).fit_transform(features))
    return float(np.nan_to_num(spearmanr(pdist(reduced, "correlation"), pdist(y[:, None], "hamming")).statistic))


def accuracy(candidate):
    return candidate.accuracy


def at_random(target, count):
    names = [entry.name for entry in target.link.pool.entries()]
    return dict.fromkeys(np.random.default_rng(target.seed).permutation(names)[:count].tolist(), 0.0)


class FixedMixer(Mixer):
    def __init__(self, weights):
        super().__init__(0, ())
        self.register_buffer("logs", torch.tensor(weights / weights.sum()).float().log())

    def forward(self, target_features, source_features):
        return self.logs.expand(len(target_features), -1)


def fixed_mixing(score, power, **settings):
    """HaT's loop, with each chosen source weighed by its score to a power (Borup et al. 2023)."""

    def recipe(target):
        scores = []

        def noted(candidate):
            scores.append(score(candidate))
            return scores[-1]

        def mixer(_, sizes):
            best = np.maximum(sorted(scores, reverse=True)[: len(sizes)], 1e-6)
            return FixedMixer((best / best[0]) ** power + 1e-12)

        return tutee.Hat(score=noted, mixer=mixer, **settings)(target)

    return recipe


def _distilling(score, power, n_p, rate, alpha):
    """Every source is fetched and stays frozen, and the soft labels have a fixed weight."""
    return fixed_mixing(score, power, eta=1, n_p=n_p, adapt="nothing", mixer_epochs=1, alpha=alpha, learning_rate=rate)


def distill_weighted(rate, alpha, n_p=3):
    return _distilling(parc, 12, n_p, rate, alpha)


def distill_nearest(rate, alpha):
    return _distilling(parc, 0, 1, rate, alpha)


def acc_distill(rate, alpha, n_p=3):
    return _distilling(accuracy, 0, n_p, rate, alpha)


def _alike(target):
    """The sources of the target's architecture that have its classes, and its samples and labels for them."""
    [architecture] = target.architectures
    entries = [entry for entry in target.link.pool.entries() if entry.architecture == architecture]
    names = [entry.name for entry in entries if set(entry.classes) >= set(target.samples.classes)]
    if not names:
        raise NoSourceError
    ranked = sorted(examine(target, dict.fromkeys(names, 0.0)), key=lambda candidate: -candidate.accuracy)
    networks = [restore(c.source.model) for c in ranked if c.source.model.classes == ranked[0].source.model.classes]
    x = torch.from_numpy(networks[0].prepare(ranked[0].samples.values))
    return networks, x, torch.from_numpy(positions(target.samples.labels, networks[0].classes))


def lead(rate, trust):
    """Qu et al. 2024. It adapts the most accurate source's encoder under its frozen head, here with the labels too."""

    def recipe(target):
        (network, *_), x, y = _alike(target)
        with devices.seeded(target.seed, "cpu"):
            pace = 0.1 if network.encoder.is_heavy else 1  # Its authors' for a pretrained backbone.
            descent = loop.Descent(network.groups()[:1], pace * rate, STEPS)
            known = torch.linalg.svd(network.head.weight.detach(), full_matrices=False).Vh
            everyone, labelled = (
                loop.batches(rows, BATCH) for rows in (torch.arange(len(y)), (y != ABSENT).nonzero()[:, 0])
            )
            for step in range(STEPS):
                if step % 20 == 0:
                    soft, sure, is_private, neighbours = _lead_labels(network, x, known)
                rows, given = next(everyone), next(labelled)
                features, logits = network.train()(x[torch.cat([rows, given])])
                lengths, mine = _decomposed(features[: len(rows)], known), logits[: len(rows)]
                loss = trust * (sure[rows] * functional.cross_entropy(mine, soft[rows], reduction="none")).mean()
                loss += (
                    sure[rows] * functional.cross_entropy(lengths, is_private[rows].long(), reduction="none")
                ).mean()
                loss += functional.cross_entropy(mine, neighbours[rows])
                descent.step(loss + functional.cross_entropy(logits[len(rows) :], y[given]))
        return Outcome(export(network, Lineage(made_by="LEAD")), ())

    return recipe


def _decomposed(features, known):
    """The lengths of unit features inside the span of the head's weights, and outside it."""
    unit = functional.normalize(features)
    inside = unit @ known.T @ known
    return torch.stack([inside.norm(dim=1), (unit - inside).norm(dim=1)], 1)


@torch.no_grad()
def _lead_labels(network, x, known):
    """Pseudo-labels from a boundary for each row, how sure each is, and the mean answer of its four neighbours."""
    features, logits = network.infer(x)
    unit, shares, outside = functional.normalize(features), logits.softmax(1), _decomposed(features, known)[:, 1]
    private = float(GaussianMixture(2, random_state=0).fit(outside[:, None].numpy()).means_.max())
    top = shares.topk(max(1, len(x) // shares.shape[1]), 0).indices.T
    to_target = (unit @ functional.normalize(unit[top].mean(1)).T).clamp(min=0)
    to_source = (unit @ functional.normalize(network.head.weight).T).clamp(min=0)
    common, best = ((1 - (-to_target).exp()) * (to_source - 1).exp()).sqrt().max(1)
    usual = outside[top].mean(1)[best]
    boundary = usual + common * (private - usual).clamp(min=0)
    is_private = outside >= boundary
    soft = torch.where(is_private[:, None], 1 / shares.shape[1], functional.one_hot(best, shares.shape[1]))
    sure = 1 - (1 + (boundary - outside) ** 2 / 1e-4) ** -0.5
    return soft, sure, is_private, shares[(unit @ unit.T).topk(5).indices[:, 1:]].mean(1)


def mehl_soup(rate, decay):
    """Li et al. 2024: the mean of the sources' weights, plus each one's difference from it times a learned factor.

    There is a factor for each source and layer, and they are fitted to the labels a block of sources at a time.
    Meanwhile BatchNorm's statistics move to the target's.
    """

    def recipe(target):
        networks, x, y = _alike(target)
        states = [{k: v for k, v in network.state_dict().items() if v.is_floating_point()} for network in networks]
        soup, names = networks[0].train(), [name for name, _ in networks[0].named_parameters()]
        mixed = {name: torch.stack([state[name] for state in states]).mean(0) for name in states[0]}
        differences = {name: torch.stack([state[name] - mixed[name] for state in states]) for name in names}
        with devices.seeded(target.seed, "cpu"):
            blocks = [block for _ in range(2) for block in torch.randperm(len(states)).split(4)]
            labelled = loop.batches((y != ABSENT).nonzero()[:, 0], BATCH)
            for block in blocks:
                factors = torch.zeros(len(names), len(block), requires_grad=True)
                adam = torch.optim.AdamW([factors], 10 * rate, weight_decay=decay)
                for _ in range(STEPS // len(blocks) + 1):
                    moves = (
                        torch.tensordot(f, differences[name][block], 1) for name, f in zip(names, factors, strict=True)
                    )
                    weights = mixed | {name: mixed[name] + move for name, move in zip(names, moves, strict=True)}
                    rows = next(labelled)
                    adam.zero_grad()
                    functional.cross_entropy(torch.func.functional_call(soup, weights, x[rows])[1], y[rows]).backward()
                    adam.step()
                mixed = {name: weight.detach() for name, weight in weights.items()}
        soup.load_state_dict(mixed, strict=False)
        return Outcome(export(soup, Lineage(made_by="MEHL-Soup")), ())

    return recipe


def hat(rate, b, **settings):
    return tutee.Hat(learning_rate=rate, mixer_learning_rate=rate, b=b, **settings)


RATES = (1e-3, 5e-3, 1e-2)
METHODS = {
    "LEAD": (lead, (0.3, 1)),
    "MEHL-Soup": (mehl_soup, (0, 0.1)),
    "AccDistill": (acc_distill, (0.25, 1)),
    "DistillNearest": (distill_nearest, (0.25, 1)),
    "DistillWeighted": (distill_weighted, (0.25, 1)),
    "hat": (hat, (0.3, 0.5)),
}
"""Each with the values of its own setting that tuning tries, at the best of the `RATES` for the first value."""
