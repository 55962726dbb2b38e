"""PyTorch's layers, by ways that train up to four times faster on a processor. They export as the originals do."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_DRAWS = 1 << 16


def _trains_on_processor(layer: nn.Module, x: Tensor) -> bool:
    return layer.training and x.is_cpu


class Conv1d(nn.Conv1d):
    """Only two-dimensional convolutions can keep the channels last, which spares reordering them in every call."""

    def forward(self, x: Tensor) -> Tensor:
        if not _trains_on_processor(self, x):
            return super().forward(x)
        wide = x.unsqueeze(2).contiguous(memory_format=torch.channels_last)
        stride, padding = (1, *self.stride), (0, int(self.padding[0]))
        return functional.conv2d(wide, self.weight.unsqueeze(2), self.bias, stride, padding).squeeze(2)


class Conv2d(nn.Conv2d):
    """Gives its channels last, in which order pooling is vectorised."""

    def forward(self, x: Tensor) -> Tensor:
        if not _trains_on_processor(self, x):
            return super().forward(x)
        weight = self.weight.clone(memory_format=torch.channels_last)
        return functional.conv2d(x, weight, self.bias, self.stride, self.padding)


class Dropout(nn.Dropout):
    """Each random number decides about four values."""

    def forward(self, x: Tensor) -> Tensor:
        if not _trains_on_processor(self, x):
            return super().forward(x)
        numbers = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(torch.iinfo(torch.int64).min, None)
        kept = numbers.view(torch.uint16).to(x.dtype).ge_(self.p * _DRAWS).div_(1 - self.p)
        return x * kept.as_strided(x.shape, torch.empty_like(x).stride())


class PReLU(nn.PReLU):
    """PyTorch's own gradient is not vectorised."""

    def forward(self, x: Tensor) -> Tensor:
        if not _trains_on_processor(self, x):
            return super().forward(x)
        return torch.lerp(x.relu(), x, self.weight.view(-1, *[1] * (x.ndim - 2)))


class _Mish(torch.autograd.Function):
    """tanh(softplus(x)) is 2 / (1 + sigmoid(−x)²) − 1, and the slope comes from the same terms."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        falling = x.neg().sigmoid_()
        gate = falling.square().add_(1).reciprocal_().mul_(2).sub_(1)
        context.save_for_backward(gate.square().sub_(1).mul_(falling.sub_(1)).mul_(x).add_(gate))
        return gate.mul_(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        slope: Tensor = context.saved_tensors[0]
        return gradient * slope


class Mish(nn.Mish):
    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = _Mish.apply(x) if _trains_on_processor(self, x) else super().forward(x)
        return result
