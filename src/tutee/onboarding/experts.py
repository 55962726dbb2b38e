"""A chosen source as a PyTorch module that answers in the target's label space."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from tutee.model.metadata import HEAD_BIAS, HEAD_WEIGHT
from tutee.onboarding.selection import Candidate
from tutee.stats.classes import ABSENT, positions
from tutee.training.conversion import restore

Adapt = Literal["heads", "everything", "nothing"]
_IMPOSSIBLE = -1e9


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
        self.network = restore(model) if adapt == "everything" else None
        inputs = candidate.samples.conformed(model.layout, "a source").values if self.network else candidate.features
        self.register_buffer("inputs", torch.from_numpy(inputs))

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Features and log-probabilities of the target's rows."""
        features = self.network.encode(self.inputs[rows]) if self.network else self.inputs[rows]
        return features, self.head(features).masked_fill(self.barred, _IMPOSSIBLE).log_softmax(1)
