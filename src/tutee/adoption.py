"""Taking in a classifier that was made elsewhere. Only a PyTorch module needs PyTorch."""

import logging
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from tutee.arrays import spaced
from tutee.errors import TuteeError, located
from tutee.files import PathLike
from tutee.model import file
from tutee.model.features.pictures import IMAGENET_DEVIATIONS, IMAGENET_MEANS
from tutee.model.foreign import Foreign
from tutee.model.metadata import HEAD_BIAS, HEAD_WEIGHT, Lineage, Metadata
from tutee.model.model import Model
from tutee.samples.extent import extents
from tutee.samples.samples import Samples, require_samples
from tutee.stats.classes import union
from tutee.stats.metrics import accuracy

if TYPE_CHECKING:
    from torch import nn

ARCHITECTURE = "foreign"
_SCALINGS = {
    "unit": (np.zeros(1), np.full(1, 1 / 255)),
    "imagenet": (255 * IMAGENET_MEANS, 1 / (255 * IMAGENET_DEVIATIONS)),
}
_CHECKED_ROWS, _SCORED_ROWS = 5, 200


def adopt(
    classifier: "PathLike | nn.Module",
    samples: Samples,
    classes: Iterable[str] | None = None,
    *,
    channels_last: bool | None = None,
    scaling: str | None = None,
) -> Model:
    """A tutee model of an ONNX file or a PyTorch module, for samples like these.

    `classes` names its outputs in order. `scaling` is how it wants pixels: `unit` (0 to 1) or `imagenet`.
    """
    require_samples(samples)
    if scaling is not None and scaling not in _SCALINGS:
        raise TuteeError(f"scaling must be {' or '.join(_SCALINGS)}, not {scaling!r}")
    if isinstance(classifier, str | os.PathLike):
        origin, content = str(classifier), file.read(classifier)
    else:
        from tutee.training.conversion import as_onnx

        channels_last = bool(channels_last)
        origin, content = "the module", as_onnx(classifier, samples.layout.shape, channels_last)
    with located(origin):
        foreign = Foreign(content)
        names = foreign.ordered(None if classes is None else [str(name).strip() for name in classes])
        if isinstance(classes, str) or len(union(filter(None, names))) != len(names) or len(names) < 2:
            raise TuteeError(f"classes must be a list of two or more different names, not {classes!r}")
        x = samples.values[np.linspace(0, len(samples) - 1, _CHECKED_ROWS).astype(int)]
        proto = foreign.rebuilt(x, len(names), channels_last, _SCALINGS[scaling] if scaling else None)
    metadata = Metadata(
        architecture=ARCHITECTURE,
        classes=names,
        layout=samples.layout,
        trainable=(HEAD_WEIGHT, HEAD_BIAS),
        lineage=Lineage(made_by="adopt"),
        extents=extents(samples.layout, samples.values),
    )
    model = Model.from_graph(proto, metadata)
    if len(samples.classes) >= 2:
        _warn_if_lost(model, samples[spaced(np.flatnonzero(samples.labelled), _SCORED_ROWS)])
    return model


def _warn_if_lost(model: Model, samples: Samples) -> None:
    chance = 1 / len(model.classes)
    if (score := accuracy(samples.labels, model.predict(samples))) < chance + (1 - chance) / 3:
        message = "the model gets only %.0f%% of the labels right: check the order of its classes and its scaling"
        logging.getLogger("tutee").warning(message, 100 * score)
