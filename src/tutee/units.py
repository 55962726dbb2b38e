"""Sizes, durations and shares as people write them."""

import math
import re

from pydantic import ByteSize, TypeAdapter

from tutee.errors import TuteeError

EPOCH = 1e9
"""Later times, in seconds, are those of a real clock."""
_SECONDS = {"min": 60.0, "sec": 1.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6}


def parse_bytes(size: str | float) -> int:
    """
    >>> parse_bytes("64kB"), parse_bytes("1 MiB"), parse_bytes(512)
    (64000, 1048576, 512)
    """
    try:
        # ByteSize alone would read "1,5MB" as far as the comma.
        whole = re.fullmatch(r"\s*[\d.]+\s*\w*\s*", str(size))
        if whole and (count := TypeAdapter(ByteSize).validate_python(size)) > 0:
            return int(count)
    except (ValueError, OverflowError):
        pass
    raise TuteeError(f"{size!r} is not a size: write a positive one such as 64kB, 1.5MB or 256KiB")


def parse_seconds(duration: str | float) -> float:
    """Text needs a unit, and a number counts seconds.

    >>> parse_seconds("2ms"), parse_seconds(0.5)
    (0.002, 0.5)
    """
    if not (seconds := _seconds_in(duration) if isinstance(duration, str) else float(duration)) > 0:
        raise TuteeError(f"{duration!r} is not a duration: write a positive one with its unit, such as 2ms or 500us")
    return seconds


def parse_offset(offset: str) -> float:
    """
    >>> parse_offset("-1,5 s"), parse_offset("2min")
    (-1.5, 120.0)
    """
    if math.isnan(seconds := _seconds_in(offset)):
        raise TuteeError(f"{offset!r} is not a time: write one with its unit, such as 2.5s or -300ms")
    return seconds


def _seconds_in(text: str) -> float:
    """Three digits after a comma could be thousands."""
    match = re.fullmatch(r"\s*([-+]?(?:\d*\.?\d+|\d+,\d\d?))\s*(\w+)\s*", text.casefold())
    return float(match[1].replace(",", ".")) * _SECONDS.get(match[2], math.nan) if match else math.nan


def parse_share(share: str) -> float:
    """
    >>> parse_share("0.95"), parse_share("95 %")
    (0.95, 0.95)
    """
    if match := re.fullmatch(r"\s*(\d*\.?\d+)\s*(%?)\s*", share):
        value = float(match[1]) / (100 if match[2] else 1)
        if 0 < value < 1:
            return value
    raise TuteeError(f"{share!r} is not a share: write one between 0 and 1, such as 0.95 or 95%")


def format_bytes(count: int) -> str:
    """
    >>> format_bytes(64_200)
    '64.2kB'
    """
    return ByteSize(count).human_readable(decimal=True).replace("KB", "kB")


def format_seconds(seconds: float) -> str:
    """
    >>> format_seconds(0.00002), format_seconds(0.0123), format_seconds(61)
    ('20us', '12.3ms', '61.0s')
    """
    if seconds >= 1:
        return f"{seconds:.1f}s"
    unit = "ms" if seconds >= 0.9995e-3 else "us"
    return f"{seconds / _SECONDS[unit]:.3g}{unit}"
