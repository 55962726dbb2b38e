"""Variations that another sitting could bring: timing, gain, resting level, the way a sensor is worn, framing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from tutee.samples.layout import Layout

_MOST_REFRAMING = 0.1
_SMALLEST_REFRAMED = 32
"""Interpolating would blur the little that a smaller picture has."""


@dataclass(frozen=True)
class Augmentation:
    shift: float
    """The most that a window is rotated in time, as a share of its length."""
    gain: float
    """The deviation of the log of each channel's gain."""
    level: float
    """The deviation of each channel's resting level, as a share of how much that varies between windows."""
    turned: float = 0
    """The share of windows in which each channel is as likely upside down as not."""

    def for_samples(self, layout: Layout, x: Tensor, device: torch.device) -> Callable[[Tensor], Tensor]:
        """A function that varies a batch of samples like `x`, on the device."""
        varies = [self._for_modality(part, device) for part in layout.split(x)]
        if not layout.parts:
            return varies[0]
        return lambda batch: torch.cat(
            [v(part).flatten(1) for v, part in zip(varies, layout.split(batch), strict=True)], 1
        )

    def _for_modality(self, x: Tensor, device: torch.device) -> Callable[[Tensor], Tensor]:
        if x.ndim > 3:
            return partial(_reframed, most=min(2 * self.shift, _MOST_REFRAMING))
        return Augmenter(self, (x.mean(2) if x.ndim == 3 else x).std(0, correction=0).to(device))


def _reframed(x: Tensor, most: float) -> Tensor:
    """Pictures or videos, each moved and zoomed. They are not mirrored, which would change a letter or a gesture."""
    if min(x.shape[-2:]) < _SMALLEST_REFRAMED:
        return x
    frames = x.flatten(1, -3)
    zoom, across, down = most * (2 * torch.rand(3, len(x), device=x.device) - 1)
    nothing = torch.zeros_like(zoom)
    matrices = torch.stack([1 + zoom - most, nothing, 2 * across, nothing, 1 + zoom - most, 2 * down], 1).view(-1, 2, 3)
    grid = functional.affine_grid(matrices, list(frames.shape), align_corners=False)
    return functional.grid_sample(frames, grid, padding_mode="border", align_corners=False).view(x.shape)


GENTLE = Augmentation(shift=0.05, gain=0.1, level=0.2)
"""Leaves a row's label true."""
STRONG = Augmentation(shift=0.5, gain=0.2, level=0.75, turned=0.5)
"""For when a teacher labels each varied row afresh."""


@dataclass(frozen=True)
class Augmenter:
    strength: Augmentation
    level_deviations: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        """Vary windows, (n, channels, steps), or readings, (n, channels)."""
        windows = x.reshape(len(x), x.shape[1], -1)
        n, channels, steps = windows.shape
        most = int(self.strength.shift * steps)
        starts = torch.randint(-most, most + 1, (n, 1, 1), device=x.device)
        windows = windows.gather(
            2, ((starts + torch.arange(steps, device=x.device)) % steps).expand(n, channels, steps)
        )
        level = windows.mean(2, keepdim=True)
        gains, levels = torch.randn(2, n, channels, 1, device=x.device)
        gains = (self.strength.gain * (gains + torch.randn(n, 1, 1, device=x.device) / 2)).exp()
        moved = level + self.strength.level * levels * self.level_deviations.reshape(channels, 1)
        turned = torch.rand(n, 1, 1, device=x.device) < self.strength.turned * (steps > 1)
        signs = torch.where(turned & (torch.rand(n, channels, 1, device=x.device) < 0.5), -1, 1)
        return torch.reshape(((windows - level) * gains + moved) * signs, x.shape)
