"""Where a stream comes from: recorded samples side by side, or JSON Lines."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from pydantic_core import from_json

from tutee.errors import TuteeError, listing
from tutee.samples.samples import Samples
from tutee.units import format_bytes

LONGEST_LINE = 64_000_000
LABEL, ID = "label", "id"


@dataclass(frozen=True, slots=True)
class Moment:
    """What the sensors saw at one time. Names are in lower case."""

    id: object
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """A sample for each student, and a sample or an output for each teacher."""
    labels: Mapping[str, Any] = field(default_factory=dict)
    """True labels, by student."""
    fault: str | None = None
    """Why it could not be read."""


def recorded(sensors: Mapping[str, Samples], labelled: Sequence[str]) -> Iterator[Moment]:
    """Row by row, with the true labels of the sensors in `labelled`."""
    if len({len(samples) for samples in sensors.values()}) > 1:
        lengths = listing(f"{len(samples)} for {name}" for name, samples in sensors.items())
        raise TuteeError(f"the streams differ in length, so their rows cannot be paired: {lengths}")
    _require_simultaneous(sensors)
    return (
        Moment(row, dict(zip(sensors, values, strict=True)), {name: sensors[name].labels[row] for name in labelled})
        for row, values in enumerate(zip(*(samples.values for samples in sensors.values()), strict=True))
    )


def _require_simultaneous(sensors: Mapping[str, Samples]) -> None:
    """A gap in one log would pair all of its later windows with the wrong ones."""
    timed = [(name, s.places) for name, s in sensors.items() if s.places and s.places.times is not None and s.rate_hz]
    for (a, mine), (b, theirs) in itertools.pairwise(timed):
        assert mine.times is not None
        assert theirs.times is not None
        offsets = mine.times[:, 0] - theirs.times[:, 0]
        if not all(clock.is_stated and clock.style == mine.clocks[0].style for clock in mine.clocks + theirs.clocks):
            offsets = offsets - offsets[0]
        if (apart := np.abs(offsets) > (mine.times[:, 1] - mine.times[:, 0]) / 2).any():
            raise TuteeError(
                f"the windows of {a} and {b} are out of step at row {apart.argmax()}, by {abs(offsets[apart][0]):g} s: "
                "trim the logs to the same times, or pair them by order with --time-column none"
            )


def json_lines(file: IO[bytes], owners: Sequence[str]) -> Iterator[Moment]:
    """An object a line, keyed by sensor. `label` is the true class for the one owner, or an object keyed by owner."""
    lines = iter(lambda: file.readline(LONGEST_LINE + 1), b"")
    for row, line in enumerate(filter(bytes.strip, lines)):
        if len(line) > LONGEST_LINE:
            raise TuteeError(f"row {row} is longer than {format_bytes(LONGEST_LINE)}: write one object a line")
        try:
            yield _moment(row, from_json(line.decode("utf-8-sig")), owners)
        except ValueError as error:
            yield Moment(row, fault=f"not JSON in UTF-8 ({str(error).replace('line 1 ', '')})")


def _moment(row: int, content: object, owners: Sequence[str]) -> Moment:
    if not isinstance(content, dict):
        return Moment(row, fault="not a JSON object")
    inputs = _folded(content)
    name, label = inputs.get(ID, row), inputs.get(LABEL)
    if label is None or label == "":
        return Moment(name, inputs)
    labels = _folded(label) if isinstance(label, dict) else {owners[0]: label} if len(owners) == 1 else {"": label}
    if not labels.keys() <= set(owners):
        return Moment(name, fault=f"{LABEL} must be an object whose keys are among {listing(owners)}")
    return Moment(name, inputs, labels)


def _folded(content: dict[str, Any]) -> dict[str, Any]:
    return {name.strip().casefold(): value for name, value in content.items()}
