"""Weighing the sources sample by sample (HaT's section 4.3)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

KEY_SIZE = 16


class Mixer(nn.Module):
    """Built from the target's and the sources' feature sizes. Subclass it to weigh sources another way."""

    def __init__(self, target_size: int, source_sizes: Sequence[int]) -> None:
        super().__init__()

    def forward(self, target_features: Tensor, source_features: Sequence[Tensor]) -> Tensor:
        """The logarithm of each source's weight for each sample, (n, sources)."""
        raise NotImplementedError


class AttentionMixer(Mixer):
    """Equations 2 to 4: the target's features ask, and each source answers through a key layer of its own."""

    def __init__(self, target_size: int, source_sizes: Sequence[int]) -> None:
        super().__init__(target_size, source_sizes)
        self.query = nn.Linear(target_size, KEY_SIZE)
        self.key_layers = nn.ModuleList(nn.Linear(size, KEY_SIZE) for size in source_sizes)

    def forward(self, target_features: Tensor, source_features: Sequence[Tensor]) -> Tensor:
        keys = torch.stack([layer(h) for layer, h in zip(self.key_layers, source_features, strict=True)], 1)
        return torch.einsum("nk,nsk->ns", self.query(target_features), keys).log_softmax(1)


class EqualMixer(Mixer):
    """The same weight for every source."""

    def forward(self, target_features: Tensor, source_features: Sequence[Tensor]) -> Tensor:
        return target_features.new_zeros(len(target_features), len(source_features)).log_softmax(1)


def mix(log_weights: Tensor, log_probabilities: Tensor) -> Tensor:
    """Equation 5 in logarithms: (n, sources) and (n, sources, classes) to (n, classes)."""
    return (log_weights.unsqueeze(2) + log_probabilities).logsumexp(1)


class Fusion(nn.Module):
    """The sources under their mixer: all that the first optimiser trains."""

    def __init__(self, experts: Sequence[nn.Module], mixer: Mixer) -> None:
        super().__init__()
        self.experts, self.mixer = nn.ModuleList(experts), mixer

    def forward(self, rows: Tensor, target_features: Tensor) -> tuple[Tensor, Tensor]:
        """The fused log-probabilities of the target's rows, and the log-weights behind them."""
        features, log_probabilities = zip(*(expert(rows) for expert in self.experts), strict=True)
        log_weights = self.mixer(target_features, features)
        return mix(log_weights, torch.stack(log_probabilities, 1)), log_weights
