"""The architectures that are a fixed front end and a linear head. They are built without PyTorch."""

import onnx

from tutee.arrays import Array
from tutee.model.frontend import Features, Orders, front_end
from tutee.model.graph import Graph
from tutee.model.metadata import FEATURES, HEAD_BIAS, HEAD_WEIGHT
from tutee.samples.layout import Layout

PROBE = "dinov2-probe"
_PARTS = {"bands-l": None, "bands-m": 3, "bands-s": 1}
NAMES = (*_PARTS, PROBE)
TRAINABLE = (HEAD_WEIGHT, HEAD_BIAS)
LIMIT = 8.0
"""Standardised features are cut off here, so that one wild value, as from a dropout, cannot outvote the rest."""


def names_for(layout: Layout) -> tuple[str, ...]:
    """The most accurate first."""
    return (PROBE,) if layout.has_colours else tuple(_PARTS)


def front_end_of(architecture: str, layout: Layout, orders: Orders | None = None) -> Features:
    return front_end(layout, _PARTS.get(architecture), orders)


def build(front: Features, offset: Array, gain: Array, weight: Array, bias: Array) -> onnx.ModelProto:
    """The graph of head(clip((features − offset) · gain)), with `weight` as (classes, features)."""
    graph = Graph(front.layout.shape)
    scaled = graph.scaled(front.add_to(graph), offset, gain)
    graph.node("Clip", scaled, graph.tensor("lowest", -LIMIT), graph.tensor("highest", LIMIT), name=FEATURES)
    return graph.build(graph.head(weight, bias))
