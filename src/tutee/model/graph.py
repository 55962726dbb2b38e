"""Building an ONNX graph by hand, for the parts that need no PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from tutee.arrays import Array
from tutee.model.metadata import FEATURES, HEAD_BIAS, HEAD_WEIGHT, INPUT, IR_VERSION, LOGITS, OPSET
from tutee.model.tracing import upstream


class Graph:
    """Nodes over a batch named `x`. Methods take and give the names of tensors.

    >>> graph = Graph((3,))
    >>> _ = graph.node("Mul", "x", graph.tensor("gain", [1, 2, 3]), name="scaled")
    >>> [node.op_type for node in graph.build({"scaled": (3,)}).graph.node]
    ['Mul']
    """

    def __init__(self, sample_shape: tuple[int, ...]) -> None:
        self._sample_shape = sample_shape
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: dict[str, onnx.TensorProto] = {}
        self.scope = ""
        """Goes before the names of stored tensors."""

    def tensor(self, name: str, values: ArrayLike) -> str:
        """A stored float32 tensor."""
        return self._store(name, np.asarray(values, np.float32))

    def integers(self, *values: int, name: str | None = None) -> str:
        """Axes, a shape or indices."""
        return self._store(name or f"integers.{','.join(map(str, values))}", np.array(values, np.int64))

    def scalar(self, value: int) -> str:
        """An axis or an index without a dimension."""
        return self._store(f"scalar.{value}", np.array(value, np.int64))

    def _store(self, name: str, values: Array) -> str:
        name = self.scope + name
        self._tensors[name] = numpy_helper.from_array(values, name)
        return name

    def apply(self, operator: str, tensor: str, number: float) -> str:
        return self.node(operator, tensor, self.tensor(f"number.{number:.6g}", number))

    def scaled(self, x: str, offset: Array, gain: Array, axes: int = 0) -> str:
        """(x − offset) · gain, with a value for each channel, which has so many `axes` after it."""
        x = self.node("Sub", x, self.tensor("offset", offset.reshape(-1, *[1] * axes)))
        return self.node("Mul", x, self.tensor("gain", gain.reshape(-1, *[1] * axes)))

    def head(self, weight: Array, bias: Array) -> dict[str, tuple[int, ...]]:
        """Add logits of the features, with `weight` as (classes, features). Gives a model's outputs, for `build`."""
        self.node(
            "Gemm", FEATURES, self.tensor(HEAD_WEIGHT, weight), self.tensor(HEAD_BIAS, bias), name=LOGITS, transB=1
        )
        return {FEATURES: weight.shape[1:], LOGITS: weight.shape[:1]}

    def outline(self) -> list[tuple[str, ...]]:
        return [(node.op_type, *node.input) for node in self._nodes]

    def append(self, other: onnx.GraphProto, renamed: Mapping[str, str]) -> None:
        """Add another graph's nodes and tensors. Its inputs are `renamed` to tensors of this one."""
        for node in other.node:
            node.input[:] = [renamed.get(name, name) for name in node.input]
        self._nodes += other.node
        self._tensors |= {tensor.name: tensor for tensor in other.initializer}

    def node(self, operator: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        name = name or f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def build(self, outputs: Mapping[str, tuple[int, ...]]) -> onnx.ModelProto:
        """The graph of all that the outputs need. `outputs` gives each one's shape without the batch axis."""
        nodes = upstream(self._nodes, set(outputs))
        needed = {name for node in nodes for name in node.input}
        graph = helper.make_graph(
            nodes,
            "tutee",
            [batch_of(INPUT, self._sample_shape)],
            [batch_of(name, shape) for name, shape in outputs.items()],
            [tensor for name, tensor in self._tensors.items() if name in needed],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def batch_of(name: str, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", *shape])
