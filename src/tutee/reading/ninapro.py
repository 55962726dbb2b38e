"""NinaPro's MATLAB files as takes."""

import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError
from tutee.reading.request import Request
from tutee.reading.takes import Take


def load(path: Path, request: Request) -> Take:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    signal = request.modalities[0] if request.modalities else "emg"
    try:
        found = loadmat(path, variable_names=[signal, "restimulus", "stimulus", "subject", "exercise", "frequency"])
    except (ValueError, TypeError, IndexError, NotImplementedError, MatReadError, zlib.error) as error:
        raise TuteeError("it is not a whole MATLAB file of version 7 or earlier: save it with -v7") from error
    if signal not in found:
        raise TuteeError(f"it has no variable {signal}, as NinaPro's files do")
    take = replace(Take.of_array(found[signal], request), domain=_numbered("subject", path, found))
    if "frequency" in found:
        take = replace(take, rate_hz=found["frequency"].item())
    if (movements := found.get("restimulus", found.get("stimulus"))) is None:
        return take
    numbers, codes = np.unique(movements.ravel().astype(int), return_inverse=True)
    # Movements are numbered from 1 in each exercise.
    prefix = f"{exercise}-" if (exercise := _numbered("exercise", path, found)) else ""
    classes = tuple(f"{prefix}{number}" if number else "rest" for number in numbers)
    steps = min(len(codes), take.steps)
    return replace(take.rows(slice(steps)), labels=codes[:steps], classes=classes)


def _numbered(variable: str, path: Path, found: dict[str, Array]) -> str | None:
    """Such as s4 or e2. A name like S4_E2_A1 goes first, since a file may lack the variable or have it wrong."""
    letter = variable[0]
    if named := re.search(rf"_{letter}(\d+)_", f"_{path.stem.lower()}_"):
        return f"{letter}{int(named[1])}"
    stored = found.get(variable, np.empty(0))
    return f"{letter}{int(stored.item())}" if stored.size == 1 and stored.dtype.kind in "iuf" else None
