"""What one sample looks like, and whether other samples look the same."""

import math
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any, Literal, Self

from pydantic import PositiveFloat, PositiveInt

from tutee.errors import TuteeError, listing
from tutee.records import Record

RATE_TOLERANCE = 0.02  # Sensors' clocks differ from their nominal rate by about this much.
UNNAMED = "x"
_LOWEST_AUDIO_RATE, _FEWEST_AUDIO_STEPS = 4000, 800

Kind = Literal["signal", "audio", "picture", "video", "several"]


class Layout(Record):
    shape: tuple[PositiveInt, ...]
    """(channels, ...), without the row axis."""
    rate_hz: PositiveFloat | None = None
    channels: tuple[str, ...] | None = None
    name: str = UNNAMED
    parts: tuple["Layout", ...] = ()
    """Several modalities, in the order of their names. A sample is then their values, flattened and joined."""

    @classmethod
    def joined(cls, modalities: Iterable["Layout"]) -> "Layout":
        parts = tuple(sorted(modalities, key=lambda part: part.name))
        return parts[0] if len(parts) == 1 else cls(shape=(sum(math.prod(p.shape) for p in parts),), parts=parts)

    def __str__(self) -> str:
        if self.parts:
            return " and ".join(f"{part.name} {part}" for part in self.parts)
        return "×".join(map(str, self.shape)) + (f" at {self.rate_hz:g} Hz" if self.rate_hz else "")

    @property
    def modalities(self) -> tuple["Layout", ...]:
        return self.parts or (self,)

    @property
    def kind(self) -> Kind:
        if self.parts:
            return "several"
        if len(self.shape) >= 3:
            return "picture" if len(self.shape) == 3 else "video"
        is_fast = (self.rate_hz or 0) >= _LOWEST_AUDIO_RATE and self.steps >= _FEWEST_AUDIO_STEPS
        return "audio" if is_fast and self.shape[0] == 1 else "signal"

    @property
    def has_colours(self) -> bool:
        """Whether it is a grey or an RGB picture."""
        return self.kind == "picture" and self.shape[0] in (1, 3)

    @property
    def steps(self) -> int:
        """Values in each channel."""
        return math.prod(self.shape[1:])

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each modality lies in a flattened sample."""
        return list(pairwise([0, *accumulate(math.prod(part.shape) for part in self.modalities)]))

    def split(self, x: Any) -> list[Any]:
        """A batch, as an array or a tensor, for each modality."""
        spans = zip(self.parts, self.spans, strict=False)
        return [x[:, start:end].reshape(-1, *part.shape) for part, (start, end) in spans] or [x]

    def channel_name(self, index: int) -> str:
        return self.channels[index] if self.channels else str(index)

    def counterpart(self, part: "Layout", among: "Layout") -> "Layout | None":
        """Our modality for one of `among`'s: that of its name, or if a side has no names, the one that fits."""
        if UNNAMED not in (part.name, self.modalities[0].name):
            return next((ours for ours in self.modalities if ours.name == part.name), None)
        if not self.parts and not among.parts:
            return self
        pairs = [(a, b) for a in self.modalities for b in among.modalities if a.shape == b.shape]
        return pairs[0][0] if len(pairs) == 1 and pairs[0][1].name == part.name else None

    def completed_by(self, other: "Layout") -> Self:
        """This layout, with the rates and channel names that it leaves unstated taken from `other`."""
        completed = []
        for part in self.modalities:
            theirs = other.counterpart(part, self) or part
            completed.append(
                part.replace(rate_hz=part.rate_hz or theirs.rate_hz, channels=part.channels or theirs.channels)
            )
        return self.replace(parts=tuple(completed)) if self.parts else completed[0]  # type: ignore[return-value]

    def channel_order(self, given: "Layout", owner: str) -> list[int]:
        """For one modality, which channel of `given` feeds each of ours. Refuses what reordering cannot make fit."""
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
            swapped = sorted(given.shape) == sorted(self.shape)
            raise TuteeError(
                f"{owner} takes samples of shape {self.shape}, and the samples have {given.shape}: "
                + ("put the channel axis first" if swapped else "use the same channels and window length")
            )
        if self.rate_hz and given.rate_hz and not math.isclose(self.rate_hz, given.rate_hz, rel_tol=RATE_TOLERANCE):
            raise TuteeError(
                f"{owner} is for {self.rate_hz:g} Hz, and the samples are at {given.rate_hz:g} Hz: resample them first"
            )
        return order
