"""The model file: one ONNX graph with tutee's metadata in it."""

import onnx
from google.protobuf.message import DecodeError
from pydantic import ValidationError

from tutee.errors import TuteeError
from tutee.model.metadata import (
    FEATURES,
    FORMAT_VERSION,
    INPUT,
    LOGITS,
    METADATA_KEY,
    VERSION_KEY,
    Metadata,
)

LARGEST_FILE = 10**9


def serialise(proto: onnx.ModelProto, metadata: Metadata) -> bytes:
    """Write `metadata` into `proto`, and give the file's content."""
    onnx.helper.set_model_props(proto, {VERSION_KEY: str(FORMAT_VERSION), METADATA_KEY: metadata.model_dump_json()})
    return bytes(proto.SerializeToString(deterministic=True))


def parse(content: bytes, origin: str) -> Metadata:
    """The metadata of a file that is whole, ours and safe to run. `origin` names the file in errors."""
    try:
        proto = onnx.ModelProto.FromString(content)
    except DecodeError as error:
        raise TuteeError(f"{origin} is not an ONNX model, or is truncated: get a whole copy") from error
    properties = {entry.key: entry.value for entry in proto.metadata_props}
    version = properties.get(VERSION_KEY, "")
    if not version.isdecimal():
        raise TuteeError(f"{origin} is not a tutee model, or is truncated: make one with tutee train or tutee onboard")
    if int(version) > FORMAT_VERSION:
        raise TuteeError(f"{origin} has format version {version}, newer than {FORMAT_VERSION}: upgrade tutee")
    try:
        metadata = Metadata.model_validate_json(properties.get(METADATA_KEY, ""))
    except ValidationError as error:
        raise TuteeError(f"{origin} has damaged metadata, or is truncated: get a whole copy") from error
    if not _is_self_contained(proto):
        raise TuteeError(f"{origin} uses other files, subgraphs or custom operators, which a tutee model never does")
    if not _matches(proto.graph, metadata):
        raise TuteeError(f"{origin} has a graph that does not match its metadata: get a whole copy")
    return metadata


def _is_self_contained(proto: onnx.ModelProto) -> bool:
    graph = proto.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(t for attribute in attributes for t in (attribute.t, *attribute.tensors))]
    return not (
        proto.functions
        or graph.sparse_initializer
        or any(node.domain for node in graph.node)
        or any(a.HasField("g") or a.graphs or a.HasField("sparse_tensor") for a in attributes)
        or any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in tensors)
    )


def _matches(graph: onnx.GraphProto, metadata: Metadata) -> bool:
    shapes = {
        value.name: tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim[1:])
        for value in (*graph.input, *graph.output)
    }
    classes = (len(metadata.classes),)
    return FEATURES in shapes and shapes.get(INPUT) == metadata.layout.shape and shapes.get(LOGITS) == classes
