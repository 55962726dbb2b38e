"""The `bands-` architectures as PyTorch sees them: only the head learns."""

from torch import Tensor

from tutee.model import bands
from tutee.samples.layout import Layout
from tutee.training.network import Encoder


class Bands(Encoder):
    def __init__(self, layout: Layout, name: str) -> None:
        super().__init__()
        self.front_end = front = bands.front_end_of(name, layout)
        self.n_features = front.size

    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(1).clamp(-bands.LIMIT, bands.LIMIT)
