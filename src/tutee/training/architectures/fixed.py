"""The `bands-` architectures as PyTorch sees them: only the head learns."""

from torch import Tensor

from tutee.model import bands
from tutee.training.network import Encoder


class Bands(Encoder):
    def __init__(self, shape: tuple[int, ...], name: str) -> None:
        super().__init__()
        self.front_end = bands.front_end_of(name, shape)
        self.n_features = self.front_end.size

    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(1).clamp(-bands.LIMIT, bands.LIMIT)
