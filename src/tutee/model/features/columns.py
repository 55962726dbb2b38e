"""What each kind of front end gives."""

from typing import NamedTuple


class Columns(NamedTuple):
    tensor: str
    size: int
    signed: bool = False
    """Whether they change sign when a sensor is worn the other way round."""
