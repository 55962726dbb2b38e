"""What a model does to a sample before anything learns, as an ONNX graph. Cards, training and devices all run it."""

import hashlib
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np

from tutee.arrays import Array
from tutee.model.features import audio, pictures, signals
from tutee.model.features.columns import Columns
from tutee.model.graph import Graph
from tutee.model.metadata import INPUT
from tutee.model.runtime import Runtime
from tutee.progress import Progress, silent
from tutee.samples.layout import Layout

ORDER = "front.order"
Orders: TypeAlias = tuple[tuple[int, ...], ...]
"""For each modality, the order that its channels are put in first."""


class FrontEnd:
    """A subclass adds its nodes to a graph, and says what they give."""

    layout: Layout
    output: Layout

    def add_to(self, graph: Graph) -> str:
        raise NotImplementedError

    def __call__(self, x: Array, progress: Progress = silent) -> Array:
        """Float32 samples to (n, *output.shape)."""
        name, runtime = self._running
        return runtime.run([name], x, progress)[0]

    @cached_property
    def _running(self) -> tuple[str, Runtime]:
        name = self.add_to(graph := Graph(self.layout.shape))
        return name, Runtime(graph.build({name: self.output.shape}).SerializeToString())

    def _modalities(self, graph: Graph) -> Iterator[tuple[Layout, str]]:
        """Each with its tensor. Meanwhile, stored tensors are named under it."""
        for part, (start, end) in zip(self.layout.parts, self.layout.spans, strict=False):
            graph.scope = f"{part.name}."
            flat = graph.node("Slice", INPUT, graph.integers(start), graph.integers(end), graph.integers(1))
            yield part, graph.node("Reshape", flat, graph.integers(0, *part.shape))
        graph.scope = ""
        if not self.layout.parts:
            yield self.layout, INPUT

    def __deepcopy__(self, _: object) -> "FrontEnd":
        return self


class Features(FrontEnd):
    """The fixed features that feed the prior and the `bands-` models. Get one from `front_end`."""

    def __init__(self, layout: Layout, parts: int | None, orders: Orders | None) -> None:
        self.layout, self._parts, self._orders = layout, parts, orders
        columns = self._columns(graph := Graph(layout.shape))
        self.sizes = [sum(group.size for group in groups) for groups in columns]
        """For each modality."""
        self.signed = np.concatenate([np.full(group.size, group.signed) for groups in columns for group in groups])
        """True for each feature that changes sign when a sensor is worn the other way round."""
        self.size, self.output = len(self.signed), Layout(shape=(len(self.signed),))
        self.digest = hashlib.sha256(repr((layout.shape, self.size, graph.outline())).encode()).hexdigest()[:16]
        """Names these features on a card. It leaves out the tensors, whose last bits can differ between machines."""

    def add_to(self, graph: Graph) -> str:
        return graph.node("Concat", *(group.tensor for groups in self._columns(graph) for group in groups), axis=1)

    def places_in(self, full: "Features") -> Array:
        """Where each of these features is among those of all parts: fewer parts give a prefix for each modality."""
        starts = np.cumsum([0, *full.sizes])
        return np.concatenate([start + np.arange(size) for start, size in zip(starts, self.sizes, strict=False)])

    def _columns(self, graph: Graph) -> list[list[Columns]]:
        columns = []
        for i, (part, x) in enumerate(self._modalities(graph)):
            if self._orders and (order := self._orders[i]) != tuple(sorted(order)):
                x = graph.node("Gather", x, graph.integers(*order, name=ORDER), axis=1)
            if part.kind == "audio":
                columns.append(audio.features(graph, x, part, self._parts))
            elif part.has_colours:
                columns.append(pictures.features(graph, x, part))
            else:
                columns.append(signals.features(graph, x, part.shape, self._parts))
        return columns

    def __reduce__(self) -> tuple[Callable[..., "Features"], tuple[object, ...]]:
        return front_end, (self.layout, self._parts, self._orders)


def front_end(layout: Layout, parts: int | None = None, orders: Orders | None = None) -> Features:
    """The features with the first so many groups for each modality, or with all."""
    plain = not orders or all(order == tuple(sorted(order)) for order in orders)
    return _cached(layout, parts, None if plain else orders)


_cached = lru_cache(maxsize=8)(Features)


def stored_orders(layout: Layout, tensors: dict[str, Array]) -> Orders:
    """The orders that a model's front end was built with."""
    names = [f"{part.name}.{ORDER}" for part in layout.parts] or [ORDER]
    return tuple(tuple(tensors[name].tolist()) if name in tensors else () for name in names)


class Spectrograms(FrontEnd):
    """For networks: sound becomes a log-mel spectrogram, and other modalities pass."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.output = Layout.joined(
            Layout(shape=audio.spectrogram_shape(part), name=part.name) if part.kind == "audio" else part
            for part in layout.modalities
        )

    def add_to(self, graph: Graph) -> str:
        parts = [audio.log_mel(graph, x, part) if part.kind == "audio" else x for part, x in self._modalities(graph)]
        return graph.node("Concat", *(graph.node("Flatten", x) for x in parts), axis=1) if parts[1:] else parts[0]

    def __reduce__(self) -> tuple[type["Spectrograms"], tuple[Layout]]:
        return Spectrograms, (self.layout,)
