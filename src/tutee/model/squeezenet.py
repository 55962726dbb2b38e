"""KT's small SqueezeNet (its Table 1), and a fresh one built without PyTorch."""

import numpy as np
import onnx

from tutee.arrays import Array
from tutee.model.graph import Graph
from tutee.model.metadata import FEATURES, INPUT

NAME = "squeezenet-mini"
STEM = 16
FIRES = ((4, 16), (4, 16), (8, 32), (8, 32))
"""The channels that each fire module squeezes to, and that each of its two branches expands to."""
POOLED_BEFORE = (0, 3)
DROPOUT = 0.5


def reduction(size: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The kernel and the resulting size of an unpadded 3×3 step of stride 2. The kernel shrinks to fit."""
    kernel = tuple(min(3, n) for n in size)
    return kernel, tuple((n - k) // 2 + 1 for n, k in zip(size, kernel, strict=True))


def build(
    shape: tuple[int, ...], n_classes: int, offset: Array, gain: Array, rng: np.random.Generator
) -> onnx.ModelProto:
    """With He-uniform weights, under the names that the PyTorch module gives them."""
    graph = Graph(shape)

    def drawn(*dimensions: int) -> Array:
        limit = np.sqrt(6 / np.prod(dimensions[1:]))
        return rng.uniform(-limit, limit, dimensions)

    def convolution(
        name: str, x: str, outputs: int, inputs: int, kernel: tuple[int, ...], **attributes: list[int]
    ) -> str:
        weight = graph.tensor(f"encoder.{name}.weight", drawn(outputs, inputs, *kernel))
        bias = graph.tensor(f"encoder.{name}.bias", np.zeros(outputs))
        return graph.node("Mish", graph.node("Conv", x, weight, bias, **attributes))  # type: ignore[arg-type]

    x = graph.scaled(INPUT, offset, gain, axes=2)
    kernel, size = reduction(shape[1:])
    x, channels = convolution("stem", x, STEM, shape[0], kernel, strides=[2, 2]), STEM
    for i, (squeeze, expand) in enumerate(FIRES):
        if i in POOLED_BEFORE:
            kernel, size = reduction(size)
            x = graph.node("MaxPool", x, kernel_shape=kernel, strides=[2, 2])
        x = convolution(f"fires.{i}.squeeze", x, squeeze, channels, (1, 1))
        narrow = convolution(f"fires.{i}.narrow", x, expand, squeeze, (1, 1))
        wide = convolution(f"fires.{i}.wide", x, expand, squeeze, (3, 3), pads=[1] * 4)
        x, channels = graph.node("Concat", narrow, wide, axis=1), 2 * expand
    x = graph.node("Dropout", x, graph.tensor("dropout", DROPOUT))
    graph.node("ReduceMean", x, graph.integers(2, 3), keepdims=0, name=FEATURES)
    return graph.build(graph.head(drawn(n_classes, channels), np.zeros(n_classes)))
