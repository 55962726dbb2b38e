"""The pieces of every batch training loop: a seed, a device, batches and steps of Adam."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from tutee.progress import Progress, track
from tutee.training.network import Network


@contextmanager
def seeded(seed: int) -> Iterator[torch.device]:
    """Make what follows repeatable, leave the caller's random state alone, and give the device to train on."""
    gpus = [torch.cuda.current_device()] if torch.cuda.is_available() else []
    # Autograd is switched on in case the caller has it off.
    with torch.random.fork_rng(gpus), torch.backends.cudnn.flags(enabled=True, deterministic=True), torch.enable_grad():
        torch.manual_seed(seed)
        yield torch.device("cuda" if gpus else "cpu")


def epoch(rows: Tensor, batch_size: int) -> tuple[Tensor, ...]:
    """The rows, shuffled, in batches of nearly equal size: a last batch of one would break BatchNorm."""
    return rows[torch.randperm(len(rows))].tensor_split(math.ceil(len(rows) / batch_size))


def batches(rows: Tensor, batch_size: int) -> Iterator[Tensor]:
    """One epoch after another, without end."""
    while True:
        yield from epoch(rows, batch_size)


class Descent:
    """Adam. Given a number of steps, its rate warms up and then falls along a cosine."""

    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float, steps: int | None = None) -> None:
        self._adam = torch.optim.Adam(parameters, learning_rate, fused=True)
        self._peak, self._steps, self._taken = learning_rate, steps, 0

    def step(self, loss: Tensor) -> None:
        if self._steps:
            done = (self._taken + 0.5) / self._steps
            self._adam.param_groups[0]["lr"] = self._peak * min(1, 20 * done) * (1 + math.cos(math.pi * done)) / 2
        self._taken += 1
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
    dropout: bool = True,
) -> None:
    """Minimise cross-entropy on batches of samples, each with class numbers or probabilities."""
    descent = Descent(network.parameters(), learning_rate, steps)
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.Dropout):
            layer.train(dropout)
    for _ in track(range(steps), task, progress):
        x, targets = next(lessons)
        descent.step(nn.functional.cross_entropy(network(x)[1], targets))
    network.eval()
