"""One kernel for each operation. `m` is the memory and `t` the table of offsets; see `instructions`."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit

from tutee.arrays import Array
from tutee.engine.instructions import LANES, Activation, Op
from tutee.engine.simd import (
    Vector,
    if_greater,
    lane_numbers,
    load,
    nearest,
    peek,
    splat,
    sqrt,
    store,
    two_to_the,
    zip_high,
    zip_low,
)

_F = TypeVar("_F", bound=Callable[..., Any])
# Kernels allocate nothing, so they need no reference counts.
kernel: Callable[[_F], _F] = njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
_ROWS = 6
_NORMAL = 1e-30  # Added to decaying averages, which would otherwise sink into slow subnormal numbers.


@kernel
def product(
    m: Array,
    t: Array,
    c: int,
    a: int,
    b: int,
    bias: int,
    c_rows: int,
    a_rows: int,
    a_columns: int,
    b_stride: int,
    rows: int,
    depth: int,
    columns: int,
    accumulate: int,
) -> None:
    """C[i, :] = Σₖ A[i, k] · B[k, :], added to C or else to a bias. Tables place A's entries, so no im2col is made.

    A row's last vector spills into the next row. Going through the vectors backwards, the spill is overwritten.
    """
    for v in range((columns - 1) // LANES * LANES, -1, -LANES):
        for i in range(0, rows, _ROWS):
            at, last = a_rows + i, a_rows + rows - 1
            a0, a1, a2 = a + peek(t, at), a + peek(t, min(at + 1, last)), a + peek(t, min(at + 2, last))
            a3, a4 = a + peek(t, min(at + 3, last)), a + peek(t, min(at + 4, last))
            a5 = a + peek(t, min(at + 5, last))
            s0 = s1 = s2 = s3 = s4 = s5 = splat(0) if accumulate else load(m, bias + v)
            for k in range(depth):
                w, j = load(m, b + v + k * b_stride), peek(t, a_columns + k)
                s0, s1, s2 = s0 + w * peek(m, a0 + j), s1 + w * peek(m, a1 + j), s2 + w * peek(m, a2 + j)
                s3, s4, s5 = s3 + w * peek(m, a3 + j), s4 + w * peek(m, a4 + j), s5 + w * peek(m, a5 + j)
            for row in range(i, min(i + _ROWS, rows)):
                to = c + v + peek(t, c_rows + row)
                store(m, to, s0 + load(m, to) if accumulate else s0)
                s0, s1, s2, s3, s4 = s1, s2, s3, s4, s5


@kernel
def transpose(
    m: Array, to: int, source: int, scratch: int, rows: int, columns: int, source_stride: int, to_stride: int
) -> None:
    """In blocks of 16×16, each by four perfect shuffles. Past `rows` it writes zeros."""
    half, block = LANES * LANES // 2, LANES * LANES
    for i in range(0, rows, LANES):
        for j in range(0, columns, LANES):
            for r in range(LANES):
                row = load(m, source + (i + r) * source_stride + j) if i + r < rows else splat(0)
                store(m, scratch + r * LANES, row)
            for stage in range(4):
                here = scratch + stage % 2 * block
                there, stride = (
                    (to + j * to_stride + i, to_stride) if stage == 3 else (2 * scratch + block - here, LANES)
                )
                for r in range(LANES // 2):
                    upper, lower = load(m, here + r * LANES), load(m, here + half + r * LANES)
                    store(m, there + 2 * r * stride, zip_low(upper, lower))
                    store(m, there + (2 * r + 1) * stride, zip_high(upper, lower))


@kernel
def move_rows(
    m: Array,
    t: Array,
    to: int,
    source: int,
    scale: int,
    to_rows: int,
    source_rows: int,
    rows: int,
    length: int,
    accumulate: int,
) -> None:
    """Copy or add scaled rows, touching nothing around them."""
    whole, factor = length // LANES * LANES, peek(m, scale)
    for i in range(rows):
        a, b = to + peek(t, to_rows + i), source + peek(t, source_rows + i)
        for j in range(0, whole, LANES):
            values = load(m, b + j) * factor
            store(m, a + j, values + load(m, a + j) if accumulate else values)
        for j in range(whole, length):
            m[np.uintp(a + j)] = peek(m, b + j) * factor + (peek(m, a + j) if accumulate else np.float32(0))


@kernel
def _clip(x: Vector, low: float, high: float) -> Vector:
    return if_greater(x, high, high, if_greater(low, x, low, x))


@kernel
def _exp(x: Vector) -> Vector:
    """To float32's precision, for |x| up to 20, past which no activation changes."""
    x = _clip(x, -20.0, 20.0)
    whole = nearest(x * 1.44269504)
    r = x - whole * 0.69314718
    return two_to_the(whole) * (1 + r * (1 + r * (0.5 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))))))


@kernel
def _activation(x: Vector, kind: int, a: float, b: float) -> tuple[Vector, Vector]:
    """The value and the derivative."""
    if kind == Activation.LEAKY:
        slope = if_greater(x, 0, a, b)
        return x * slope, slope
    if kind == Activation.CLIP:
        return _clip(x, a, b), if_greater(x, a, if_greater(b, x, 1, 0), 0)
    if kind == Activation.MISH:
        e = _exp(x)
        n = e * (e + 2)
        r = 1 / (n + 2)
        return x * n * r, n * r + x * (4 * e * r) * ((e + 1) * r)
    if kind == Activation.SIGMOID:
        s = 1 / (1 + _exp(0 - x))
        return s, s * (1 - s)
    if kind == Activation.TANH:
        s = 2 / (1 + _exp(-2 * x)) - 1
        return s, 1 - s * s
    if kind == Activation.ELU:
        e = a * _exp(x)
        return if_greater(x, 0, x, e - a), if_greater(x, 0, 1, e)
    line = a * x + b
    gate, slope = _clip(line, 0.0, 1.0), if_greater(line, 0, if_greater(1, line, a, 0), 0)
    return (gate, slope) if kind == Activation.HARD_SIGMOID else (x * gate, gate + x * slope)


