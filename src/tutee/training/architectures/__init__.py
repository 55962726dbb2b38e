"""Every architecture, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from torch import nn

from tutee.errors import TuteeError, listing
from tutee.model import bands, squeezenet
from tutee.model.frontend import Spectrograms
from tutee.samples.layout import Layout
from tutee.training.architectures import fixed, images, multimodal, own, pretrained, signals
from tutee.training.network import Encoder, Network

Design: TypeAlias = str | nn.Module
"""An architecture's name, or a module of the user's."""


@dataclass(frozen=True)
class Architecture:
    encoder: Callable[[Layout], Encoder]
    takes: Callable[[Layout], bool]


def _is_sequence(layout: Layout) -> bool:
    return layout.kind in ("signal", "audio")


def _is_photo(layout: Layout) -> bool:
    return layout.has_colours and min(layout.shape[1:]) >= pretrained.SMALLEST_SIDE


def _hearing(encoder: Callable[[Layout], Encoder], layout: Layout) -> Encoder:
    """A network gets sound as a spectrogram."""
    if not any(part.kind == "audio" for part in layout.modalities):
        return encoder(layout)
    front = Spectrograms(layout)
    (result := encoder(front.output)).front_end = front
    return result


def _of_shape(encoder: Callable[..., Encoder], layout: Layout, **options: object) -> Encoder:
    return encoder(layout.shape, **options)


def _sizes(
    family: str, encoder: Callable[..., Encoder], takes: Callable[[Layout], bool], *widths: int
) -> dict[str, Architecture]:
    sizes = zip("lms", reversed(widths), strict=True)
    return {f"{family}-{size}": Architecture(partial(_hearing, partial(encoder, width=w)), takes) for size, w in sizes}


def _has_features(name: str, layout: Layout) -> bool:
    return name in bands.names_for(layout)


# A budget takes the first one that fits. The widths are those of HaT's appendix A.2.
ARCHITECTURES = {
    **_sizes("tpn", partial(_of_shape, signals.Tpn), _is_sequence, 12, 16, 32),
    **_sizes("convnet", partial(_of_shape, signals.ConvNet), _is_sequence, 4, 8, 12),
    **_sizes("rnn", partial(_of_shape, signals.Rnn), _is_sequence, 32, 48, 56),
    **_sizes("cpc", partial(_of_shape, signals.Cpc), _is_sequence, 8, 12, 16),
    **{
        name: Architecture(partial(_of_shape, pretrained.Pretrained, name=name), _is_photo)
        for name in pretrained.WEIGHTS
    },
    squeezenet.NAME: Architecture(partial(_of_shape, images.SqueezeNetMini), lambda layout: layout.kind == "picture"),
    **_sizes("adnet", partial(multimodal.AdNet, depth=5), lambda layout: layout.kind != "picture", 64, 128, 256),
    **_sizes("tinyadnet", partial(multimodal.AdNet, depth=3), lambda layout: layout.kind != "picture", 32, 64, 96),
    **{name: Architecture(partial(fixed.Bands, name=name), partial(_has_features, name)) for name in bands.NAMES},
}
_DEFAULTS = ("tpn-m", "mobilenetv3-small", squeezenet.NAME, "tinyadnet-m")


def suitable(layout: Layout) -> list[str]:
    """The architectures that take samples of this layout, in order of preference."""
    if any(len(part.shape) > 4 for part in layout.modalities):
        raise TuteeError(f"no architecture takes {layout}: the most is (channels, frames, height, width)")
    return [name for name, entry in ARCHITECTURES.items() if entry.takes(layout)]


def resolve(design: Design | None, layout: Layout) -> Design:
    """What a user means: their module, the named architecture, or the default for this layout."""
    names = suitable(layout)
    if design is None or isinstance(design, nn.Module):
        return next(name for name in _DEFAULTS if name in names) if design is None else design
    if (wanted := str(design).strip().lower()) not in names:
        raise TuteeError(f"there is no architecture {design!r} for {layout}: pick one of {listing(names, 30)}")
    return wanted


def build(design: Design | None, layout: Layout, classes: tuple[str, ...], published: bool = False) -> Network:
    """A network with weights drawn from PyTorch's global generator, or with `published` ones if it has any."""
    if isinstance(design := resolve(design, layout), nn.Module):
        return Network(own.NAME, own.Own(design, layout), layout, classes)
    encoder = ARCHITECTURES[design].encoder(layout)
    if published and isinstance(encoder, pretrained.Pretrained):
        encoder.start_from_published_weights()
    return Network(design, encoder, layout, classes)
