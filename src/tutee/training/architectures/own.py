"""A user's PyTorch module as an encoder."""

import copy

import torch
from torch import Tensor, nn

from tutee.errors import TuteeError
from tutee.samples.layout import Layout
from tutee.training.network import Encoder

NAME = "custom"


class Own(Encoder):
    """A copy of the module, up to its last layer if that is linear: the network brings a head for the right classes."""

    is_ours = False
    _cut: str | None = None
    """The name of that layer."""

    def __init__(self, module: nn.Module, layout: Layout) -> None:
        super().__init__()
        self.body, self._shapes = copy.deepcopy(module).cpu().eval(), [part.shape for part in layout.modalities]
        made: dict[str, Tensor] = {}
        hooks = [
            layer.register_forward_hook(lambda _, __, output, name=name: made.__setitem__(name, output))
            for name, layer in self.body.named_modules()
            if isinstance(layer, nn.Linear)
        ]
        output = self._tried(layout)
        for hook in hooks:
            hook.remove()
        for name, logits in made.items():
            ends = (logits, logits.softmax(-1), logits.log_softmax(-1))
            if logits.shape == output.shape and any(torch.equal(end, output) for end in ends):
                self._cut = name
                self.body.get_submodule(name).requires_grad_(False)
        self.n_features = self._tried(layout).shape[1]

    def _tried(self, layout: Layout) -> Tensor:
        try:
            with torch.no_grad():
                output = self(*(torch.randn(2, *shape) for shape in self._shapes))
        except (RuntimeError, TypeError, ValueError) as error:
            raise TuteeError(f"the module cannot take samples of {layout}: {str(error).splitlines()[0]}") from error
        if not isinstance(output, Tensor) or output.ndim != 2:
            raise TuteeError("the module must give one tensor of shape (samples, classes)")
        return output

    def forward(self, *parts: Tensor) -> Tensor:
        inputs = [x.reshape(-1, *shape) for x, shape in zip(parts, self._shapes, strict=True)]
        if self._cut is None:
            output: Tensor = self.body(*inputs)
            return output
        features: list[Tensor] = []
        with self.body.get_submodule(self._cut).register_forward_pre_hook(lambda _, x: features.append(x[0])):
            self.body(*inputs)
        return features[-1]
