"""Making a tutee model of any classifier in ONNX."""

import copy
import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import onnx

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.model import file
from tutee.model.graph import Graph
from tutee.model.heads import as_logits, last_linear, scores_among
from tutee.model.metadata import FEATURES, INPUT, LOGITS, OPSET
from tutee.model.runtime import Runtime
from tutee.model.tracing import downstream, trace, upstream
from tutee.stats.classes import key
from tutee.stats.probabilities import softmax

_PREFIX = "theirs."
_OLDEST_OPSET = 9


class Foreign:
    def __init__(self, content: bytes) -> None:
        proto = file.decode(content, "it")
        file.require_plain(proto)
        self._opsets = {"": OPSET} | {o.domain: o.version for o in proto.opset_import if o.domain in file.DOMAINS}
        if self._opsets[""] < _OLDEST_OPSET:
            raise TuteeError(f"its opset is {self._opsets['']}: export it with {_OLDEST_OPSET} or later")
        try:
            self._graph = onnx.compose.add_prefix_graph(proto.graph, _PREFIX)
        except ValueError as error:
            raise TuteeError(f"its graph is damaged: {error}") from error
        stored = {tensor.name for tensor in self._graph.initializer}
        if len(inputs := [value for value in self._graph.input if value.name not in stored]) != 1:
            raise TuteeError(f"it must take one input, not {len(inputs)}")
        self._input, self._ir_version = inputs[0], proto.ir_version
        batch, *sizes = [dim.dim_value for dim in self._input.type.tensor_type.shape.dim] or [0]
        self.shape = tuple(sizes)
        """Of one sample, with 0 for a size that is left open."""
        if batch:
            self._open_the_batch(batch)

    @property
    def classes(self) -> list[str]:
        """The names that a model from scikit-learn carries."""
        names = (a.strings for node in self._graph.node for a in node.attribute if a.name == "classlabels_strings")
        return [name.decode(errors="replace") for name in next(names, ())]

    def ordered(self, classes: Sequence[str] | None) -> list[str]:
        """The names of its outputs. Where it has the same names itself, its own order counts."""
        if classes is None and not self.classes:
            raise TuteeError("it does not name its classes: give them with --classes, in the order of its outputs")
        return self.classes if classes is None or {*map(key, classes)} == {*map(key, self.classes)} else list(classes)

    def rebuilt(
        self, x: Array, n_classes: int, channels_last: bool | None, scaling: tuple[Array, Array] | None
    ) -> onnx.ModelProto:
        """With tutee's input, outputs and head, checked on the samples `x`. `scaling` is an offset and a gain."""
        graph = Graph(x.shape[1:])
        graph.append(self._graph, {self._input.name: self._fed(graph, x.shape[1:], channels_last, scaling)})
        made_by = {name: node for node in self._graph.node for name in node.output}
        ends = [value.name for value in self._graph.output if value.name in made_by]
        ends = [made_by[name].input[0] if made_by[name].op_type == "ZipMap" else name for name in ends]
        draft = self._built(graph, dict.fromkeys(ends, ()))
        file.require_bounded(draft)
        values = trace(draft, x[:1]) | {t.name: onnx.numpy_helper.to_array(t) for t in draft.graph.initializer}
        end = scores_among(ends, values, n_classes)
        each = Runtime(self._built(graph, {end: ()}).SerializeToString())
        scores = np.array([each.run_once([end], row[None])[0].ravel() for row in x], float)
        logits, expected = as_logits(graph, end, scores)
        varying = downstream(draft.graph.node, {INPUT})
        last = last_linear(upstream(draft.graph.node, {end}), values, varying, n_classes)
        # Whatever follows the last linear layer may be dropped only if it amounts to a softmax.
        for features, weight, bias in filter(None, (last, (logits, np.eye(n_classes), np.zeros(n_classes)))):
            headed = copy.deepcopy(graph)
            headed.node("Cast", features, to=onnx.TensorProto.FLOAT, name=FEATURES)
            proto = self._built(headed, headed.head(weight, bias))
            with suppress(TuteeError, ValueError):
                answers = softmax(Runtime(proto.SerializeToString()).run_once([LOGITS], x)[0])
                if np.allclose(answers, expected, atol=1e-3):
                    return proto
        raise TuteeError("it does not answer a batch as it answers each sample: export it with an open batch axis")

    def _built(self, graph: Graph, outputs: dict[str, tuple[int, ...]]) -> onnx.ModelProto:
        proto = graph.build(outputs)
        for output in proto.graph.output:
            if not outputs[output.name]:
                output.ClearField("type")
        proto.ClearField("opset_import")
        proto.opset_import.extend(onnx.helper.make_opsetid(*pair) for pair in self._opsets.items())
        proto.ir_version = max(proto.ir_version, self._ir_version)
        for node in proto.graph.node:  # Exporters leave stack traces here, with the paths of the user's machine.
            node.ClearField("doc_string")
            node.ClearField("metadata_props")
        return proto

    def _fed(
        self, graph: Graph, shape: tuple[int, ...], channels_last: bool | None, scaling: tuple[Array, Array] | None
    ) -> str:
        """Our samples as its input takes them."""

        def fits(sizes: Sequence[int]) -> bool:
            return len(sizes) == len(self.shape) and all(a in (0, b) for a, b in zip(self.shape, sizes, strict=True))

        x = graph.scaled(INPUT, *scaling, axes=len(shape) - 1) if scaling else INPUT
        turned = (*shape[1:], shape[0])
        if channels_last is None and len(shape) > 1 and fits(shape) and fits(turned):
            raise TuteeError(f"its input {self.shape} fits either way: say --channels-last or --channels-first")
        if len(shape) > 1 and (channels_last or (channels_last is None and fits(turned))):
            x, shape = graph.node("Transpose", x, perm=[0, *range(2, len(shape) + 1), 1]), turned
        if not fits(shape):
            if not fits([math.prod(shape)]):
                raise TuteeError(f"it takes samples of shape {self.shape}, and these have {shape}")
            x = graph.node("Flatten", x)
        return graph.node("Cast", x, to=self._input.type.tensor_type.elem_type)

    def _open_the_batch(self, batch: int) -> None:
        """An export for one size of batch writes that size into its reshapes. A 0 there means "as it comes"."""
        stored = {tensor.name: tensor for tensor in self._graph.initializer}
        stored |= {node.output[0]: node.attribute[0].t for node in self._graph.node if node.op_type == "Constant"}
        for i, node in enumerate(self._graph.node):
            tensor = stored.get(node.input[1]) if node.op_type == "Reshape" else None
            sizes = onnx.numpy_helper.to_array(tensor) if tensor and tensor.data_type else np.empty(0)
            if len(sizes) > 1 and sizes[0] == batch:
                node.input[1] = f"{_PREFIX}open.{i}"
                node.ClearField("attribute")
                self._graph.initializer.append(onnx.numpy_helper.from_array(np.r_[0, sizes[1:]], node.input[1]))
