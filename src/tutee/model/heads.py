"""Finding the scores and the last linear layer in another framework's graph."""

from collections.abc import Sequence

import numpy as np
import onnx

from tutee.arrays import Array
from tutee.errors import TuteeError, listing
from tutee.model.graph import Graph
from tutee.stats.probabilities import softmax

_LEAST_PROBABILITY = 1e-6


def scores_among(ends: Sequence[str], values: dict[str, Array], n_classes: int) -> str:
    """The first output with a score for each class, or for two classes just one."""
    sizes = {name: values[name].size for name in ends if values[name].dtype.kind == "f"}
    for name, size in sizes.items():
        if size == n_classes or (size, n_classes) == (1, 2):
            return name
    raise TuteeError(f"it gives {listing(sizes.values()) or 'no'} scores, and there are {n_classes} classes")


def as_logits(graph: Graph, end: str, scores: Array) -> tuple[str, Array]:
    """A tensor of logits, and the probabilities that go with `scores`, which may be either or just one of two."""
    x = graph.node("Flatten", graph.node("Cast", end, to=onnx.TensorProto.FLOAT))
    is_share = scores.min() >= 0 and scores.max() <= 1 + 1e-4
    if scores.shape[1] == 1:
        other = graph.apply("Add", graph.node("Neg", x), 1) if is_share else graph.apply("Mul", x, 0)
        x, scores = graph.node("Concat", other, x, axis=1), np.c_[is_share * (1 - scores), scores]
    if is_share and np.allclose(scores.sum(1), 1, atol=1e-3):
        return graph.node("Log", graph.apply("Add", graph.node("Relu", x), _LEAST_PROBABILITY)), scores
    return x, softmax(scores)


def last_linear(
    nodes: Sequence[onnx.NodeProto], values: dict[str, Array], varying: set[str], n_classes: int
) -> tuple[str, Array, Array] | None:
    """The features before the last linear layer, with its weights as (classes, features) and its biases."""
    node = next((node for node in reversed(nodes) if node.op_type in ("Gemm", "MatMul")), None)
    if not node or varying.intersection(node.input[1:]) or values[node.output[0]].shape != (1, n_classes):
        return None
    given = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    weight = given.get("alpha", 1) * (values[node.input[1]] if given.get("transB") else values[node.input[1]].T)
    biases = [given.get("beta", 1) * values[name] for name in node.input[2:] if name]
    adds = (after for after in nodes if after.op_type == "Add" and node.output[0] in after.input)
    biases += [values[name] for after in adds for name in after.input if name not in varying]
    return node.input[0], weight, sum((bias.ravel() for bias in biases), np.zeros(n_classes))
