"""Writing samples to an `.npz` file."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from tutee.arrays import Array
from tutee.files import write_atomically
from tutee.samples.layout import UNNAMED
from tutee.samples.samples import Samples
from tutee.stats.classes import positions


def write(path: Path, samples: Samples, test: Array | None = None) -> None:
    """Store samples as `tutee.read` takes them."""
    arrays: dict[str, Any] = {
        **{"x" if (name := part.layout.name) == UNNAMED else f"x_{name}": part.values for part in samples.modalities},
        "y": positions(samples.labels, samples.classes),
        "classes": np.array(samples.classes, str),
        "domain": samples.domain,
        "recording": samples.recording,
        "rate_hz": samples.rate_hz,
        "channels": samples.channels,
        "test": test,
    }
    buffer = io.BytesIO()
    np.savez(buffer, **{name: value for name, value in arrays.items() if value is not None})
    write_atomically(path, buffer.getvalue())
