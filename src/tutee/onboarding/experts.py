"""A chosen source as a PyTorch module that answers in the target's label space."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from tutee.arrays import Array
from tutee.model.metadata import HEAD_BIAS, HEAD_WEIGHT
from tutee.model.model import Model
from tutee.onboarding.selection import Candidate, on_the_processor
from tutee.samples.samples import Samples
from tutee.stats.classes import ABSENT, positions
from tutee.training import devices
from tutee.training.conversion import can_restore, restore

Adapt = Literal["heads", "everything", "nothing"]
_IMPOSSIBLE = -1e9


def runner(device_name: str) -> Callable[[Model, Samples], Sequence[Array]]:
    """Runs sources on the GPU where there is one, if they are of our architectures."""
    device = devices.device_named(device_name)

    def run(model: Model, samples: Samples) -> Sequence[Array]:
        if device.type == "cpu" or not can_restore(model):
            return on_the_processor(model, samples)
        network = restore(model).to(device)
        return [part.cpu().numpy() for part in network.infer(devices.placed(network.prepare(samples.values), device))]

    return run


class SourceExpert(nn.Module):
    """A source's features of the target's rows, and its head with one row for each target class (equation 5's Map).

    Classes that the target lacks are dropped. A class that the source lacks has probability 0, unless the target
    has labels of it and heads adapt: then it starts as the source's average class and is learned.
    """

    inputs: Tensor
    barred: Tensor

    def __init__(self, candidate: Candidate, classes: tuple[str, ...], adapt: Adapt) -> None:
        super().__init__()
        model = candidate.source.model
        stored = model.weights()
        at = positions(classes, model.classes)
        self.head = nn.Linear(candidate.features.shape[1], len(classes))
        for parameter, name in ((self.head.weight, HEAD_WEIGHT), (self.head.bias, HEAD_BIAS)):
            with_average = np.concatenate([stored[name], stored[name].mean(0, keepdims=True)])
            parameter.data = torch.from_numpy(with_average[at])
        self.head.requires_grad_(adapt != "nothing")
        learnable = (positions(classes, candidate.samples.classes) != ABSENT) & (adapt != "nothing")
        self.register_buffer("barred", torch.from_numpy((at == ABSENT) & ~learnable))
        self.network = restore(model) if adapt == "everything" and can_restore(model) else None
        inputs = self.network.prepare(candidate.samples.values) if self.network else candidate.features
        self.register_buffer("inputs", torch.from_numpy(inputs))

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Features and log-probabilities of the target's rows."""
        features = self.network.encode(self.inputs[rows]) if self.network else self.inputs[rows]
        return features, self.head(features).masked_fill(self.barred, _IMPOSSIBLE).log_softmax(1)
