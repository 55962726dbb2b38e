"""The demo's data: ten people doing seven shoulder exercises with a smartwatch on (Burns et al. 2018, BSD licence)."""

import hashlib
import io
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.files import explained
from tutee.samples.samples import Samples

_FILE = "seglearn/data/watch_dataset.npy"
_SHA256 = "eb122f23cdf06ef6bd6c6c5312958ec5cf9d038e2e6d457b8081662c75a42537"
_RATE_HZ = 50
_WINDOW = 100
_TRAIN_SHARE = 0.6
_EXERCISES = {
    "PEN": "pendulum",
    "ABD": "abduction",
    "FEL": "forward-elevation",
    "IR": "internal-rotation",
    "ER": "external-rotation",
    "TRAP": "trapezius-extension",
    "ROW": "upright-row",
}


def load() -> tuple[Samples, Array]:
    """Two-second windows, and a test mark on the last 40% of each recording, which starts after a gap of one window."""
    raw = _unpickle(_locate())
    rows = []
    for recording, (signal, exercise, person) in enumerate(zip(raw["X"], raw["y"], raw["subject"], strict=True)):
        count = len(signal) // _WINDOW
        windows = signal[: count * _WINDOW].reshape(count, _WINDOW, -1).transpose(0, 2, 1)
        gap = int(_TRAIN_SHARE * count)
        label = _EXERCISES[raw["y_labels"][exercise]]
        rows += [(windows[i], label, recording, f"person-{person:02}", i > gap) for i in range(count) if i != gap]
    x, labels, recordings, people, test = zip(*rows, strict=True)
    samples = Samples(x, labels, rate_hz=_RATE_HZ, recording=recordings, domain=people, channels=raw["X_labels"])
    return samples, np.array(test)


def _locate() -> Path:
    """Found through the package's metadata, so that none of its code runs."""
    try:
        return Path(str(metadata.distribution("seglearn").locate_file(_FILE)))
    except metadata.PackageNotFoundError as error:
        raise TuteeError(
            "the demo's data comes with the demo extra: run pip install seglearn==1.2.5, "
            'or pip install ".[demo]" in a checkout'
        ) from error


def _unpickle(path: Path) -> Any:
    with explained(f"read {path}"):
        content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != _SHA256:
        raise TuteeError(f"{path} is not the known file, so it was not loaded: reinstall seglearn==1.2.5")
    return np.load(io.BytesIO(content), allow_pickle=True).item()
