"""The `bands-` architectures: a fixed front end and a linear head. They are built without PyTorch."""

import onnx

from tutee.arrays import Array
from tutee.model.frontend import FrontEnd, front_end
from tutee.model.graph import Graph
from tutee.model.metadata import FEATURES, HEAD_BIAS, HEAD_WEIGHT, LOGITS

_PARTS = {"bands-l": None, "bands-m": 3, "bands-s": 1}
NAMES = tuple(_PARTS)
"""The most accurate first."""
TRAINABLE = (HEAD_WEIGHT, HEAD_BIAS)
LIMIT = 8.0
"""Standardised features are cut off here, so that one wild value, as from a dropout, cannot outvote the rest."""


def front_end_of(architecture: str, shape: tuple[int, ...], order: tuple[int, ...] | None = None) -> FrontEnd:
    return front_end(shape, _PARTS[architecture], order)


def build(front: FrontEnd, offset: Array, gain: Array, weight: Array, bias: Array) -> onnx.ModelProto:
    """The graph of head(clip((features − offset) · gain)), with `weight` as (classes, features)."""
    graph = Graph(front.shape)
    fixed, _ = front.add_to(graph)
    scaled = graph.node("Mul", graph.node("Sub", fixed, graph.tensor("offset", offset)), graph.tensor("gain", gain))
    graph.node("Clip", scaled, graph.tensor("lowest", -LIMIT), graph.tensor("highest", LIMIT), name=FEATURES)
    graph.node(
        "Gemm", FEATURES, graph.tensor(HEAD_WEIGHT, weight), graph.tensor(HEAD_BIAS, bias), name=LOGITS, transB=1
    )
    return graph.build({FEATURES: (front.size,), LOGITS: (len(bias),)})
