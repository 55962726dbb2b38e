"""An `.npy` file, which holds samples or a log."""

from pathlib import Path

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError, located
from tutee.files import explained
from tutee.reading.picking import with_channels
from tutee.reading.request import Request
from tutee.samples.samples import Samples


def load(path: Path) -> Array:
    try:
        array: Array = np.lib.format.open_memmap(path, mode="c")
    except ValueError as error:
        raise TuteeError("it is not a whole .npy file of numbers; pickled objects are never loaded") from error
    return array


def read(path: Path, request: Request) -> Samples | None:
    """None for a log that is still to be cut."""
    with explained(f"read {path}"), located(path):
        array = load(path)
        if array.ndim <= 2 and (request.window or request.rate_hz or (request.like and len(request.like.shape) > 1)):
            return None
        return with_channels(request.samples_type(array, rate_hz=request.rate_hz), request.channels)
