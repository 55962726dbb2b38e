"""A model with 8-bit weights and activations, by ONNX Runtime's quantiser. Scaling and front ends stay in float."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx

from tutee.arrays import Array, spaced
from tutee.errors import TuteeError
from tutee.export.check import Check
from tutee.model import bands
from tutee.model.metadata import INPUT, LOGITS
from tutee.model.model import Model
from tutee.samples.samples import Samples, require_samples

MOST_LOSS = 0.01
_CALIBRATION_ROWS = 512
_LAYERS = ("Conv", "Gemm", "MatMul")
_SUFFIX = " in int8"


def export_int8(model: Model, samples: Samples) -> tuple[Model, Check]:
    """The samples set the ranges, and check the result. If that loses too much, activations get 16 bits."""
    require_samples(samples)
    if model.architecture.endswith(_SUFFIX):
        raise TuteeError("the model is in int8 already")
    samples = samples.conformed(model.layout, "the model")
    before, rows = model.run([LOGITS], samples)[0], spaced(samples.values, _CALIBRATION_ROWS)
    metadata = model.metadata.replace(architecture=model.architecture + _SUFFIX, trainable=())
    # A head alone gains no speed from 8-bit features, and would only lose by them.
    for activations in ("QInt16",) if model.architecture in bands.NAMES else ("QInt8", "QInt16"):
        small = Model.from_graph(_quantised(model, rows, activations), metadata)
        # Half of the allowance is kept for samples other than these.
        if (check := Check.of(model, samples, before, small.run([LOGITS], samples)[0])).loss <= MOST_LOSS / 2:
            break
    if check.loss > MOST_LOSS:
        raise TuteeError(f"in int8 the model would lose more than a point ({check}): keep it in float")
    return small, check


class _Rows:
    def __init__(self, rows: Array) -> None:
        self._batches = iter(np.array_split(rows, -(-len(rows) // 8)))

    def get_next(self) -> dict[str, Array] | None:
        return None if (batch := next(self._batches, None)) is None else {INPUT: batch}


def _quantised(model: Model, rows: Array, activations: str) -> onnx.ModelProto:
    from onnxruntime import quantization

    proto = model.graph()
    learned = {tensor.name for tensor in proto.graph.initializer if ".front." not in f".{tensor.name}"}
    for number, node in enumerate(proto.graph.node):
        node.name = f"node{number}"
    layers = [n.name for n in proto.graph.node if n.op_type in _LAYERS and n.input[1] in learned]
    with tempfile.TemporaryDirectory() as folder, _quiet():
        onnx.save(proto, original := Path(folder, "float.onnx"))
        try:
            quantization.quantize_static(
                original,
                result := Path(folder, "int8.onnx"),
                _Rows(rows),
                nodes_to_quantize=layers,
                per_channel=True,
                activation_type=quantization.QuantType[activations],
                extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm", "MatMul"]},
            )
        except Exception as error:  # The quantiser's have no common base.
            raise TuteeError(f"the model cannot be quantised: {' '.join(str(error).split())[:200]}") from error
        return onnx.load(result)


@contextmanager
def _quiet() -> Iterator[None]:
    """The quantiser gives advice through the root logger."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
