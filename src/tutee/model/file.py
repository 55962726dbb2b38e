"""The model file: one ONNX graph with tutee's metadata in it."""

import math
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from tutee.errors import TuteeError, located
from tutee.files import PathLike, explained
from tutee.model.metadata import FEATURES, FORMAT_VERSION, INPUT, LOGITS, METADATA_KEY, VERSION_KEY, Metadata
from tutee.records import MALFORMED
from tutee.units import format_bytes

LARGEST_FILE = 10**9
MOST_NODES = 20_000
MOST_VALUES = 10**9
DOMAINS = ("", "ai.onnx.ml")


def read(path: PathLike) -> bytes:
    with explained(f"read {path}"):
        if Path(path).stat().st_size > LARGEST_FILE:
            raise TuteeError(f"{path} is larger than {format_bytes(LARGEST_FILE)}, the limit for a model")
        return Path(path).read_bytes()


def serialise(proto: onnx.ModelProto, metadata: Metadata) -> bytes:
    """Write `metadata` into `proto`, and give the file's content."""
    onnx.helper.set_model_props(proto, {VERSION_KEY: str(FORMAT_VERSION), METADATA_KEY: metadata.model_dump_json()})
    return bytes(proto.SerializeToString(deterministic=True))


def decode(content: bytes, origin: str) -> onnx.ModelProto:
    try:
        return onnx.load_model_from_string(content)
    except DecodeError as error:
        raise TuteeError(f"{origin} is not an ONNX model, or is truncated: get a whole copy") from error


def parse(content: bytes, origin: str) -> Metadata:
    """The metadata of a file that is whole, ours and safe to run. `origin` names the file in errors."""
    proto = decode(content, origin)
    properties = {entry.key: entry.value for entry in proto.metadata_props}
    version = properties.get(VERSION_KEY, "")
    if not version.isdecimal():
        raise TuteeError(f"{origin} is not a tutee model, or is truncated: make one with tutee train, onboard or adopt")
    if int(version) > FORMAT_VERSION:
        raise TuteeError(f"{origin} has format version {version}, newer than {FORMAT_VERSION}: upgrade tutee")
    try:
        metadata = Metadata.model_validate_json(properties.get(METADATA_KEY, ""))
    except MALFORMED as error:
        raise TuteeError(f"{origin} has damaged metadata, or is truncated: get a whole copy") from error
    with located(origin):
        require_plain(proto)
    if not _matches(proto.graph, metadata):
        raise TuteeError(f"{origin} has a graph that does not match its metadata: get a whole copy")
    return metadata


def require_plain(proto: onnx.ModelProto) -> None:
    """Refuse a graph that reaches outside itself, or may never end."""
    graph = proto.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(t for attribute in attributes for t in (attribute.t, *attribute.tensors))]
    if len(graph.node) > MOST_NODES:
        raise TuteeError(f"it has more than {MOST_NODES:,} nodes, which is the limit")
    if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in tensors):
        raise TuteeError("it keeps weights in other files: export it as one, without external data")
    custom = [node.op_type for node in graph.node if node.domain not in DOMAINS] + [f.name for f in proto.functions]
    if custom:
        raise TuteeError(f"it has custom operators, such as {custom[0]}: export it with the standard ones")
    if graph.sparse_initializer or any(a.HasField("g") or a.graphs or a.HasField("sparse_tensor") for a in attributes):
        raise TuteeError("it has subgraphs (loops or branches) or sparse tensors: export it unrolled and dense")


def require_bounded(proto: onnx.ModelProto) -> None:
    for value in onnx.shape_inference.infer_shapes(proto, data_prop=True).graph.value_info:
        if math.prod(dim.dim_value or 1 for dim in value.type.tensor_type.shape.dim) > MOST_VALUES:
            raise TuteeError(
                f"it makes a tensor of more than {MOST_VALUES:,} values for one sample, which is the limit"
            )


def _matches(graph: onnx.GraphProto, metadata: Metadata) -> bool:
    shapes = {
        value.name: tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim[1:])
        for value in (*graph.input, *graph.output)
    }
    classes = (len(metadata.classes),)
    return FEATURES in shapes and shapes.get(INPUT) == metadata.layout.shape and shapes.get(LOGITS) == classes
