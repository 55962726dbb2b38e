"""Where samples were cut from, so that answers and suggestions can point back into the user's files."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from tutee.arrays import Array


@dataclass(frozen=True)
class Clock:
    """How a file spells its times. Inside tutee they are seconds."""

    style: Literal["number", "date", "time of day"] = "number"
    unit: float = 1
    """The seconds in one of its numbers."""
    is_stated: bool = True
    """False for a file without times, whose clock starts at 0."""

    def spell(self, seconds: float) -> float | str:
        if self.style == "number":
            number = round(seconds / self.unit, max(0, 6 + round(math.log10(self.unit))))
            return int(number) if number.is_integer() else number
        text = str(np.datetime64(round(seconds * 1000), "ms")).replace("T", " ")
        return text if self.style == "date" else text.split()[1]


@dataclass(frozen=True)
class Places:
    files: tuple[str, ...]
    clocks: tuple[Clock, ...]
    file: Array
    """For each row, a position in `files` and `clocks`."""
    times: Array | None = None
    """(rows, 2): when each starts and ends. None where a sample is a whole file."""

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, file=self.file[rows], times=None if self.times is None else self.times[rows])

    def describe(self, row: int) -> dict[str, str | float]:
        """The `file`, and the `start` and `end` as that file spells times."""
        file = self.file[row]
        times = () if self.times is None else map(self.clocks[file].spell, self.times[row].tolist())
        return {"file": self.files[file], **dict(zip(("start", "end"), times, strict=False))}
