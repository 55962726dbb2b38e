"""From a PyTorch network to a model file, and back."""

import copy
import io
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from tutee.arrays import Array, spaced
from tutee.errors import TuteeError
from tutee.model import bands
from tutee.model.frontend import Features, stored_orders
from tutee.model.graph import Graph
from tutee.model.metadata import FEATURES, HEAD_BIAS, HEAD_WEIGHT, INPUT, LOGITS, OPSET, Lineage, Metadata
from tutee.model.model import Model
from tutee.samples.extent import extents
from tutee.stats.calibration import Calibration
from tutee.stats.familiarity import Familiarity
from tutee.training import architectures
from tutee.training.network import Network

_MOST_SEEN = 4000
_CHECKED_ROWS = 5


@dataclass(frozen=True)
class Seen:
    """The samples that a network was made from, which show what is familiar."""

    raw: Array
    prepared: Tensor


def export(
    network: Network, lineage: Lineage, calibration: Calibration | None = None, seen: Seen | None = None
) -> Model:
    """The network as a model file, checked against PyTorch."""
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise TuteeError("training diverged: lower the learning rate, or check the samples for wild values")
    familiarity = None
    if seen:
        rows = torch.from_numpy(spaced(np.arange(len(seen.raw)), _MOST_SEEN))
        features, logits = (tensor.cpu().numpy() for tensor in network.infer(seen.prepared, rows))
        familiarity = Familiarity.of_rows(features, logits.argmax(1))
    network = copy.deepcopy(network).cpu().eval()
    metadata = Metadata(
        architecture=network.architecture,
        classes=network.classes,
        layout=network.layout,
        trainable=tuple(name for name, parameter in network.named_parameters() if parameter.requires_grad),
        lineage=lineage,
        calibration=calibration,
        familiarity=familiarity,
        extents=extents(network.layout, seen.raw) if seen else (),
    )
    model = Model.from_graph(_graph(network), metadata)
    noise = np.random.default_rng(0).standard_normal((_CHECKED_ROWS, *network.layout.shape), np.float32)
    _check_agreement(network, model, seen.raw[np.arange(_CHECKED_ROWS) % len(seen.raw)] if seen else noise)
    return model


def can_restore(model: Model) -> bool:
    return model.architecture in architectures.ARCHITECTURES


def restore(model: Model) -> Network:
    """The PyTorch module that a model was made from, in evaluation mode."""
    if not can_restore(model):
        raise TuteeError(f"a {model.architecture} model cannot be rebuilt in PyTorch: only its head can train")
    with torch.random.fork_rng([]):
        network = architectures.build(model.architecture, model.layout, model.metadata.classes)
    stored = model.weights()
    if model.architecture in bands.NAMES:
        orders = stored_orders(model.layout, stored)
        network.encoder.front_end = bands.front_end_of(model.architecture, model.layout, orders)
    state = network.state_dict()
    needed = [name for name in state if not name.endswith("num_batches_tracked")]
    if wrong := [name for name in needed if name not in stored or stored[name].shape != state[name].shape]:
        raise TuteeError(f"the model says that it is a {model.architecture}, but its tensor {wrong[0]} does not fit")
    network.load_state_dict(state | {name: torch.tensor(stored[name]) for name in needed})
    return network.eval()


def as_onnx(module: object, shape: tuple[int, ...], channels_last: bool) -> bytes:
    """A user's classifier, as it is."""
    if not isinstance(module, nn.Module):
        raise TuteeError(f"expected an ONNX file or a torch.nn.Module, not {type(module).__name__}: export it to ONNX")
    return _trace(copy.deepcopy(module).cpu().eval(), (*shape[1:], shape[0]) if channels_last else shape, [LOGITS])


def _graph(network: Network) -> onnx.ModelProto:
    if isinstance(front := network.encoder.front_end, Features):
        state = network.state_dict()
        return bands.build(front, *(state[name].numpy() for name in ("offset", "gain", HEAD_WEIGHT, HEAD_BIAS)))
    traced = onnx.load_model_from_string(_trace(network, network.prepared.shape, [FEATURES, LOGITS]))
    graph = Graph(network.layout.shape)
    graph.append(traced.graph, {INPUT: front.add_to(graph)} if front else {})
    return graph.build({FEATURES: (network.head.in_features,), LOGITS: (len(network.classes),)})


def _dropout(graph: Any, x: Any, ratio: Any, training: Any) -> Any:
    """Dropout stays a node, inert at inference, so that a model that learns on keeps its rate."""
    return graph.op("Dropout", x, graph.op("Cast", ratio, to_i=onnx.TensorProto.FLOAT))


_KEPT_AS_NODES: dict[str, Any] = {"aten::dropout": _dropout, "aten::mish": lambda graph, x: graph.op("Mish", x)}


def _trace(module: nn.Module, shape: tuple[int, ...], outputs: list[str]) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # This exporter is deprecated; its successor is 15 to 280 times slower.
        for name, symbolic in _KEPT_AS_NODES.items():
            torch.onnx.utils.register_custom_op_symbolic(name, symbolic, OPSET)
        try:
            torch.onnx.export(
                module,
                (torch.zeros(1, *shape),),
                buffer,  # type: ignore[arg-type]
                input_names=[INPUT],
                output_names=outputs,
                dynamic_axes={INPUT: {0: "n"}},
                opset_version=OPSET,
                dynamo=False,
                # Both keep every weight under its own name: the first from being folded, the second from
                # being merged with an equal one.
                do_constant_folding=False,
                keep_initializers_as_inputs=True,
            )
        except (RuntimeError, TypeError, ValueError) as error:
            raise TuteeError(f"the module cannot be exported to ONNX: {str(error).splitlines()[0]}") from error
        finally:
            for name in _KEPT_AS_NODES:
                torch.onnx.utils.unregister_custom_op_symbolic(name, OPSET)
    return buffer.getvalue()


def _check_agreement(network: Network, model: Model, x: Array) -> None:
    expected = network.infer(torch.from_numpy(network.prepare(x)))[1].numpy()
    for rows in (slice(1), slice(None)):
        (actual,) = model.run([LOGITS], x[rows])
        if not np.allclose(actual, expected[rows], atol=1e-3 * max(1, np.abs(expected).max())):
            raise TuteeError(f"the ONNX export of the {network.architecture} network disagrees with PyTorch")
