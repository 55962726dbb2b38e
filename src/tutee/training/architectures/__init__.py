"""Every architecture, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tutee.errors import TuteeError, listing
from tutee.model import bands, squeezenet
from tutee.samples.layout import Layout
from tutee.training.architectures import fixed, images, signals
from tutee.training.network import Encoder, Network


@dataclass(frozen=True)
class Architecture:
    encoder: Callable[[tuple[int, ...]], Encoder]
    """Builds the encoder for samples of a shape."""
    sample_axes: tuple[int, ...] = (1, 2)
    """How many axes a sample may have."""


def _sizes(
    family: str, encoder: Callable[..., Encoder], small: int, medium: int, large: int
) -> dict[str, Architecture]:
    widths = {"l": large, "m": medium, "s": small}
    return {f"{family}-{size}": Architecture(partial(encoder, width=width)) for size, width in widths.items()}


# A budget takes the first one that fits. The widths are those of HaT's appendix A.2.
ARCHITECTURES = {
    **_sizes("tpn", signals.Tpn, 12, 16, 32),
    **_sizes("convnet", signals.ConvNet, 4, 8, 12),
    **_sizes("rnn", signals.Rnn, 32, 48, 56),
    **_sizes("cpc", signals.Cpc, 8, 12, 16),
    **{name: Architecture(partial(fixed.Bands, name=name)) for name in bands.NAMES},
    squeezenet.NAME: Architecture(images.SqueezeNetMini, sample_axes=(3,)),
}
_DEFAULT = "tpn-m"


def suitable(layout: Layout) -> list[str]:
    """The architectures that take samples of this layout, in order of preference."""
    if names := [name for name, entry in ARCHITECTURES.items() if len(layout.shape) in entry.sample_axes]:
        return names
    raise TuteeError(
        f"no architecture takes the shape {layout.shape}: give (channels, steps) or (channels, height, width)"
    )


def resolve(name: str | None, layout: Layout) -> str:
    """The architecture that a user means: the named one, or the default for this layout."""
    names = suitable(layout)
    if name is None:
        return _DEFAULT if _DEFAULT in names else names[0]
    if (wanted := str(name).strip().lower()) not in names:
        raise TuteeError(f"there is no architecture {name!r} for {layout}: pick one of {listing(names, 30)}")
    return wanted


def build(name: str | None, layout: Layout, classes: tuple[str, ...]) -> Network:
    """A network with fresh weights, drawn from PyTorch's global generator."""
    name = resolve(name, layout)
    return Network(name, ARCHITECTURES[name].encoder(layout.shape), layout, classes)
