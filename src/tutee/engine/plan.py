"""From an ONNX graph to integer arrays: which nodes run frozen, and the program for the rest."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from tutee.arrays import Array
from tutee.engine.builder import GRADIENTS, VALUES, WEIGHT_GRADIENTS, WEIGHTS, Instruction, Tensor, instruction
from tutee.engine.instructions import ADDRESSES, Op
from tutee.engine.operators import OPERATORS, RESHAPES, Context, Node, UnsupportedError, require
from tutee.engine.step import At, Slot
from tutee.errors import TuteeError
from tutee.model.metadata import INPUT, LOGITS
from tutee.model.tracing import downstream, trace, upstream


@dataclass(frozen=True)
class Plan:
    inputs: list[str]
    """The tensors that the program starts from: the sample, or what the frozen nodes make of it."""
    input_size: int
    memory: Array
    table: Array
    program: Array
    header: Array
    places: dict[str, Array]
    """Where each element of each learning tensor lies in a slot."""


def plan(proto: onnx.ModelProto, trainable: Iterable[str], sample_shape: tuple[int, ...]) -> Plan:
    examples = trace(proto, np.zeros((1, *sample_shape), np.float32))
    examples |= {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in proto.graph.initializer}
    # With a batch of one, shapes are constants.
    varying = downstream([node for node in proto.graph.node if node.op_type != "Shape"], {INPUT})
    nodes = upstream([node for node in proto.graph.node if node.output[0] in varying], {LOGITS})
    learning, frozen = {name: name for name in trainable}, set[str]()
    for node in proto.graph.node:
        if node.op_type in RESHAPES and node.input[0] in learning:
            learning[node.output[0]] = learning[node.input[0]]
    while True:
        live = [node for node in nodes if node.output[0] not in frozen]
        if frozen:  # Once ONNX Runtime has to run, it may as well run all that does not learn.
            taught = downstream(live, set(learning))
            live = [node for node in live if node.output[0] in taught]
        made = {name for node in live for name in node.output}
        inputs = sorted({name for node in live for name in node.input if name in varying} - made)
        context = Context(examples, learning, Counter([LOGITS, *(name for node in live for name in node.input)]))
        flat = context.builder.tensor((sum(examples[name].size for name in inputs),), learns=False)
        if (stuck := _lower(context, flat, inputs, live)) is None:
            break
        frozen |= {node.output[0] for node in upstream(nodes, {stuck})}
    if not context.weights:
        raise TuteeError("no layer of this model can learn from a stream: it must end in a linear layer")
    return _assemble(context, flat, inputs)


def _lower(context: Context, flat: Tensor, inputs: list[str], nodes: Sequence[onnx.NodeProto]) -> str | None:
    """Write the instructions, or name the output of the first node that cannot be trained through."""
    builder = context.builder
    start = 0
    for name in inputs:
        example = context.examples[name]
        if example.ndim >= 2 and len(example) == 1:
            context.tensors[name] = builder.rearranged(flat, start + np.arange(example.size).reshape(example.shape[1:]))
        elif users := [node for node in nodes if name in node.input]:
            return str(users[0].output[0])
        start += example.size
    for node in nodes:
        try:
            require(
                node.op_type in OPERATORS and not any(context.uses.get(extra) for extra in node.output[1:] if extra)
            )
            context.tensors[node.output[0]] = OPERATORS[node.op_type](Node(node, context))
        except UnsupportedError:
            return str(node.output[0])
    return None


def _assemble(context: Context, flat: Tensor, inputs: list[str]) -> Plan:
    builder, logits = context.builder, context.tensors[LOGITS]
    answer = builder.reserve(logits.size)
    slot = builder.sizes[WEIGHTS]
    values = len(Slot) * slot
    starts = {0: 0, WEIGHTS: 0, WEIGHT_GRADIENTS: slot, VALUES: values, GRADIENTS: values + builder.sizes[VALUES]}

    def place(address: int, weights: int = Slot.WEIGHTS) -> int:
        region = address >> 40 << 40
        return address - region + starts[region] + (region == WEIGHTS) * weights * slot

    def placed(instructions: Iterable[Instruction], weights: int = Slot.WEIGHTS) -> list[Instruction]:
        return [(i[0], *(place(a, weights) for a in i[1 : 1 + ADDRESSES]), *i[1 + ADDRESSES :]) for i in instructions]

    # Training and inference share the forward pass up to the first dropout.
    shared = next((n for n, i in enumerate(builder.forward) if i[0] == Op.DROPOUT), len(builder.forward))
    inference = [_without_dropout(i) for i in builder.forward]
    parts = {
        At.SHARED: placed(inference[:shared]),
        At.TRAIN: placed(inference[shared:]),
        At.AVERAGE: placed([*builder.forward[shared:], instruction(Op.ZERO, (GRADIENTS,), builder.sizes[GRADIENTS])]),
        At.START: placed(inference, Slot.AVERAGE),
        At.BACKWARD: placed(inference, Slot.START),
        At.END: placed(reversed(builder.backward)),
    }
    header = np.zeros(len(At), np.int64)
    header[list(parts)] = np.cumsum([len(part) for part in parts.values()])
    addresses = flat.at, logits.at, logits.gradient, answer, builder.scratch
    header[[At.INPUT, At.LOGITS, At.LOGIT_GRADIENTS, At.ANSWER, At.SCRATCH]] = [place(at) for at in addresses]
    header[At.SLOT_SIZE] = slot
    memory = _aligned(starts[GRADIENTS] + builder.sizes[GRADIENTS])
    for at, content in builder.constants.items():
        memory[place(at) : place(at) + len(content)] = content
    program = np.array([i for part in parts.values() for i in part], np.int64)
    places = {name: addresses - WEIGHTS for name, addresses in context.weights.items()}
    return Plan(inputs, flat.size, memory, np.array(builder.table, np.int64), program, header, places)


def _without_dropout(i: Instruction) -> Instruction:
    """A dropout's third address holds ones, which at inference become its mask."""
    return instruction(Op.MULTIPLY, (i[1], i[3], i[3]), i[1 + ADDRESSES]) if i[0] == Op.DROPOUT else i


def _aligned(size: int) -> Array:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + 16, np.float32)
    return spare[(first := -spare.ctypes.data % 64 // 4) : first + size]
