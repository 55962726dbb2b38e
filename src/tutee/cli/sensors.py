"""What a student or a teacher reads from a file."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import tutee
from tutee.errors import TuteeError, located
from tutee.reading.folders import kind_of
from tutee.reading.read import read_sensor, sensor_request
from tutee.samples.layout import Layout
from tutee.samples.samples import RawSamples, Samples

_SWITCH_RANGE = 0.52


@dataclass(frozen=True)
class Sensor:
    """`owner` is the student or teacher that watches it, and `reading` the options of `tutee.read`."""

    name: str
    source: str
    owner: tutee.Model | tutee.Teacher
    reading: Mapping[str, Any]

    @property
    def model(self) -> tutee.Model | None:
        return self.owner.model if isinstance(self.owner, tutee.Teacher) else self.owner

    @property
    def layout(self) -> Layout | None:
        return self.model.layout if self.model else None

    def samples(self, path: Path | None = None) -> Samples:
        """A model's samples are matched to it. A teacher's probabilities, and any plain signal, pass as they are."""
        path, model = path or Path(self.source), self.model
        if model is None and kind_of(path) == "tables" and path.is_file():
            from tutee.reading.outputs import read_outputs

            if outputs := read_outputs(path, sensor_request(path, self.name, None, self.reading), self.owner.classes):
                return outputs
        samples = read_sensor(path, self.name, self.layout, self.reading)
        if model is None or (model is not self.owner and samples.layout.shape == (len(self.owner.classes),)):
            return samples
        with located(path):
            samples = samples.conformed(model.layout, self.name)
        finite = np.isfinite(samples.windows).all((1, 2))
        if finite.any() and (complaint := model.complaint(samples.values[finite])):
            logging.getLogger("tutee").warning("%s: %s", path, complaint)
        return samples


def watched(teacher: Sensor, beside: Mapping[str, Samples]) -> Samples:
    """What a teacher sees. `beside` holds the samples of the students that read the same file."""
    name, path = teacher.name, Path(teacher.source)
    if beside and not teacher.model and _is_log(layout := next(iter(beside.values())).layout, path):
        return _signal_by_window(name, path, layout, teacher.reading)
    samples = teacher.samples()
    for student, theirs in beside.items():
        if np.array_equal(samples.values, theirs.values, equal_nan=True):
            if teacher.model is None:
                raise TuteeError(f"{path} has nothing named {name}, so it would watch the samples of {student}")
            logging.getLogger("tutee").warning("%s watches the very samples of %s in %s", name, student, path)
    return samples


def _is_log(layout: Layout, path: Path) -> bool:
    return layout.kind == "signal" and layout.steps > 1 and path.suffix.lower() not in (".npz", ".npy")


def _signal_by_window(name: str, path: Path, student: Layout, reading: Mapping[str, Any]) -> Samples:
    """A column of the student's own log, as its mean over each of the student's windows."""
    windows = read_sensor(path, name, student.replace(shape=(1, student.steps), channels=(name,)), reading)
    # Resampling can overshoot the edge of a switch a little.
    means = windows.values.mean(2)
    return RawSamples(means.clip(0, 1) if np.abs(means - 0.5).max() < _SWITCH_RANGE else means)
