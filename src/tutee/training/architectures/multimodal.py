"""ADNet (Ouyang et al. 2023, as HaT adapts it): an encoder for each modality, and their features side by side."""

import torch
from torch import Tensor, nn

from tutee.samples.layout import Layout
from tutee.training.layers import Conv1d, Conv2d, Dropout
from tutee.training.network import Encoder

_FEWEST_CHANNELS = 16
_FEWEST_STEPS = 8
_LAYERS: dict[int, tuple[type[nn.Module], ...]] = {
    1: (Conv1d, nn.BatchNorm1d),
    2: (Conv2d, nn.BatchNorm2d),
    3: (nn.Conv3d, nn.BatchNorm3d),
}


class _Branch(nn.Module):
    """Convolutions that halve each long axis, then a GRU over time. A still picture has no time, and so no GRU."""

    def __init__(self, shape: tuple[int, ...], width: int, depth: int) -> None:
        super().__init__()
        channels, sides, self.layers = shape[0], list(shape[1:] or (1,)), nn.Sequential()
        convolution, norm = _LAYERS[len(sides)]
        for i in range(depth):
            outputs = width if len(sides) == 1 else max(_FEWEST_CHANNELS, width >> (depth - 1 - i))
            strides = [2 if side > _FEWEST_STEPS else 1 for side in sides]
            self.layers.extend([convolution(channels, outputs, 3, strides, 1, bias=False), norm(outputs), nn.ReLU()])
            channels, sides = outputs, [-(-side // stride) for side, stride in zip(sides, strides, strict=True)]
        # A video's last grid says where things are, which averaging would lose.
        inputs = width * sides[1] * sides[2] if len(sides) == 3 else width
        self.gru = None if len(sides) == 2 else nn.GRU(inputs, width, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        maps: Tensor = self.layers(x)
        if self.gru is None:
            return maps.mean((2, 3))
        states: Tensor = self.gru(maps.transpose(1, 2).flatten(2))[0]
        return states.mean(1)


class AdNet(Encoder):
    def __init__(self, layout: Layout, width: int, depth: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(_Branch(part.shape, width, depth) for part in layout.modalities)
        self.dropout, self.n_features = Dropout(0.1), width * len(self.branches)

    def forward(self, *parts: Tensor) -> Tensor:
        features: Tensor = self.dropout(torch.cat([b(x) for b, x in zip(self.branches, parts, strict=True)], 1))
        return features
