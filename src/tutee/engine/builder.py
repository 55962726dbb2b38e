"""Laying out memory and writing instructions. Each operation also writes its own backward pass."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.engine.instructions import ADDRESSES, LANES, WIDTH, Activation, Op

VALUES, GRADIENTS, WEIGHTS, WEIGHT_GRADIENTS = (region << 40 for region in range(1, 5))
"""An address is one of these plus an offset, until `plan` knows how large each region is."""

Instruction = tuple[int, ...]


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


@dataclass(frozen=True)
class Tensor:
    """One sample's (channels, ...), stored with the channels last."""

    shape: tuple[int, ...]
    at: int
    gradient: int = 0
    """0 if nothing that learns comes before it."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def offsets(self) -> Array:
        """Where each element lies, in the tensor's own shape."""
        return np.moveaxis(np.arange(self.size).reshape(*self.shape[1:], self.shape[0]), -1, 0)


@dataclass
class Builder:
    forward: list[Instruction] = field(default_factory=list)
    backward: list[Instruction] = field(default_factory=list)
    table: list[int] = field(default_factory=list)
    constants: dict[int, Array] = field(default_factory=dict)
    sizes: dict[int, int] = field(default_factory=lambda: {VALUES: 0, GRADIENTS: 0, WEIGHTS: 0})

    def __post_init__(self) -> None:
        self.scratch, self.one = self.reserve(2 * LANES * LANES), self.constant([1])

    def reserve(self, count: int, region: int = VALUES) -> int:
        at = self.sizes[region]
        self.sizes[region] += padded(count) + (region != WEIGHTS) * LANES
        return region + at

    def constant(self, values: ArrayLike) -> int:
        flat = np.ravel(values)
        self.constants[at := self.reserve(len(flat))] = flat
        return at

    def filled(self, shape: tuple[int, ...], values: ArrayLike) -> Tensor:
        """A constant tensor, broadcast as ONNX would with a batch of one."""
        return Tensor(shape, self.constant(np.moveaxis(np.broadcast_to(values, (1, *shape))[0], 0, -1)))

    def tensor(self, shape: tuple[int, ...], learns: object) -> Tensor:
        size = math.prod(shape)
        return Tensor(shape, self.reserve(size), self.reserve(size, GRADIENTS) if learns else 0)

    def offsets(self, values: ArrayLike) -> int:
        at = len(self.table)
        self.table += np.ravel(values).tolist()
        return at

    def ahead(self, op: Op, addresses: tuple[int, ...], *numbers: int) -> None:
        self.forward.append(instruction(op, addresses, *numbers))

    def back(self, op: Op, addresses: tuple[int, ...], *numbers: int) -> None:
        """The backward pass runs these in reverse order."""
        self.backward.append(instruction(op, addresses, *numbers))

    def move(
        self, to: Tensor, to_offsets: Array, source: Tensor, offsets: Array, scale: float = 1, add: bool = False
    ) -> None:
        """to[to_offsets] = scale · source[offsets], or += . Runs that are contiguous on both sides move as rows."""
        order = np.arange(offsets.size) if add else np.argsort(to_offsets, axis=None)
        a, b = np.ravel(to_offsets)[order], np.ravel(offsets)[order]
        length = int(np.gcd.reduce(np.r_[np.flatnonzero((np.diff(a) != 1) | (np.diff(b) != 1)) + 1, len(a)]))
        to_rows, rows, factor = self.offsets(a[::length]), self.offsets(b[::length]), self.constant([scale])
        self.ahead(Op.ADD_ROWS if add else Op.COPY, (to.at, source.at, factor), to_rows, rows, len(a) // length, length)
        if source.gradient:
            self.back(Op.ADD_ROWS, (source.gradient, to.gradient, factor), rows, to_rows, len(a) // length, length)

    def rearranged(self, x: Tensor, offsets: Array) -> Tensor:
        """The tensor whose elements lie at these offsets of `x`. It shares `x`'s memory if the order allows."""
        same = Tensor(offsets.shape, x.at, x.gradient)
        if same.size == x.size and np.array_equal(same.offsets, offsets):
            return same
        y = self.tensor(offsets.shape, x.gradient)
        self.move(y, y.offsets, x, offsets)
        return y

    def surrounded(self, x: Tensor, before: list[int], after: list[int], value: float) -> Tensor:
        """`x` with padding along each axis but the channels."""
        if not any(before + after):
            return x
        y = self.tensor(
            (x.shape[0], *(n + b + a for n, b, a in zip(x.shape[1:], before, after, strict=True))), x.gradient
        )
        self.constants[y.at] = np.full(y.size, value)
        inside = (slice(None), *(slice(b, b + n) for n, b in zip(x.shape[1:], before, strict=True)))
        self.move(y, y.offsets[inside], x, x.offsets)
        return y

    def multiply_add(self, a: Tensor, b: Tensor, c: Tensor | None = None) -> Tensor:
        y = self.tensor(a.shape, a.gradient or b.gradient or (c and c.gradient))
        self.ahead(Op.MULTIPLY_ADD if c else Op.MULTIPLY, (y.at, a.at, b.at, c.at if c else 0), y.size)
        for x, other in ((a, b), (b, a)):
            if x.gradient:
                self.back(Op.MULTIPLY_ADD, (x.gradient, y.gradient, other.at, x.gradient), y.size)
        if c and c.gradient:
            self.back(Op.ADD_ROWS, (c.gradient, y.gradient, self.one), *[self.offsets([0])] * 2, 1, y.size)
        return y

    def activate(self, x: Tensor, kind: Activation, a: float = 0, b: float = 0, in_place: bool = False) -> Tensor:
        y, slope = x if in_place else self.tensor(x.shape, x.gradient), self.reserve(x.size)
        self.ahead(Op.ACTIVATE, (y.at, x.at, slope, self.constant([a, b])), x.size, kind)
        if x.gradient:
            self.back(Op.MULTIPLY if in_place else Op.MULTIPLY_ADD, (x.gradient, y.gradient, slope, x.gradient), x.size)
        return y


def instruction(op: Op, addresses: tuple[int, ...], *numbers: int) -> Instruction:
    return (
        op,
        *addresses,
        *[0] * (ADDRESSES - len(addresses)),
        *numbers,
        *[0] * (WIDTH - 1 - ADDRESSES - len(numbers)),
    )
