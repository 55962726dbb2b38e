"""Giving a model another class."""

import numpy as np
import onnx

from tutee.model.metadata import HEAD_BIAS, HEAD_WEIGHT, LOGITS
from tutee.model.model import Model


def with_class(model: Model, name: str) -> Model:
    """The model with one more row in its head. It is just under the average class, so it changes no answer."""
    proto, weights = model.graph(), model.weights()
    for tensor in proto.graph.initializer:
        if tensor.name in (HEAD_WEIGHT, HEAD_BIAS):
            row = weights[tensor.name].mean(0, keepdims=True) - np.float32(tensor.name == HEAD_BIAS)
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.concatenate([weights[tensor.name], row]), tensor.name))
    next(output for output in proto.graph.output if output.name == LOGITS).type.tensor_type.shape.dim[1].dim_value += 1
    return Model.from_graph(proto, model.metadata.replace(classes=(*model.classes, name), calibration=None))
