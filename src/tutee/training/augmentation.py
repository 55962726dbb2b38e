"""Variations of a signal that another sitting could bring: timing, gain, resting level and the way it is worn."""

from dataclasses import dataclass

import torch
from torch import Tensor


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

    def for_signal(self, x: Tensor) -> "Augmenter":
        return Augmenter(self, x.flatten(2).mean(2).std(0, correction=0) if x.ndim == 3 else x.std(0, correction=0))


GENTLE = Augmentation(shift=0.05, gain=0.1, level=0.2)
"""Leaves a row's label true."""
STRONG = Augmentation(shift=0.5, gain=0.2, level=0.75, turned=0.5)
"""For when a teacher labels each varied row afresh."""


@dataclass(frozen=True)
class Augmenter:
    strength: Augmentation
    level_deviations: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        """Vary windows, (n, channels, steps), or readings, (n, channels). Anything else is left as it is."""
        if x.ndim > 3:
            return x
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
