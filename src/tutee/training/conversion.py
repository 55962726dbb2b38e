"""From a PyTorch network to a model file, and back."""

import copy
import io
import warnings
from typing import Any

import numpy as np
import onnx
import torch

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.model import bands
from tutee.model.frontend import ORDER
from tutee.model.graph import batch_of
from tutee.model.metadata import FEATURES, HEAD_BIAS, HEAD_WEIGHT, INPUT, IR_VERSION, LOGITS, OPSET, Lineage, Metadata
from tutee.model.model import Model
from tutee.stats.calibration import Calibration
from tutee.stats.familiarity import Familiarity
from tutee.training import architectures
from tutee.training.network import Network


def export(
    network: Network, lineage: Lineage, calibration: Calibration | None = None, seen: Array | None = None
) -> Model:
    """The network as a model file, checked against PyTorch. The samples it has `seen` show what is familiar."""
    network = copy.deepcopy(network).cpu().eval()
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise TuteeError("training diverged: lower the learning rate, or check the samples for wild values")
    metadata = Metadata(
        architecture=network.architecture,
        classes=network.classes,
        layout=network.layout,
        trainable=tuple(name for name, _ in network.named_parameters()),
        lineage=lineage,
        calibration=calibration,
    )
    if front := network.encoder.front_end:
        state = network.state_dict()
        proto = bands.build(front, *(state[name].numpy() for name in ("offset", "gain", HEAD_WEIGHT, HEAD_BIAS)))
    else:
        proto = _trace(network)
    model = Model.from_graph(proto, metadata)
    _check_agreement(network, model)
    if seen is None:
        return model
    features, logits = model.run([FEATURES, LOGITS], seen)
    return model.with_metadata(familiarity=Familiarity.of_rows(features, logits.argmax(1)))


def restore(model: Model) -> Network:
    """The PyTorch module that a model was made from, in evaluation mode."""
    with torch.random.fork_rng([]):
        network = architectures.build(model.architecture, model.layout, model.metadata.classes)
    stored = model.weights()
    if ORDER in stored:
        network.encoder.front_end = bands.front_end_of(
            model.architecture, model.layout.shape, tuple(stored[ORDER].tolist())
        )
    state = network.state_dict()
    needed = [name for name in state if not name.endswith("num_batches_tracked")]
    if wrong := [name for name in needed if name not in stored or stored[name].shape != state[name].shape]:
        raise TuteeError(f"the model says that it is a {model.architecture}, but its tensor {wrong[0]} does not fit")
    network.load_state_dict(state | {name: torch.tensor(stored[name]) for name in needed})
    return network.eval()


def _dropout(graph: Any, x: Any, ratio: Any, training: Any) -> Any:
    """Dropout stays a node, inert at inference, so that a model that learns on keeps its rate."""
    return graph.op("Dropout", x, graph.op("Cast", ratio, to_i=onnx.TensorProto.FLOAT))


_KEPT_AS_NODES: dict[str, Any] = {"aten::dropout": _dropout, "aten::mish": lambda graph, x: graph.op("Mish", x)}


def _trace(network: Network) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # This exporter is deprecated; its successor is 15 to 280 times slower.
        for name, symbolic in _KEPT_AS_NODES.items():
            torch.onnx.utils.register_custom_op_symbolic(name, symbolic, OPSET)
        try:
            torch.onnx.export(
                network,
                (torch.zeros(1, *network.layout.shape),),
                buffer,  # type: ignore[arg-type]
                input_names=[INPUT],
                output_names=[FEATURES, LOGITS],
                dynamic_axes={INPUT: {0: "n"}},
                opset_version=OPSET,
                dynamo=False,
                # Both keep every weight under its own name: the first from being folded, the second from
                # being merged with an equal one.
                do_constant_folding=False,
                keep_initializers_as_inputs=True,
            )
        finally:
            for name in _KEPT_AS_NODES:
                torch.onnx.utils.unregister_custom_op_symbolic(name, OPSET)
    proto = onnx.load_model_from_string(buffer.getvalue())
    proto.ir_version = IR_VERSION
    del proto.graph.input[:], proto.graph.output[:]
    proto.graph.input.append(batch_of(INPUT, network.layout.shape))
    proto.graph.output.append(batch_of(FEATURES, (network.head.in_features,)))
    proto.graph.output.append(batch_of(LOGITS, (len(network.classes),)))
    return proto


def _check_agreement(network: Network, model: Model) -> None:
    noise = torch.randn(5, *network.layout.shape, generator=torch.Generator().manual_seed(0))
    spread = network.gain.where(network.gain > 0, 1)
    x = noise if network.encoder.front_end else (network.offset + noise / spread).clamp(-1e14, 1e14)
    for batch in (x[:1], x):
        expected = network.infer(batch)[1].numpy()
        (actual,) = model.run([LOGITS], batch.numpy())
        if not np.allclose(actual, expected, atol=1e-3 * max(1, np.abs(expected).max())):
            raise RuntimeError(f"the ONNX export of {network.architecture} disagrees with PyTorch")
