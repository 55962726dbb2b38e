"""Encoders for pictures."""

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from tutee.model import squeezenet
from tutee.training.layers import Conv2d, Dropout, Mish
from tutee.training.network import Encoder


class _Fire(nn.Module):
    def __init__(self, inputs: int, squeeze: int, expand: int) -> None:
        super().__init__()
        self.squeeze, self.mish = Conv2d(inputs, squeeze, 1), Mish()
        self.narrow, self.wide = Conv2d(squeeze, expand, 1), Conv2d(squeeze, expand, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.mish(self.squeeze(x))
        return torch.cat([self.mish(self.narrow(x)), self.mish(self.wide(x))], 1)


class SqueezeNetMini(Encoder):
    """KT's network. Its last 1×1 convolution commutes with the average over positions, so it is the linear head."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        kernel, size = squeezenet.reduction(shape[1:])
        self.stem = Conv2d(shape[0], squeezenet.STEM, (kernel[0], kernel[1]), stride=2)
        self.fires, self.n_features = nn.ModuleList(), squeezenet.STEM
        self._pools: dict[int, tuple[int, ...]] = {}
        for i, (squeeze, expand) in enumerate(squeezenet.FIRES):
            if i in squeezenet.POOLED_BEFORE:
                self._pools[i], size = squeezenet.reduction(size)
            self.fires.append(_Fire(self.n_features, squeeze, expand))
            self.n_features = 2 * expand
        self.mish, self.dropout = Mish(), Dropout(squeezenet.DROPOUT)
        for name, parameter in self.named_parameters():
            nn.init.kaiming_uniform_(parameter) if name.endswith("weight") else nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        x = self.mish(self.stem(x))
        for i, fire in enumerate(self.fires):
            x = fire(max_pool2d(x, self._pools[i], 2) if i in self._pools else x)
        return torch.mean(self.dropout(x), (2, 3))
