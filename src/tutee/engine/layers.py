"""Convolution and pooling: the layers that slide a window."""

import math
from dataclasses import dataclass

import numpy as np

from tutee.arrays import Array
from tutee.engine.builder import WEIGHT_GRADIENTS, WEIGHTS, Builder, Tensor, padded
from tutee.engine.instructions import Op

_BELOW_EVERYTHING = -1e18


@dataclass(frozen=True)
class Window:
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    before: tuple[int, ...]
    """The padding at the start of each axis. That at the end follows from `positions`."""
    positions: tuple[int, ...]

    @classmethod
    def whole(cls, x: Tensor) -> "Window":
        ones = (1,) * len(x.shape[1:])
        return cls(x.shape[1:], ones, ones, (0,) * len(ones), ones)

    def coverage(self, x: Tensor) -> Array:
        """At each position, the share of the taps that fall inside `x` and not on padding."""
        shares = np.ones(())
        for n, k, s, d, b, p in self._axes(x):
            taps = np.arange(p)[:, None] * s + np.arange(k) * d - b
            shares = np.multiply.outer(shares, ((taps >= 0) & (taps < n)).mean(1))
        return shares

    def _axes(self, x: Tensor) -> list[tuple[int, ...]]:
        return list(
            zip(x.shape[1:], self.kernel, self.strides, self.dilations, self.before, self.positions, strict=True)
        )

    def slide(self, builder: Builder, x: Tensor, padding: float) -> tuple[Tensor, Array, Array]:
        """The padded input, the offset in it of each position's window, and that of each tap within a window."""
        axes = self._axes(x)
        after = [max(0, (p - 1) * s + (k - 1) * d + 1 - n - b) for n, k, s, d, b, p in axes]
        x = builder.surrounded(x, list(self.before), after, padding)
        starts = x.offsets[0][tuple(slice(0, p * s, s) for _, _, s, _, _, p in axes)]
        return x, np.ravel(starts), np.ravel(x.offsets[0][tuple(slice(0, k * d, d) for _, k, _, d, _, _ in axes)])


def convolution(
    builder: Builder, x: Tensor, window: Window, outputs: int, groups: int, biased: bool
) -> tuple[Tensor, Array, Array]:
    """The result, and the addresses of its weights, (outputs, inputs in a group, taps), and of its biases.

    Weights are stored as (taps × inputs, outputs). Groups are the blocks on its diagonal, and the rest stays zero.
    """
    x, starts, taps = window.slide(builder, x, 0)
    inputs, stride, rows = x.shape[0], padded(outputs), len(starts)
    columns = (taps[:, None] + np.arange(inputs)).ravel()
    depth, y = len(columns), builder.tensor((outputs, *window.positions), learns=True)
    weights = builder.reserve((depth + 1) * stride, WEIGHTS)
    bias, gradients = weights + depth * stride, weights - WEIGHTS + WEIGHT_GRADIENTS
    x_rows, x_columns, y_rows = (builder.offsets(o) for o in (starts, columns, np.arange(rows) * outputs))
    builder.ahead(Op.PRODUCT, (y.at, x.at, weights, bias), y_rows, x_rows, x_columns, stride, rows, depth, outputs)

    output, own_input, tap = np.ogrid[:outputs, : inputs // groups, : len(taps)]
    places = (tap * inputs + output // (outputs // groups) * (inputs // groups) + own_input) * stride + output
    if groups > 1:
        mask = builder.constant(np.isin(np.arange(depth * stride), places))
        builder.back(Op.MULTIPLY, (gradients, gradients, mask), depth * stride)
    weight_rows = builder.offsets(np.arange(depth) * stride)
    builder.back(
        Op.PRODUCT, (gradients, x.at, y.gradient), weight_rows, x_columns, x_rows, outputs, depth, rows, outputs, 1
    )
    if biased:
        zeros = builder.offsets([0] * rows)
        builder.back(
            Op.PRODUCT,
            (gradients + depth * stride, builder.one, y.gradient),
            zeros,
            zeros,
            zeros,
            outputs,
            1,
            rows,
            outputs,
            1,
        )
    if x.gradient:
        # Each run of neighbouring taps is contiguous in x, so its gradient is a product with that run's transpose.
        run = int(np.gcd.reduce(np.r_[np.flatnonzero(np.diff(columns) != 1) + 1, depth]))
        turned, counting = builder.reserve(stride * padded(run)), builder.offsets(np.arange(outputs))
        for first in range(0, depth, run):
            to = x.gradient + int(columns[first])
            builder.back(
                Op.PRODUCT, (to, y.gradient, turned), x_rows, y_rows, counting, padded(run), rows, outputs, run, 1
            )
            builder.back(
                Op.TRANSPOSE, (turned, weights + first * stride, builder.scratch), run, outputs, stride, padded(run)
            )
    return y, weights + places, bias + np.arange(outputs)


def max_pool(builder: Builder, x: Tensor, window: Window) -> Tensor:
    x, starts, taps = window.slide(builder, x, _BELOW_EVERYTHING)
    y = builder.tensor((x.shape[0], *window.positions), x.gradient)
    winners = builder.reserve(y.size)
    sizes = builder.offsets(starts), builder.offsets(taps), len(starts), len(taps), x.shape[0]
    builder.ahead(Op.MAX_POOL, (y.at, x.at, winners), *sizes)
    if x.gradient:
        builder.back(Op.MAX_POOL_BACK, (x.gradient, y.gradient, winners), *sizes)
    return y


def average_pool(builder: Builder, x: Tensor, window: Window) -> Tensor:
    """Padding counts as zeros."""
    x, starts, taps = window.slide(builder, x, 0)
    y, channels = builder.tensor((x.shape[0], *window.positions), x.gradient), np.arange(x.shape[0])
    builder.ahead(Op.ZERO, (y.at,), y.size)
    sources = starts[:, None, None] + taps[:, None] + channels
    places = np.broadcast_to(np.arange(y.size).reshape(len(starts), 1, -1), sources.shape)
    builder.move(y, places, x, sources, 1 / math.prod(window.kernel), add=True)
    return y