@kernel
def activate(m: Array, to: int, source: int, derivative: int, numbers: int, count: int, kind: int) -> None:
    a, b = peek(m, numbers), peek(m, numbers + 1)
    for i in range(0, count, LANES):
        value, slope = _activation(load(m, source + i), kind, a, b)
        store(m, to + i, value)
        store(m, derivative + i, slope)


@kernel
def max_pool(
    m: Array,
    t: Array,
    to: int,
    source: int,
    winners: int,
    starts: int,
    taps: int,
    rows: int,
    n_taps: int,
    channels: int,
) -> None:
    """`winners` gets the number of the first largest tap."""
    for i in range(rows):
        for v in range(0, channels, LANES):
            at = source + peek(t, starts + i) + v
            best, winner = load(m, at + peek(t, taps)), splat(0)
            for k in range(1, n_taps):
                x = load(m, at + peek(t, taps + k))
                best, winner = if_greater(x, best, x, best), if_greater(x, best, k, winner)
            store(m, to + i * channels + v, best)
            store(m, winners + i * channels + v, winner)


@kernel
def max_pool_back(
    m: Array,
    t: Array,
    to: int,
    source: int,
    winners: int,
    starts: int,
    taps: int,
    rows: int,
    n_taps: int,
    channels: int,
) -> None:
    for i in range(rows):
        for v in range(0, channels, LANES):
            gradient = if_greater(channels - v, lane_numbers(), load(m, source + i * channels + v), 0)
            winner = load(m, winners + i * channels + v)
            for k in range(n_taps):
                at, miss = to + peek(t, starts + i) + peek(t, taps + k) + v, winner - k
                store(m, at, load(m, at) + if_greater(miss * miss, 0, 0, gradient))


@kernel
def dropout(m: Array, random: Array, mask: int, ratio: int, count: int) -> None:
    """Fill a mask from SplitMix64, whose state is one stored number."""
    kept, below, state = np.float32(1) / (1 - peek(m, ratio)), np.uint64(peek(m, ratio) * 65536), random[0]
    for i in range(0, count, 4):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        for j in range(4):
            m[np.uintp(mask + i + j)] = kept * np.float32((bits >> np.uint64(16 * j)) & np.uint64(0xFFFF) >= below)
    random[0] = state


@kernel
def execute(m: Array, t: Array, random: Array, program: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        i = program[row]
        op, to, a, b, c = i[0], i[1], i[2], i[3], i[4]
        if op == Op.PRODUCT:
            product(m, t, to, a, b, c, i[5], i[6], i[7], i[8], i[9], i[10], i[11], i[12])
        elif op == Op.TRANSPOSE:
            transpose(m, to, a, b, i[5], i[6], i[7], i[8])
        elif op == Op.COPY or op == Op.ADD_ROWS:
            move_rows(m, t, to, a, b, i[5], i[6], i[7], i[8], op == Op.ADD_ROWS)
        elif op == Op.MULTIPLY:
            for j in range(0, i[5], LANES):
                store(m, to + j, load(m, a + j) * load(m, b + j))
        elif op == Op.MULTIPLY_ADD:
            for j in range(0, i[5], LANES):
                store(m, to + j, load(m, a + j) * load(m, b + j) + load(m, c + j))
        elif op == Op.ACTIVATE:
            activate(m, to, a, b, c, i[5], i[6])
        elif op == Op.MAX_POOL:
            max_pool(m, t, to, a, b, i[5], i[6], i[7], i[8], i[9])
        elif op == Op.MAX_POOL_BACK:
            max_pool_back(m, t, to, a, b, i[5], i[6], i[7], i[8], i[9])
        elif op == Op.DROPOUT:
            dropout(m, random, to, a, i[5])
        else:
            for j in range(0, i[5], LANES):
                store(m, to + j, splat(0))


@kernel
def is_tame(m: Array, at: int, count: int, scratch: int) -> bool:
    """Whether the squares of all these values are finite."""
    poison = splat(0)
    for i in range(0, count, LANES):
        x = load(m, at + i)
        poison = poison + x * x * 0
    store(m, scratch, poison)
    total = np.float32(0)
    for i in range(LANES):
        total += peek(m, scratch + i)
    return bool(total == 0)


@kernel
def adam(
    m: Array,
    weights: int,
    gradients: int,
    first: int,
    second: int,
    average: int,
    count: int,
    rate: float,
    step: float,
    averaging: float,
) -> None:
    """One step, which also clears the gradients and moves the average by the share `averaging` towards the weights."""
    size = np.float32(rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
    for i in range(0, count, LANES):
        g = load(m, gradients + i)
        mean = 0.9 * load(m, first + i) + (0.1 * g + _NORMAL)
        square = 0.999 * load(m, second + i) + (0.001 * g * g + _NORMAL)
        w = load(m, weights + i) - size * mean / (sqrt(square) + 1e-7)
        store(m, first + i, mean)
        store(m, second + i, square)
        store(m, weights + i, w)
        store(m, gradients + i, splat(0))
        if averaging:
            before = load(m, average + i)
            store(m, average + i, before + averaging * (w - before))
