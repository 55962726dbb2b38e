"""Building an ONNX graph by hand, for the parts that need no PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from tutee.model.metadata import INPUT, IR_VERSION, OPSET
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

    def tensor(self, name: str, values: ArrayLike) -> str:
        """A stored float32 tensor."""
        self._tensors[name] = numpy_helper.from_array(np.asarray(values, np.float32), name)
        return name

    def integers(self, *values: int, name: str | None = None) -> str:
        """Axes, a shape or indices."""
        name = name or f"integers.{','.join(map(str, values))}"
        self._tensors[name] = numpy_helper.from_array(np.array(values, np.int64), name)
        return name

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
