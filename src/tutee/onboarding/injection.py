"""Training the mixer and the target's network together (HaT's section 4.4 and Algorithm 1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from tutee.onboarding.mixer import Fusion
from tutee.progress import Progress, track
from tutee.stats.classes import ABSENT
from tutee.training import loop
from tutee.training.augmentation import GENTLE
from tutee.training.network import Network

BATCH_SIZE = 128
FEWEST_UNLABELLED = 128


def distillation_weight(accuracy: float, m: float, b: float) -> float:
    """The adaptive learner: α = m·(accuracy − b), never below 0."""
    return max(0.0, m * (accuracy - b))


def adaptive_loss(logits: Tensor, labels: Tensor, soft_labels: Tensor, alpha: float) -> Tensor:
    """Equation 6. `logits` has the labelled rows first, and then one row for each soft label."""
    loss = functional.cross_entropy(logits[: len(labels)], labels)
    return loss + alpha * functional.cross_entropy(logits[len(labels) :], soft_labels) if len(soft_labels) else loss


class KnowledgeDictionary:
    """The mixer's soft labels from its most accurate epoch so far, or with `selective=False` from its latest."""

    def __init__(self, selective: bool) -> None:
        self._selective = selective
        self.accuracy = -math.inf
        self.soft_labels = self.weights = torch.empty(0)
        self.updates = 0

    def offer(self, accuracy: float, fuse: Callable[[], tuple[Tensor, Tensor]]) -> None:
        """`fuse` runs on every row, so it is called only if its answer will be kept."""
        if accuracy > self.accuracy or not self._selective:
            self.accuracy, self.updates = accuracy, self.updates + 1
            self.soft_labels, self.weights = (logs.exp() for logs in fuse())


@dataclass(frozen=True)
class Schedule:
    epochs: int
    mixer_epochs: int
    learning_rate: float
    mixer_learning_rate: float
    unlabelled_ratio: float | None
    augment: bool
    alpha: Callable[[float], float]
    """From the accuracy of the mixer that filled the dictionary."""


def train_jointly(
    network: Network,
    fusion: Fusion,
    dictionary: KnowledgeDictionary,
    x: Tensor,
    y: Tensor,
    schedule: Schedule,
    progress: Progress,
) -> dict[str, dict[int, float]]:
    """Algorithm 1. `y` holds class numbers, and ABSENT for the unlabelled rows. Gives accuracies by epoch."""
    curves: dict[str, dict[int, float]] = {"mixer": {}, "network": {}}
    everything = torch.arange(len(y), device=y.device)
    labelled, unlabelled = everything[y != ABSENT], everything[y == ABSENT]
    sampled = len(unlabelled)
    if schedule.unlabelled_ratio is not None:
        sampled = min(sampled, max(FEWEST_UNLABELLED, round(schedule.unlabelled_ratio * len(labelled))))
    steps = schedule.epochs * math.ceil(len(labelled) / BATCH_SIZE)
    vary = GENTLE.for_samples(network.prepared, x, network.device) if schedule.augment else lambda batch: batch
    student = loop.Descent(network.groups(), schedule.learning_rate, steps)
    adaptable = [parameter for parameter in fusion.parameters() if parameter.requires_grad]
    teacher = loop.Descent([{"params": adaptable, "pace": 1}], schedule.mixer_learning_rate) if adaptable else None

    @torch.no_grad()
    def fuse(rows: Tensor) -> tuple[Tensor, Tensor]:
        fused: tuple[Tensor, Tensor] = fusion(rows, network.infer(x, rows)[0])
        return fused

    network.train()
    for epoch in track(range(schedule.epochs), "Training", progress):
        mixer_learns = epoch < schedule.mixer_epochs
        alpha = schedule.alpha(dictionary.accuracy) if dictionary.updates else 0
        batches = loop.epoch(labelled, BATCH_SIZE)
        drawn = unlabelled[torch.randperm(len(unlabelled))[: sampled if alpha else 0]]
        for rows, others in zip(batches, drawn.tensor_split(len(batches)), strict=True):
            features, logits = network(vary(network.take(x, torch.cat([rows, others]))))
            if teacher and mixer_learns:
                teacher.step(functional.nll_loss(fusion(rows, features[: len(rows)].detach())[0], y[rows]))
            student.step(adaptive_loss(logits, y[rows], dictionary.soft_labels[others] if alpha else logits[:0], alpha))
        if mixer_learns:
            accuracy = (fuse(labelled)[0].argmax(1) == y[labelled]).float().mean().item()
            dictionary.offer(accuracy, lambda: fuse(everything))
            curves["mixer"][epoch + 1] = accuracy
        curves["network"][epoch + 1] = (logits[: len(rows)].argmax(1) == y[rows]).float().mean().item()
    network.eval()
    return curves
