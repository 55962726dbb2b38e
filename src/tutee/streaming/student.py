"""Making a student without PyTorch."""

import numpy as np

from tutee.engine.engine import Engine
from tutee.engine.step import NO_ANSWER, Slot
from tutee.errors import TuteeError, listing
from tutee.model import bands, squeezenet
from tutee.model.metadata import Lineage, Metadata
from tutee.model.model import Model
from tutee.samples.checks import as_seed
from tutee.samples.extent import extents
from tutee.samples.samples import Samples, require_samples
from tutee.stats.classes import positions
from tutee.stats.scaling import standardiser

EPOCHS = 10
_RATE, _HEAD_RATE = 1e-3, 5e-3


def start_student(samples: Samples, architecture: str | None = None, *, seed: int = 0) -> Model:
    """A model from as little as one example a class, trained as in KT's Table 2: ten epochs, a sample a step.

    Pictures get `squeezenet-mini` and all else `bands-l`. For other architectures, use `train`.
    """
    require_samples(samples)
    if len(classes := samples.classes) < 2:
        raise TuteeError(f"a student needs examples of at least two classes, and there are {len(classes)}")
    layout, rng, labelled = samples.layout, np.random.default_rng(as_seed(seed)), samples[samples.labelled]
    names = [squeezenet.NAME] * (layout.kind == "picture") + list(bands.names_for(layout))
    if (name := (architecture or names[0]).lower()) not in names:
        raise TuteeError(f"without PyTorch, a student for {layout} is one of {listing(names)}: use train for others")
    if name == squeezenet.NAME:
        proto = squeezenet.build(layout.shape, len(classes), *standardiser(samples.values), rng)
    else:
        front = bands.front_end_of(name, layout)
        head = np.zeros((len(classes), front.size)), np.zeros(len(classes))
        proto = bands.build(front, *standardiser(front(samples.values)), *head)
    trainable = tuple(tensor.name for tensor in proto.graph.initializer if tensor.name.endswith((".weight", ".bias")))
    metadata = Metadata(
        architecture=name,
        classes=classes,
        layout=layout,
        trainable=trainable,
        lineage=Lineage(made_by="start_student"),
        extents=extents(layout, samples.values),
    )
    engine = Engine(model := Model.from_graph(proto, metadata), seed)
    encoded = [engine.encode(x) for x in labelled.values]
    targets = np.eye(len(classes))[positions(labelled.labels, classes)]
    rate = _RATE if name == squeezenet.NAME else _HEAD_RATE
    for _ in range(EPOCHS):
        for row in rng.permutation(len(encoded)):
            engine.step(encoded[row], targets[row], NO_ANSWER, 1.0, rate, 0.0)
    return model.with_weights(engine.read(Slot.WEIGHTS))
