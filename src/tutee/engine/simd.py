"""A vector of 16 floats for Numba. LLVM maps it to whatever registers the processor has.

Loops over a few channels are too short for the compiler to vectorise, so the kernels say it outright.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tutee.engine.instructions import LANES

Vector: TypeAlias = Any
"""Exists only inside compiled code."""
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    """A number stands for that number in every lane."""
    if numba_type == _VECTOR:
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS([0] * LANES))


def _lanewise(emit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_vector(context, builder, *pair) for pair in zip(values, signature.args, strict=True)))

    return generate


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), values)


def _define(function: Any, name: str) -> None:
    type_callable(function)(lambda context: lambda a, b: _VECTOR if _VECTOR in (a, b) else None)
    for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *operands)(_lanewise(lambda b, x, y: getattr(b, name)(x, y, flags=["contract"])))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    return _VECTOR(array, at), lambda c, builder, s, values: builder.load(_address(c, builder, s, values), align=4)


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, at, vector), generate


@intrinsic
def peek(typing: Any, array: Any, at: Any) -> Any:
    """`array[at]` without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.load(builder.gep(data, [context.cast(builder, values[1], signature.args[1], types.intp)]))

    return array.dtype(array, at), generate


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    return _VECTOR(number), _lanewise(lambda builder, value: value)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    return _VECTOR(), lambda *_: _FLOATS([float(i) for i in range(LANES)])


@intrinsic
def if_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    emit = _lanewise(lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered(">", a, b), *choices))
    return _VECTOR(a, b, then, otherwise), emit


@intrinsic
def sqrt(typing: Any, vector: Any) -> Any:
    return _VECTOR(vector), _lanewise(lambda builder, value: _call(builder, "sqrt", value))


@intrinsic
def nearest(typing: Any, vector: Any) -> Any:
    return _VECTOR(vector), _lanewise(lambda builder, value: _call(builder, "rint", value))


@intrinsic
def two_to_the(typing: Any, whole: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        exponent = builder.add(builder.fptosi(value, _INTEGERS), _INTEGERS([127] * LANES))
        return builder.bitcast(builder.shl(exponent, _INTEGERS([23] * LANES)), _FLOATS)

    return _VECTOR(whole), _lanewise(emit)


def _interleaving(start: int) -> Any:
    order = _INTEGERS([start + i // 2 + i % 2 * LANES for i in range(LANES)])

    @intrinsic
    def interleave(typing: Any, a: Any, b: Any) -> Any:
        return _VECTOR(a, b), _lanewise(lambda builder, a, b: builder.shuffle_vector(a, b, order))

    return interleave


zip_low, zip_high = _interleaving(0), _interleaving(LANES // 2)
