"""The ONNX operators that the engine can train through."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

from tutee.arrays import Array
from tutee.engine import layers
from tutee.engine.builder import WEIGHT_GRADIENTS, WEIGHTS, Builder, Tensor
from tutee.engine.instructions import Activation, Op
from tutee.engine.layers import Window

RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")


class UnsupportedError(Exception):
    """This use of an operator has to run frozen."""


@dataclass
class Context:
    examples: Mapping[str, Array]
    """Every tensor's value for one sample, which gives shapes and constants."""
    trainable: Mapping[str, str]
    """The trainable tensor behind each name: itself, or the one that it is a reshaping of."""
    uses: Mapping[str, int]
    builder: Builder = field(default_factory=Builder)
    tensors: dict[str, Tensor] = field(default_factory=dict)
    weights: dict[str, Array] = field(default_factory=dict)
    """The address of each element of each tensor that learns."""
    disposable: set[str] = field(default_factory=set)
    """Tensors that one node uses and no backward pass reads, so that an activation may overwrite them."""


class Node:
    def __init__(self, proto: onnx.NodeProto, context: Context) -> None:
        self.proto, self.context, self.builder = proto, context, context.builder
        self.attributes: dict[str, Any] = {a.name: onnx.helper.get_attribute_value(a) for a in proto.attribute}
        output = context.examples[proto.output[0]]
        require(output.ndim >= 2 and len(output) == 1 and output.dtype == np.float32)
        self.shape: tuple[int, ...] = output.shape[1:]

    @property
    def x(self) -> Tensor:
        require(self.proto.input[0] in self.context.tensors)
        return self.context.tensors[self.proto.input[0]]

    def name(self, i: int) -> str:
        return str(self.proto.input[i]) if i < len(self.proto.input) else ""

    def constant(self, i: int, default: Any = None) -> Any:
        require(self.name(i) not in self.context.tensors)
        return self.context.examples[self.name(i)] if self.name(i) else default

    def learn(self, i: int, addresses: Array) -> None:
        name = self.context.trainable.get(self.name(i), "")
        require(name and name not in self.context.weights)
        self.context.weights[name] = addresses.reshape(self.context.examples[name].shape)

    def operand(self, i: int) -> Tensor:
        """An input of an element-wise operator, broadcast to the output's shape."""
        if (x := self.context.tensors.get(self.name(i))) is not None:
            require(len(x.shape) == len(self.shape))
            return self.builder.rearranged(x, np.broadcast_to(x.offsets, self.shape))
        values = self.constant(i)
        if self.name(i) not in self.context.trainable:
            return self.builder.filled(self.shape, values)
        at, offsets = self.builder.reserve(values.size, WEIGHTS), np.arange(values.size).reshape(values.shape)
        self.learn(i, at + offsets)
        y = self.builder.tensor(self.shape, learns=True)
        stored = Tensor((values.size,), at, at - WEIGHTS + WEIGHT_GRADIENTS)
        self.builder.move(y, y.offsets, stored, np.broadcast_to(offsets, (1, *self.shape))[0])
        return y

    def window(self, kernel: tuple[int, ...]) -> Window:
        given, ones = self.attributes, (1,) * len(kernel)
        strides, dilations = tuple(given.get("strides", ones)), tuple(given.get("dilations", ones))
        before = np.array(given.get("pads", [0] * len(kernel))[: len(kernel)])
        if (auto := given.get("auto_pad", b"")).startswith(b"SAME"):
            reach = (
                np.multiply(np.subtract(self.shape[1:], 1), strides)
                + np.multiply(np.subtract(kernel, 1), dilations)
                + 1
            )
            before = (np.maximum(reach - self.x.shape[1:], 0) + (auto == b"SAME_LOWER")) // 2
        return Window(tuple(kernel), strides, dilations, tuple(before.tolist()), self.shape[1:])


def require(condition: object) -> None:
    if not condition:
        raise UnsupportedError


def _linear(node: Node, window: Window, groups: int = 1, transposed: bool = False) -> Tensor:
    y, weights, biases = layers.convolution(node.builder, node.x, window, node.shape[0], groups, bool(node.name(2)))
    node.learn(1, weights[:, :, 0].T if transposed else weights)
    if node.name(2):
        require(node.constant(2).size == len(biases))
        node.learn(2, biases)
    if node.context.uses[node.proto.output[0]] == 1:
        node.context.disposable.add(node.proto.output[0])
    return y


def _dense(node: Node) -> Tensor:
    given = node.attributes
    require(len(node.x.shape) == len(node.shape) == 1 and not given.get("transA"))
    require(given.get("alpha", 1) == given.get("beta", 1) == 1)
    return _linear(node, Window.whole(node.x), transposed=not given.get("transB"))


def _average_pool(node: Node) -> Tensor:
    window = node.window(node.attributes["kernel_shape"])
    require(not node.attributes.get("ceil_mode"))
    y = layers.average_pool(node.builder, node.x, window)
    if node.attributes.get("count_include_pad") or (coverage := window.coverage(node.x)).min() == 1:
        return y
    return node.builder.multiply_add(y, node.builder.filled(y.shape, 1 / coverage))


