"""Sound: a log-mel spectrogram, and features of it that do not depend on loudness, pace or silence around it."""

import numpy as np

from tutee.arrays import Array
from tutee.model.features.columns import Columns
from tutee.model.graph import Graph
from tutee.samples.layout import Layout

MELS = 32
_FRAME_SECONDS, _HOP_SECONDS = 0.025, 0.01
_LOWEST_HZ, _HIGHEST_HZ = 60, 8000
_RANGE = 1e-5
"""The weakest power that counts, as a share of the clip's strongest."""
_CEPSTRA = 13
_STAGES = 6
_LOUDNESS_POWER = 0.25


def spectrogram_shape(layout: Layout) -> tuple[int, int]:
    frame, hop = _framing(layout)
    return MELS, (layout.steps - frame) // hop + 1


def log_mel(graph: Graph, x: str, layout: Layout) -> str:
    """(n, 1, steps) to (n, mels, frames), relative to the clip's peak. The DFT is a convolution."""
    assert layout.rate_hz
    node, (frame, hop), highest = graph.node, _framing(layout), min(_HIGHEST_HZ, layout.rate_hz / 2)
    bins = np.arange(1, int(highest * frame / layout.rate_hz) + 1)
    angles = 2 * np.pi * np.outer(bins, np.arange(frame)) / frame
    waves = np.vstack([np.cos(angles), np.sin(angles)]) * np.hanning(frame) / frame
    spectrum = node("Conv", x, graph.tensor("front.dft", waves[:, None]), strides=[hop])
    filters = np.tile(_mel_filters(bins * layout.rate_hz / frame, highest), 2)
    power = node("MatMul", graph.tensor("front.mel", filters), node("Mul", spectrum, spectrum))
    peak = graph.apply("Add", node("ReduceMax", power, graph.integers(1, 2)), 1e-20)
    return node("Log", graph.apply("Add", node("Div", power, peak), _RANGE))


def features(graph: Graph, x: str, layout: Layout, parts: int | None) -> list[Columns]:
    """The cepstrum's mean and spread, then its mean in each stage of the sound, then how it moves in each."""
    node, frames = graph.node, spectrogram_shape(layout)[1]
    logs = log_mel(graph, x, layout)
    cosines = np.cos(np.pi * np.outer(np.arange(_CEPSTRA), np.arange(MELS) + 0.5) / MELS) / MELS
    cepstra = node("MatMul", graph.tensor("front.cosines", cosines), logs)
    # Time passes as fast as the sound is loud, so silence takes none.
    loudness = node("Exp", graph.apply("Mul", node("ReduceMax", logs, graph.integers(1)), _LOUDNESS_POWER))
    loudness = graph.apply("Add", node("Relu", graph.apply("Sub", loudness, 2 * _RANGE**_LOUDNESS_POWER)), 1e-6)
    shares = node("Div", loudness, node("ReduceSum", loudness, graph.integers(2)))
    passed = node("Sub", node("CumSum", shares, graph.scalar(2)), graph.apply("Mul", shares, 0.5))
    centres = graph.tensor("front.stages", (np.arange(_STAGES)[:, None] + 0.5) / _STAGES)
    away = graph.apply("Mul", node("Sub", passed, centres), 1.5 * _STAGES)
    weights = node("Mul", node("Exp", node("Neg", node("Mul", away, away))), shares)
    weights = node("Div", weights, graph.apply("Add", node("ReduceSum", weights, graph.integers(2)), 1e-20))

    def averaged(values: str, by: str) -> str:
        return node("MatMul", values, node("Transpose", by, perm=[0, 2, 1]))

    mean = averaged(cepstra, shares)
    centred = node("Sub", cepstra, mean)
    spread = node("Log", graph.apply("Add", averaged(node("Mul", centred, centred), shares), 1e-4))
    slope = graph.tensor("front.slope", np.tile([-2, -1, 0, 1, 2], (_CEPSTRA, 1, 1)) / 10)
    slopes = node("Conv", centred, slope, group=_CEPSTRA, pads=[2, 2])
    groups = [(mean, 1), (spread, 1), (averaged(centred, weights), _STAGES), (averaged(slopes, weights), _STAGES)]
    kept = groups[: 1 + parts if parts == 1 else parts] if frames >= _STAGES else groups[:2]
    return [Columns(node("Flatten", tensor), count * _CEPSTRA) for tensor, count in kept]


def _framing(layout: Layout) -> tuple[int, int]:
    assert layout.rate_hz
    return min(round(_FRAME_SECONDS * layout.rate_hz), layout.steps), round(_HOP_SECONDS * layout.rate_hz)


def _mel_filters(hertz: Array, highest: float) -> Array:
    """Triangles that are evenly spaced on the mel scale, (mels, frequencies)."""
    low, high, mels = (np.log1p(np.divide(value, 700)) for value in (_LOWEST_HZ, highest, hertz))
    centres, width = np.linspace(low, high, MELS + 2, retstep=True)
    result: Array = np.maximum(1 - np.abs(mels - centres[1:-1, None]) / width, 0)
    return result
