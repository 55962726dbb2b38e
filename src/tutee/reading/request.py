"""How a user wants their files read."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from tutee.errors import TuteeError
from tutee.files import PathLike
from tutee.samples.layout import Layout
from tutee.samples.samples import RawSamples, Samples
from tutee.units import parse_seconds

_LONGEST_WINDOW = 10**7

Rows = Literal["all", "train", "test"]


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `read`, which describes them."""

    window: int | str | None = None
    step: int | str | None = None
    rate_hz: float | None = None
    channels: tuple[str, ...] | None = None
    modalities: tuple[str, ...] | None = None
    size: int | None = None
    labels: PathLike | None = None
    label_column: str | None = None
    domain_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    folders: tuple[str, ...] | None = None
    domain: str | None = None
    rows: Rows = "all"
    like: Layout | None = None
    sensor: str | None = None
    """For a stream: whose samples these are. Bad rows are then kept, to be skipped in their place."""

    @property
    def wanted_rate(self) -> float | None:
        return (self.like and self.like.rate_hz) or self.rate_hz

    @property
    def samples_type(self) -> type[Samples]:
        return RawSamples if self.sensor else Samples

    @property
    def is_one_reading(self) -> bool:
        """Whether the window that was asked for is a single row."""
        return self.window in (1, "1")

    def length(self, rate_hz: float | None, default: str) -> int:
        """A window's samples at the wanted rate."""
        if self.window is not None:
            return count(self.window, rate_hz, "window")
        if self.like is None and rate_hz is None:
            raise TuteeError("say how to cut it: give --window in samples (1 for single readings), or --rate in Hz")
        return self.like.steps if self.like else count(default, rate_hz, "window")


def count(amount: int | str, rate_hz: float | None, what: str) -> int:
    """
    >>> count(100, None, "window"), count("100", 50, "window"), count("250ms", 200, "window")
    (100, 100, 50)
    """
    if isinstance(amount, Integral) or str(amount).strip().removeprefix("-").isdecimal():
        samples = int(amount)
    elif not isinstance(amount, str):
        raise TuteeError(f'the {what} must be a whole number of samples or a time such as "2s", not {amount!r}')
    elif rate_hz is None:
        raise TuteeError(f"a {what} of {amount} needs the rate, and there is no time column: give --rate in Hz")
    else:
        samples = round(parse_seconds(amount) * rate_hz)
    if not 1 <= samples <= _LONGEST_WINDOW:
        raise TuteeError(f"the {what} must be from 1 to {_LONGEST_WINDOW:,} samples, and {amount} is {samples}")
    return samples
