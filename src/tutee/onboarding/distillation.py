"""Injecting `auto`'s knowledge into a network."""

from collections.abc import Callable

import torch
from torch import Tensor

from tutee.arrays import Array
from tutee.model.metadata import Lineage
from tutee.onboarding import student
from tutee.onboarding.confidence import Student
from tutee.onboarding.target import Target
from tutee.training import loop
from tutee.training.augmentation import GENTLE, STRONG
from tutee.training.conversion import export

STEPS = 272
BATCH_SIZE = 32
LEARNING_RATE = 5e-3
_BATCHES_AT_ONCE = 16
_CHECKED_ROWS = 512


def distil(
    target: Target,
    architecture: str,
    classes: tuple[str, ...],
    rows: Array,
    teach: Callable[[Array, Array], Array],
    relabels: bool,
    lineage: Lineage,
) -> Student:
    """Train on endless variations of the target's `rows`.

    `teach` gives probabilities from positions in `rows` and their varied samples. If it `relabels`, by looking at the
    samples, they can vary more.
    """
    with loop.seeded(target.seed) as device:
        network = student.fresh(target, classes, architecture)
        network.to(device)
        x = torch.from_numpy(target.samples.values[rows])
        vary = (STRONG if relabels else GENTLE).for_signal(x)

        def lesson(count: int, vary: Callable[[Tensor], Tensor] = vary) -> tuple[Tensor, Tensor]:
            picked = torch.randint(len(x), (count,))
            varied = vary(x[picked])
            return varied.to(device), torch.from_numpy(teach(picked.numpy(), varied.numpy())).float().to(device)

        lessons = (lesson(BATCH_SIZE * _BATCHES_AT_ONCE) for _ in range(STEPS))
        batches = (
            pair
            for v, p in lessons
            for pair in zip(torch.split(v, BATCH_SIZE), torch.split(p, BATCH_SIZE), strict=True)
        )
        # Fresh variations at every step leave nothing to memorise, so dropout would only cost time.
        loop.fit(network, batches, STEPS, LEARNING_RATE, "Distilling", target.progress, dropout=False)
        plain, answers = lesson(_CHECKED_ROWS, lambda unchanged: unchanged)
        logits = network.infer(plain)[1]
    fidelity = (logits.argmax(1) == answers.argmax(1)).float().mean().item()
    return Student(export(network, lineage, seen=x.numpy()), logits.cpu().numpy(), fidelity)
