"""Injecting `auto`'s knowledge into a network."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from tutee.arrays import Array, take_rows
from tutee.model.metadata import Lineage
from tutee.onboarding import student
from tutee.onboarding.confidence import Student
from tutee.onboarding.target import Target
from tutee.training import devices, loop
from tutee.training.architectures import Design
from tutee.training.augmentation import GENTLE, STRONG
from tutee.training.conversion import export

STEPS = 272
BATCH_SIZE = 32
LEARNING_RATE = 5e-3
_BATCHES_AT_ONCE = 16
_CHECKED_ROWS = 512
_EPOCHS_ON_FIXED_ANSWERS = 8


def distil(
    target: Target,
    design: Design,
    classes: tuple[str, ...],
    rows: Array,
    answers: Array,
    relabel: Callable[[Array], Array] | None,
    lineage: Lineage,
) -> Student:
    """Train on endless variations of the target's `rows`, whose probabilities are `answers`.

    With a teacher that can `relabel` each varied sample, they can vary more.
    """
    with devices.seeded(target.seed, target.device) as device:
        network, seen = student.fresh(target, classes, design, take_rows(target.samples.values, rows), device)
        x, soft = seen.prepared, torch.from_numpy(answers).float().to(device)
        vary = (STRONG if relabel else GENTLE).for_samples(network.prepared, x, device)

        def relabelled(relabel: Callable[[Array], Array]) -> Iterator[tuple[Tensor, Tensor]]:
            while True:
                varied = vary(network.take(x, torch.randint(len(x), (BATCH_SIZE * _BATCHES_AT_ONCE,))))
                labels = torch.from_numpy(relabel(varied.cpu().numpy())).float().to(device)
                yield from zip(torch.split(varied, BATCH_SIZE), torch.split(labels, BATCH_SIZE), strict=True)

        if relabel:  # Fresh variations at every step leave nothing to memorise, so dropout would only cost time.
            loop.fit(network, relabelled(relabel), STEPS, LEARNING_RATE, "Distilling", target.progress, dropout=False)
        else:
            lessons = (
                (network.take(x, at), soft[at]) for at in loop.batches(torch.arange(len(x), device=device), BATCH_SIZE)
            )
            steps = max(STEPS, _EPOCHS_ON_FIXED_ANSWERS * len(x) // BATCH_SIZE)
            loop.fit(network, lessons, steps, LEARNING_RATE, "Distilling", target.progress, vary)
        checked = torch.randperm(len(x))[:_CHECKED_ROWS]
        logits = network.infer(x, checked)[1].cpu().numpy()
        fidelity = float((logits.argmax(1) == answers[checked.numpy()].argmax(1)).mean())
        return Student(export(network, lineage, seen=seen), logits, fidelity)
