"""The pieces of every batch training loop: batches, and steps of Adam."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from tutee.progress import Progress, track
from tutee.training.devices import Recorded
from tutee.training.network import Network


def epoch(rows: Tensor, batch_size: int) -> tuple[Tensor, ...]:
    """The rows, shuffled, in batches of nearly equal size: a last batch of one would break BatchNorm."""
    return rows[torch.randperm(len(rows), device=rows.device)].tensor_split(math.ceil(len(rows) / batch_size))


def batches(rows: Tensor, batch_size: int) -> Iterator[Tensor]:
    """One epoch after another, without end."""
    while True:
        yield from epoch(rows, batch_size)


class Descent:
    """Adam on groups of parameters, each with its `pace`. Given a number of steps, the rate warms up and then falls."""

    def __init__(self, groups: list[dict[str, Any]], learning_rate: float, steps: int | None = None) -> None:
        groups = [group for group in groups if group["params"]]
        device = groups[0]["params"][0].device
        self._on_gpu = device.type == "cuda"
        for group in groups:  # A recorded step reads its rate from a tensor.
            group["lr"] = torch.zeros((), device=device) if self._on_gpu else 0.0
        self._adam = torch.optim.Adam(groups, fused=True, capturable=self._on_gpu)
        self._peak, self._steps, self._taken = learning_rate, steps, 0

    def step(self, loss: Tensor) -> None:
        self.set_next_rate()
        self.descend(loss)

    def set_next_rate(self) -> None:
        rate = self._peak
        if self._steps:
            done = (self._taken + 0.5) / self._steps
            rate *= min(1, 20 * done) * (1 + math.cos(math.pi * done)) / 2
        self._taken += 1
        for group in self._adam.param_groups:
            group["lr"] = group["lr"].fill_(rate * group["pace"]) if self._on_gpu else rate * group["pace"]

    def descend(self, loss: Tensor) -> None:
        self._adam.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._adam.step()


def fit(
    network: Network,
    lessons: Iterator[tuple[Tensor, Tensor]],
    steps: int,
    learning_rate: float,
    task: str,
    progress: Progress,
    vary: Callable[[Tensor], Tensor] = lambda x: x,
    dropout: bool = True,
) -> None:
    """Minimise cross-entropy on batches of prepared samples, each with class numbers or probabilities."""
    descent = Descent(network.groups(), learning_rate, steps)
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.Dropout):
            layer.train(dropout)

    def descend(x: Tensor, targets: Tensor) -> None:
        descent.descend(nn.functional.cross_entropy(network(vary(x))[1], targets))

    step = Recorded(descend) if network.device.type == "cuda" and network.encoder.is_ours else descend
    for _ in track(range(steps), task, progress):
        descent.set_next_rate()
        step(*next(lessons))
    network.zero_grad()
    network.eval()
