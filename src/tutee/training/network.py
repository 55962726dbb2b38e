"""The shape that every network has: scaling, an encoder and a linear head."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tutee.arrays import Array
from tutee.model.frontend import FrontEnd
from tutee.progress import Progress, silent
from tutee.samples.layout import Layout
from tutee.stats.scaling import standardiser

_VALUES_A_BATCH = 1 << 21
_MOST_ROWS_A_BATCH = 256


class Encoder(nn.Module):
    """Scaled samples, (n, channels, ...) for each modality, to features, (n, n_features)."""

    n_features: int
    front_end: FrontEnd | None = None
    """What the network takes in place of the samples."""
    pace = 1.0
    """Its share of the learning rate. Pretrained weights need less."""
    is_heavy = False
    """Whether mixed precision pays on a GPU."""
    is_ours = True
    """A user's module may branch on its data, so its steps cannot be recorded."""


class Network(nn.Module):
    offset: Tensor
    gain: Tensor

    def __init__(self, architecture: str, encoder: Encoder, layout: Layout, classes: tuple[str, ...]) -> None:
        super().__init__()
        self.architecture, self.layout, self.classes = architecture, layout, classes
        self.prepared = encoder.front_end.output if encoder.front_end else layout
        """The layout of what `prepare` gives."""
        self._channels = [part.shape[0] for part in self.prepared.modalities]
        per_channel = (sum(self._channels), *[1] * (len(self.prepared.shape) - 1))
        self.register_buffer("offset", torch.zeros(per_channel))
        self.register_buffer("gain", torch.ones(per_channel))
        self.encoder = encoder
        self.head = nn.Linear(encoder.n_features, len(classes))

    def prepare(self, x: Array, progress: Progress = silent) -> Array:
        """What `forward` takes: the samples in raw units, or what a fixed front end makes of them."""
        return self.encoder.front_end(x, progress) if self.encoder.front_end else x

    def fit_scaling(self, prepared: Array) -> None:
        offset, gain = np.hstack([standardiser(part) for part in self.prepared.split(prepared)])
        self.offset.view(-1).copy_(torch.from_numpy(offset))
        self.gain.view(-1).copy_(torch.from_numpy(gain))

    def encode(self, x: Tensor) -> Tensor:
        scaled = [part.unsqueeze(2) if part.ndim == 2 else part for part in self._scaled(x)]
        with torch.autocast("cuda", torch.bfloat16, self._mixes_precision(x), cache_enabled=False):
            features: Tensor = self.encoder(*scaled)
        return features if features.dtype == x.dtype else features.float()  # A needless cast would be exported.

    def _scaled(self, x: Tensor) -> list[Tensor]:
        if not self.prepared.parts:
            return [(x - self.offset) * self.gain]
        pairs = (torch.split(values, self._channels) for values in (self.offset, self.gain))
        return [
            (part - offset.view(-1, *[1] * (part.ndim - 2))) * gain.view(-1, *[1] * (part.ndim - 2))
            for part, offset, gain in zip(self.prepared.split(x), *pairs, strict=True)
        ]

    def _mixes_precision(self, x: Tensor) -> bool:
        return x.is_cuda and self.encoder.is_heavy and torch.cuda.is_bf16_supported(including_emulation=False)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Features and logits of prepared samples."""
        features = self.encode(x)
        return features, self.head(features)

    @property
    def device(self) -> torch.device:
        return self.gain.device

    def groups(self) -> list[dict[str, Any]]:
        """The parameters, each group with its share of the learning rate."""
        return [
            {"params": [p for p in self.encoder.parameters() if p.requires_grad], "pace": self.encoder.pace},
            {"params": list(self.head.parameters()), "pace": 1.0},
        ]

    def take(self, x: Tensor, rows: Tensor) -> Tensor:
        """Rows of `x`, wherever it lies, on this network's device."""
        return x[rows.to(x.device)].to(self.device)

    @torch.no_grad()
    def infer(self, x: Tensor, rows: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """As `forward`, without dropout or gradients, for any number of samples or for some `rows` of them."""
        was_training, size = self.training, min(_MOST_ROWS_A_BATCH, max(8, _VALUES_A_BATCH // x[0].numel()))
        batches = torch.split(torch.arange(len(x)) if rows is None else rows, size)
        self.eval()
        features, logits = zip(*(self(self.take(x, batch)) for batch in batches), strict=True)
        self.train(was_training)
        return torch.cat(features), torch.cat(logits)
