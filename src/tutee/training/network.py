"""The shape that every network has: scaling, an encoder and a linear head."""

import torch
from torch import Tensor, nn

from tutee.arrays import Array
from tutee.model.frontend import FrontEnd
from tutee.samples.layout import Layout
from tutee.stats.scaling import standardiser


class Encoder(nn.Module):
    """Scaled samples, (n, channels, steps) or (n, channels, height, width), to features, (n, n_features)."""

    n_features: int
    front_end: FrontEnd | None = None
    """Fixed features that the network scales and hands to the encoder in place of the samples."""


class Network(nn.Module):
    offset: Tensor
    gain: Tensor

    def __init__(self, architecture: str, encoder: Encoder, layout: Layout, classes: tuple[str, ...]) -> None:
        super().__init__()
        self.architecture, self.layout, self.classes = architecture, layout, classes
        shape = (encoder.front_end.size,) if encoder.front_end else layout.shape
        per_channel = (shape[0], *[1] * (len(shape) - 1))
        self.register_buffer("offset", torch.zeros(per_channel))
        self.register_buffer("gain", torch.ones(per_channel))
        self.encoder = encoder
        self.head = nn.Linear(encoder.n_features, len(classes))

    def fit_scaling(self, x: Array) -> None:
        offset, gain = standardiser(self.encoder.front_end(x) if self.encoder.front_end else x)
        self.offset.view(-1).copy_(torch.from_numpy(offset))
        self.gain.view(-1).copy_(torch.from_numpy(gain))

    def encode(self, x: Tensor) -> Tensor:
        if self.encoder.front_end:
            x = torch.from_numpy(self.encoder.front_end(x.cpu().contiguous().numpy())).to(x.device)
        scaled = (x - self.offset) * self.gain
        features: Tensor = self.encoder(scaled.unsqueeze(2) if scaled.ndim == 2 else scaled)
        return features

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Features and logits of samples in raw units."""
        features = self.encode(x)
        return features, self.head(features)

    @property
    def device(self) -> torch.device:
        return self.gain.device

    @torch.no_grad()
    def infer(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """As `forward`, without dropout or gradients, for any number of samples."""
        was_training = self.training
        self.eval()
        features, logits = zip(*(self(batch) for batch in torch.split(x, 256)), strict=True)
        self.train(was_training)
        return torch.cat(features), torch.cat(logits)
