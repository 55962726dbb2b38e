"""What one sample looks like, and whether other samples look the same."""

import math
from typing import Self

from pydantic import PositiveFloat, PositiveInt

from tutee.errors import TuteeError, listing
from tutee.records import Record

RATE_TOLERANCE = 0.02  # Sensors' clocks differ from their nominal rate by about this much.


class Layout(Record):
    shape: tuple[PositiveInt, ...]
    """(channels, ...), without the row axis."""
    rate_hz: PositiveFloat | None = None
    channels: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return "×".join(map(str, self.shape)) + (f" at {self.rate_hz:g} Hz" if self.rate_hz else "")

    @property
    def steps(self) -> int:
        """Values in each channel."""
        return math.prod(self.shape[1:])

    def channel_name(self, index: int) -> str:
        return self.channels[index] if self.channels else str(index)

    def completed_by(self, other: "Layout") -> Self:
        """This layout, with what it leaves unstated taken from `other`."""
        return self.replace(rate_hz=self.rate_hz or other.rate_hz, channels=self.channels or other.channels)

    def channel_order(self, given: "Layout", owner: str) -> list[int]:
        """Which channel of `given` feeds each of ours. Refuses data that reordering cannot make fit."""
        order = list(range(given.shape[0]))
        if self.channels and given.channels:
            index = {name.casefold(): i for i, name in enumerate(given.channels)}
            if index.keys() != {name.casefold() for name in self.channels}:
                raise TuteeError(
                    f"{owner} has the channels {listing(self.channels)}, and the samples have "
                    f"{listing(given.channels)}: use data from the same sensors, under the same names"
                )
            order = [index[name.casefold()] for name in self.channels]
        if (len(order), *given.shape[1:]) != self.shape:
            swapped = given.shape[::-1] == self.shape
            raise TuteeError(
                f"{owner} takes samples of shape {self.shape}, and the samples have {given.shape}: "
                + ("put the channel axis first" if swapped else "use the same channels and window length")
            )
        if self.rate_hz and given.rate_hz and not math.isclose(self.rate_hz, given.rate_hz, rel_tol=RATE_TOLERANCE):
            raise TuteeError(
                f"{owner} is for {self.rate_hz:g} Hz, and the samples are at {given.rate_hz:g} Hz: resample them first"
            )
        return order
