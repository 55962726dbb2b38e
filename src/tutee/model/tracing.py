"""Seeing inside a graph by running it."""

from collections.abc import Sequence

import onnx

from tutee.arrays import Array
from tutee.model.metadata import INPUT
from tutee.model.runtime import Runtime


def with_outputs(proto: onnx.ModelProto, names: Sequence[str]) -> bytes:
    """The graph, giving these tensors in place of its outputs."""
    probe = onnx.ModelProto()
    probe.CopyFrom(proto)
    probe.graph.ClearField("output")
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return bytes(probe.SerializeToString())


def trace(proto: onnx.ModelProto, x: Array) -> dict[str, Array]:
    """The input and every tensor that a node makes of it."""
    names = [name for node in proto.graph.node for name in node.output if name]
    values = Runtime(with_outputs(proto, names), threads=1, optimise=False).run_once(names, x)
    return {INPUT: x} | dict(zip(names, values, strict=True))


def downstream(nodes: Sequence[onnx.NodeProto], names: set[str]) -> set[str]:
    """These tensors and all that depend on them."""
    found = set(names)
    for node in nodes:
        if found.intersection(node.input):
            found.update(filter(None, node.output))
    return found


def upstream(nodes: Sequence[onnx.NodeProto], names: set[str]) -> list[onnx.NodeProto]:
    """The nodes that these tensors depend on, in order."""
    needed = set(names)
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input))
    return [node for node in nodes if needed.intersection(node.output)]
