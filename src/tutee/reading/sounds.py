"""Sound files, in mono at one rate."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from tutee.arrays import spaced
from tutee.errors import TuteeError
from tutee.reading.request import Request
from tutee.reading.takes import Take, resampled

_HIGHEST_DEFAULT_HZ = 16_000
_MEASURED = 100
_SHORT_SECONDS = 1.25


def format_of(paths: Sequence[Path], request: Request) -> tuple[float, int]:
    """The rate, and a window's length: by default one second for short clips, and two for others."""
    if request.like and request.like.kind != "audio":
        raise TuteeError(f"these are sounds, and samples of {request.like} are needed")
    try:
        infos = [soundfile.info(path) for path in spaced(paths, _MEASURED)]
    except soundfile.SoundFileError as error:
        raise _unreadable(error) from error
    rate = request.wanted_rate or min(_HIGHEST_DEFAULT_HZ, sorted(info.samplerate for info in infos)[len(infos) // 2])
    are_short = np.quantile([info.duration for info in infos], 0.9) <= _SHORT_SECONDS
    return float(rate), request.length(rate, "1s" if are_short else "2s")


def load(path: Path, rate_hz: float) -> Take:
    try:
        frames, own = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise _unreadable(error) from error
    if not len(frames):
        raise TuteeError("it holds no sound: remove it")
    mono = frames.mean(1)
    return Take([mono if own == rate_hz else resampled(mono, own, rate_hz).astype(np.float32)], rate_hz=rate_hz)


def as_clip(take: Take, length: int) -> Take:
    """One window of a sound that is too short for two: its loudest part, or all of it with silence around."""
    (sound,) = take.columns
    if (spare := length - len(sound)) >= 0:
        return Take([np.pad(sound, (spare // 2, spare - spare // 2))], rate_hz=take.rate_hz)
    energy = np.r_[0, np.cumsum(np.square(sound, dtype=float))]
    start = int(np.argmax(energy[length:] - energy[:-length]))
    return Take([sound[start : start + length]], rate_hz=take.rate_hz)


def _unreadable(error: Exception) -> TuteeError:
    return TuteeError(f"a file cannot be read as sound, so remove or replace it: {error}")
