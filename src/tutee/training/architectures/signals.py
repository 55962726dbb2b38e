"""HaT's encoders for motion and muscle signals. Each takes any number of channels and any window length."""

import math

import torch
from torch import Tensor, nn

from tutee.training.layers import Conv1d, Conv2d, Dropout, PReLU
from tutee.training.network import Encoder

_TPN_KERNELS = (24, 16, 8)
_TPN_FULL_WINDOW = 100


class Tpn(Encoder):
    """Three unpadded time convolutions, then a global maximum (Saeed et al. 2019)."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        shrink = min(1, math.prod(shape[1:]) / _TPN_FULL_WINDOW)
        widths = (shape[0], width, 2 * width, 3 * width)
        self.layers = nn.Sequential()
        for i, kernel in enumerate(_TPN_KERNELS):
            convolution = Conv1d(widths[i], widths[i + 1], max(1, round(kernel * shrink)))
            self.layers.extend([convolution, nn.ReLU(), Dropout(0.1)])
        self.n_features = widths[-1]
        self._start_as_level_meters()

    @torch.no_grad()
    def _start_as_level_meters(self) -> None:
        """Rectify each channel, either way up, then smooth it twice.

        Much of what these signals say is in their strength, which random kernels take thousands of steps to find.
        """
        for depth, layer in enumerate(m for m in self.layers if isinstance(m, Conv1d)):
            outputs, inputs, kernel = layer.weight.shape
            layer.weight.mul_(0.3)
            if layer.bias is not None:
                layer.bias.zero_()
            for j in range(outputs):
                if depth == 0:
                    layer.weight[j, j % inputs, 0 if j < inputs else -1] += 1 if j < inputs else -1
                elif j < 2 * inputs:
                    layer.weight[j, j % inputs] += 1 / kernel

    def forward(self, x: Tensor) -> Tensor:
        steps: Tensor = self.layers(x)
        return steps.amax(2)


class Cpc(Encoder):
    """Three kernel-3 convolutions, then a two-layer GRU's last state (Haresamudram et al. 2021)."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        widths = (shape[0], width, 2 * width, 4 * width)
        self.layers = nn.Sequential()
        for i in range(3):
            self.layers.extend([Conv1d(widths[i], widths[i + 1], 3, padding=1), nn.ReLU(), Dropout(0.1)])
        self.n_features = widths[-1]
        self.gru = nn.GRU(widths[-1], self.n_features, num_layers=2, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        states: Tensor = self.gru(self.layers(x).transpose(1, 2))[0]
        return states[:, -1]


class ConvNet(Encoder):
    """Two blocks of 3×5 convolution over (electrode, time), then a dense layer (Côté-Allard et al. 2019)."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        steps = math.prod(shape[1:])
        self.layers = nn.Sequential()
        for before, after in ((1, width), (width, 2 * width)):
            pool = min(3, steps)
            steps //= pool
            self.layers.extend(
                [
                    Conv2d(before, after, (3, 5), padding=(1, 2)),
                    nn.BatchNorm2d(after),
                    PReLU(after),
                    Dropout(0.1),
                    nn.MaxPool2d((1, pool)),
                ]
            )
        self.n_features = 8 * width
        dense = nn.Linear(2 * width * shape[0] * steps, self.n_features)
        self.layers.extend([nn.Flatten(), dense, PReLU(self.n_features)])

    def forward(self, x: Tensor) -> Tensor:
        features: Tensor = self.layers(x.unsqueeze(1))
        return features


class Rnn(Encoder):
    """One GRU layer, averaged over time."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.n_features = width
        self.gru = nn.GRU(shape[0], width, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        states: Tensor = self.gru(x.transpose(1, 2))[0]
        return states.mean(1)
