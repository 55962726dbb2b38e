"""A classifier that takes raw units and answers with class names."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.files import PathLike, write_atomically
from tutee.model import file
from tutee.model.metadata import FEATURES, LOGITS, Metadata
from tutee.model.runtime import Runtime
from tutee.samples.checks import as_values
from tutee.samples.layout import Layout
from tutee.samples.samples import Samples
from tutee.stats.familiarity import UNKNOWN
from tutee.stats.probabilities import softmax

Batch: TypeAlias = ArrayLike | Mapping[str, ArrayLike] | Samples
_FEWEST_TO_CHECK = 32


class Model:
    """One ONNX file, held in memory. It never changes; `with_metadata` gives another."""

    def __init__(self, content: bytes, origin: str = "the model") -> None:
        self.metadata = file.parse(content, origin)
        self.content = content
        self._checked = False

    @classmethod
    def from_graph(cls, proto: onnx.ModelProto, metadata: Metadata) -> Self:
        return cls(file.serialise(proto, metadata))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(file.read(path), str(path))

    def save(self, path: PathLike) -> None:
        write_atomically(Path(path), self.content)

    def with_metadata(self, **changes: Any) -> Self:
        return self.from_graph(self.graph(), self.metadata.replace(**changes))

    def with_weights(self, weights: Mapping[str, Array]) -> Self:
        """The same graph with other values in the named tensors."""
        proto = self.graph()
        for tensor in proto.graph.initializer:
            if tensor.name in weights:
                values = np.asarray(weights[tensor.name], np.float32).reshape(tuple(tensor.dims))
                tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
        return self.from_graph(proto, self.metadata)

    @property
    def classes(self) -> list[str]:
        """The class names, in the order of `predict_proba`'s columns."""
        return list(self.metadata.classes)

    @property
    def architecture(self) -> str:
        return self.metadata.architecture

    @property
    def layout(self) -> Layout:
        return self.metadata.layout

    @property
    def calibrated(self) -> bool:
        return self.metadata.calibration is not None

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the file."""
        return hashlib.sha256(self.content).hexdigest()

    def predict(self, x: Batch, *, unknown: bool = False) -> list[str]:
        """The most likely class of each sample in `x`, (n, channels, ...).

        With `unknown`, a sample that is far from every class gets the answer "unknown".
        """
        return self.classify(x, unknown=unknown)[0]

    def predict_proba(self, x: Batch) -> Array:
        """Probabilities, (n, classes), calibrated if the model is."""
        return self._probabilities(self._answer([LOGITS], x)[0])

    def classify(self, x: Batch, *, unknown: bool = False) -> tuple[list[str], Array]:
        """`predict` and `predict_proba` in one pass."""
        familiarity = self.metadata.familiarity if unknown else None
        logits, *features = self._answer([LOGITS, FEATURES] if familiarity else [LOGITS], x)
        best, names = logits.argmax(1), (*self.metadata.classes, UNKNOWN)
        if familiarity:
            best[familiarity.strangeness(features[0]) > 1] = len(names) - 1
        return [names[i] for i in best.tolist()], self._probabilities(logits)

    def strangeness(self, x: Batch) -> Array:
        """How far each sample is from every class. Above 1 it counts as unknown."""
        if self.metadata.familiarity is None:
            raise TuteeError("the model saw too few samples to tell what is strange: make it from more")
        return self.metadata.familiarity.strangeness(self.features(x))

    def _probabilities(self, logits: Array) -> Array:
        calibration = self.metadata.calibration
        return softmax(logits.astype(float) / (calibration.temperature if calibration else 1))

    def features(self, x: Batch) -> Array:
        """What the last linear layer sees, (n, features)."""
        return self.run([FEATURES], x)[0]

    def run(self, outputs: Sequence[str], x: Batch) -> list[Array]:
        """The graph's named outputs."""
        return self._runtime.run(outputs, self._values(x))

    def one(self, modalities: Mapping[str, ArrayLike]) -> Array:
        """One sample, given by modality, as the graph takes it."""
        result: Array = self._values({name: [values] for name, values in modalities.items()})[0]  # type: ignore[misc]
        return result

    def complaint(self, x: Batch) -> str | None:
        """Why the samples seem to be in other units than the model's, or None."""
        parts = zip(self.metadata.extents, self.layout.split(self._values(x)), self.layout.modalities, strict=False)
        return next(filter(None, (extent.complaint(values, layout) for extent, values, layout in parts)), None)

    def _answer(self, outputs: Sequence[str], x: Batch) -> list[Array]:
        values = self._values(x)
        # The first call and every large one: checking each single sample would cost as much as classifying it.
        if (not self._checked or len(values) >= _FEWEST_TO_CHECK) and (complaint := self.complaint(values)):
            logging.getLogger("tutee").warning(complaint)
        self._checked = True
        return self._runtime.run(outputs, values)

    def _values(self, x: Batch) -> Array:
        if isinstance(x, Samples | Mapping):
            return (x if isinstance(x, Samples) else Samples(x)).conformed(self.layout, "the model").values
        values = as_values(x)
        if values.shape[1:] != self.layout.shape:
            if values.shape == self.layout.shape:
                raise TuteeError("x is a single sample, and the model takes a batch: pass x[None]")
            Samples(values).conformed(self.layout, "the model")
        return values

    def graph(self) -> onnx.ModelProto:
        """A copy of the ONNX graph, free to edit."""
        return onnx.load_model_from_string(self.content)

    def weights(self) -> dict[str, Array]:
        """Every stored tensor, by its `state_dict` name."""
        return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in self.graph().graph.initializer}

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime(self.content)

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        # A session cannot be copied or sent to another process; the file can.
        return type(self), (self.content,)

    def __repr__(self) -> str:
        return f"Model({self.architecture}, {self.layout}, {len(self.classes)} classes)"