def _over_space(pool: Callable[[Builder, Tensor, Window], Tensor]) -> Callable[[Node], Tensor]:
    def reduce(node: Node) -> Tensor:
        x = node.x
        axes = node.constant(
            1, node.attributes.get("axes", range(2, len(x.shape) + 1) if "Global" in node.proto.op_type else ())
        )
        require(sorted(int(axis) % (len(x.shape) + 1) for axis in axes) == list(range(2, len(x.shape) + 1)) != [])
        y = pool(node.builder, x, Window.whole(x))
        return Tensor(node.shape, y.at, y.gradient)

    return reduce


def _activation(
    kind: Activation, numbers: Callable[[Node], tuple[float, float]] = lambda _: (0, 0)
) -> Callable[[Node], Tensor]:
    return lambda node: node.builder.activate(node.x, kind, *numbers(node), node.name(0) in node.context.disposable)


def _prelu(node: Node) -> Tensor:
    above, below = (node.builder.activate(node.x, Activation.LEAKY, *slopes) for slopes in ((1, 0), (0, 1)))
    return node.builder.multiply_add(below, node.operand(1), above)


def _batch_norm(node: Node) -> Tensor:
    """Frozen: one sample has no statistics."""
    require(not node.attributes.get("training_mode"))
    scale, bias, mean, variance = (node.constant(i).reshape(-1, *[1] * len(node.shape[1:])) for i in range(1, 5))
    gain = scale / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return node.builder.multiply_add(node.x, *(node.builder.filled(node.shape, v) for v in (gain, bias - mean * gain)))


def _sum(sign: int) -> Callable[[Node], Tensor]:
    return lambda node: node.builder.multiply_add(
        node.operand(1), node.builder.filled(node.shape, sign), node.operand(0)
    )


def _concat(node: Node) -> Tensor:
    axis = node.attributes["axis"] % (len(node.shape) + 1) - 1
    require(axis >= 0 and all(name in node.context.tensors for name in node.proto.input))
    parts = [node.context.tensors[name] for name in node.proto.input]
    y = node.builder.tensor(node.shape, any(x.gradient for x in parts))
    for x, places in zip(
        parts, np.split(y.offsets, np.cumsum([x.shape[axis] for x in parts[:-1]], dtype=int), axis), strict=True
    ):
        node.builder.move(y, places, x, x.offsets)
    return y


def _dropout(node: Node) -> Tensor:
    require(0 <= (ratio := float(node.constant(1, 0.5))) < 1)
    mask = node.builder.tensor(node.shape, learns=False)
    node.builder.ahead(
        Op.DROPOUT, (mask.at, node.builder.constant([ratio]), node.builder.filled(node.shape, 1).at), mask.size
    )
    return node.builder.multiply_add(node.x, mask)


def _reshape(node: Node) -> Tensor:
    return node.builder.rearranged(node.x, node.x.offsets.reshape(node.shape))


def _transpose(node: Node) -> Tensor:
    require((order := node.attributes.get("perm", [1]))[0] == 0)
    return node.builder.rearranged(node.x, node.x.offsets[None].transpose(order)[0])


OPERATORS: dict[str, Callable[[Node], Tensor]] = {
    "Conv": lambda n: _linear(n, n.window(n.constant(1).shape[2:]), n.attributes.get("group", 1)),
    "Gemm": _dense,
    "MatMul": _dense,
    "MaxPool": lambda n: layers.max_pool(n.builder, n.x, n.window(n.attributes["kernel_shape"])),
    "AveragePool": _average_pool,
    **dict.fromkeys(["GlobalMaxPool", "ReduceMax"], _over_space(layers.max_pool)),
    **dict.fromkeys(["GlobalAveragePool", "ReduceMean"], _over_space(layers.average_pool)),
    "Relu": _activation(Activation.LEAKY, lambda _: (1, 0)),
    "LeakyRelu": _activation(Activation.LEAKY, lambda n: (1, n.attributes.get("alpha", 0.01))),
    "Clip": _activation(Activation.CLIP, lambda n: (float(n.constant(1, -np.inf)), float(n.constant(2, np.inf)))),
    "Mish": _activation(Activation.MISH),
    "Sigmoid": _activation(Activation.SIGMOID),
    "Tanh": _activation(Activation.TANH),
    "Elu": _activation(Activation.ELU, lambda n: (n.attributes.get("alpha", 1), 0)),
    "HardSigmoid": _activation(
        Activation.HARD_SIGMOID, lambda n: (n.attributes.get("alpha", 0.2), n.attributes.get("beta", 0.5))
    ),
    "HardSwish": _activation(Activation.HARD_SWISH, lambda _: (1 / 6, 0.5)),
    "PRelu": _prelu,
    "BatchNormalization": _batch_norm,
    "Add": _sum(1),
    "Sub": _sum(-1),
    "Mul": lambda n: n.builder.multiply_add(n.operand(0), n.operand(1)),
    "Concat": _concat,
    "Dropout": _dropout,
    "Transpose": _transpose,
    **dict.fromkeys(RESHAPES, _reshape),
}
