"""Motion, muscle and other signals: levels, shapes, correlations and band powers."""

import math

import numpy as np

from tutee.model.features.columns import Columns
from tutee.model.graph import Graph

_MOST_FEATURES = 512  # Statistics grow with the square of this, and solving with its cube.
_LONGEST_TRANSFORM = 128
_NEIGHBOURS = 2
_TINY = 1e-12
_FLOOR = 1e-3  # Of a share of the variance: below it there is only noise.
_CELLS = 4


def features(graph: Graph, x: str, shape: tuple[int, ...], parts: int | None) -> list[Columns]:
    """The first so many `PARTS`, or all that fit."""
    if len(shape) == 4:
        x, shape = _cells_over_time(graph, x, shape)
    signals = _Signals(graph, x, shape)
    columns: list[Columns] = []
    for part in PARTS[:parts]:
        more = part(signals)
        if columns and sum(group.size for group in columns + more) > _MOST_FEATURES:
            break
        columns += more
    return columns


def _cells_over_time(graph: Graph, x: str, shape: tuple[int, ...]) -> tuple[str, tuple[int, int]]:
    """A video, (channels, frames, height, width), as the signals of a coarse grid's cells."""
    cell = [max(1, side // _CELLS) for side in shape[2:]]
    count = shape[0] * math.prod(side // size for side, size in zip(shape[2:], cell, strict=True))
    x = graph.node("AveragePool", x, kernel_shape=[1, *cell], strides=[1, *cell])
    x = graph.node("Transpose", x, perm=[0, 1, 3, 4, 2])
    return graph.node("Reshape", x, graph.integers(0, count, shape[1])), (count, shape[1])


class _Signals:
    """The channels, and the length of each three neighbouring ones, which turning a three-axis sensor keeps."""

    def __init__(self, graph: Graph, x: str, shape: tuple[int, ...]) -> None:
        self.graph, self.channels, self.steps = graph, shape[0], math.prod(shape[1:])
        self.count, self.apply = self.channels, graph.apply
        self.raw = x if len(shape) == 2 else graph.node("Reshape", x, graph.integers(0, self.channels, -1))
        if self.channels % 3 == 0 and self.steps > 1:
            triples = graph.node("Reshape", self.raw, graph.integers(0, -1, 3, self.steps))
            self.raw = graph.node("Concat", self.raw, self.over_time("ReduceL2", triples), axis=1)
            self.count += self.channels // 3
        self.standard = ""
        """Each signal at mean 0 and deviation 1, once `_level` has run."""

    def over_time(self, reduction: str, tensor: str, keepdims: int = 0) -> str:
        return self.graph.node(reduction, tensor, self.graph.integers(2), keepdims=keepdims)

    def log(self, tensor: str, floor: float) -> str:
        return self.graph.node("Log", self.apply("Add", tensor, floor))

    def flat(self, tensor: str) -> str:
        return self.graph.node("Flatten", tensor)


def _level(s: _Signals) -> list[Columns]:
    """Mean, log mean absolute value and log deviation."""
    if s.steps == 1:
        return [Columns(s.flat(s.raw), s.count)]
    node = s.graph.node
    size = s.apply("Div", s.over_time("ReduceL1", s.raw, 1), s.steps)
    mean = s.over_time("ReduceMean", s.raw, 1)
    centred = node("Sub", s.raw, mean)
    deviation = s.apply("Div", s.over_time("ReduceL2", centred, 1), math.sqrt(s.steps))
    # Variation below float32's resolution of the signal is rounding.
    deviation = node("Add", deviation, s.apply("Add", s.apply("Mul", size, 1e-5), _TINY))
    s.standard = node("Div", centred, deviation)
    logs = [Columns(s.flat(tensor), s.count) for tensor in (s.log(size, _TINY), node("Log", deviation))]
    return [Columns(s.flat(mean), s.count, signed=True), *logs]


def _shape(s: _Signals) -> list[Columns]:
    """Log mean absolute difference, skew and trend. The last two tell a movement from its reverse."""
    if s.steps == 1:
        return []
    node, tensor = s.graph.node, s.graph.tensor
    kernel = tensor("front.difference", np.tile([-1, 1], (s.count, 1, 1)) / (s.steps - 1))
    roughness = s.log(s.over_time("ReduceL1", node("Conv", s.standard, kernel, group=s.count)), _FLOOR)
    skew = node("Tanh", s.apply("Div", s.over_time("ReduceMean", s.apply("Pow", s.standard, 3)), 2))
    halves = node("AveragePool", s.standard, kernel_shape=[s.steps // 2], strides=[s.steps // 2])
    trend = s.flat(node("Slice", halves, *(s.graph.integers(*at) for at in ((0, 0), (s.channels, 1), (1, 2)))))
    return [Columns(roughness, s.count), Columns(skew, s.count, signed=True), Columns(trend, s.channels, signed=True)]


def _correlation(s: _Signals) -> list[Columns]:
    """Of each channel with its next two, and of its slope with them, which says who leads."""
    pairs = [(i, j) for i in range(s.channels) for j in range(i + 1, min(i + 1 + _NEIGHBOURS, s.channels))]
    if s.steps < 3 or not pairs:
        return []
    node = s.graph.node
    near = s.graph.integers(*(i * s.count + j for i, j in pairs), name="front.pairs")
    across = node("Transpose", s.standard, perm=[0, 2, 1])
    together = s.apply("Div", node("MatMul", s.standard, across), s.steps)
    kernel = s.graph.tensor("front.slope", np.tile([-1, 0, 1], (s.count, 1, 1)))
    slopes = node("Conv", s.standard, kernel, group=s.count, pads=[1, 1])
    lengths = s.apply("Mul", s.apply("Add", s.over_time("ReduceL2", slopes, 1), _FLOOR), math.sqrt(s.steps))
    leading = node("Div", node("MatMul", slopes, across), lengths)
    return [
        Columns(node("Gather", s.flat(matrix), near, axis=1), len(pairs), signed=True) for matrix in (together, leading)
    ]


def _bands(s: _Signals) -> list[Columns]:
    """The log share of the variance in each octave. The top band is what the others leave, by Parseval's theorem."""
    node, tensor = s.graph.node, s.graph.tensor
    signal, steps, shares = s.standard, s.steps, []
    if steps < 8:
        return []
    power = s.apply("Div", s.over_time("ReduceSumSquare", signal, 1), steps)
    while steps > _LONGEST_TRANSFORM:  # Halving the rate sheds the top octave, and keeps the DFT's matrix small.
        signal, steps = node("AveragePool", signal, kernel_shape=[2], strides=[2]), steps // 2
        rest = s.apply("Div", s.over_time("ReduceSumSquare", signal, 1), steps)
        shares.append(node("Sub", power, rest))
        power = rest
    edges = [edge for edge in (2, 4, 8, 16) if edge <= steps / 3]
    cycles = np.arange(1, edges[-1] + 1)
    angles = 2 * np.pi * np.outer(np.arange(steps), cycles) / steps
    spectrum = node("MatMul", signal, tensor("front.dft", np.hstack([np.cos(angles), np.sin(angles)])))
    membership = np.tile(np.eye(len(edges))[np.searchsorted(edges, cycles)], (2, 1)) * 2 / steps**2
    low = node("MatMul", node("Mul", spectrum, spectrum), tensor("front.octaves", membership))
    shares += [node("Sub", power, s.over_time("ReduceSum", low, 1)), low]
    logs = s.log(node("Relu", node("Concat", *shares, axis=2)), _FLOOR)
    return [Columns(s.flat(logs), s.count * (len(shares) - 1 + len(edges)))]


PARTS = (_level, _shape, _correlation, _bands)
"""The groups of features, cheapest first."""
