"""A video file or a camera as pictures with times, through PyAV."""

import math
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tutee.arrays import Array
from tutee.errors import TuteeError, require_extra
from tutee.samples.layout import Layout

_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mjpeg")
_DEVICE = re.compile(r"camera:(.+)|/dev/video\d+")
_NETWORK = re.compile(r"(rtsps?|https?|tcp|udp|srt)://")
_DRIVERS = {"linux": ("v4l2", "/dev/video{}"), "darwin": ("avfoundation", "{}"), "win32": ("dshow", "video={}")}
_PATIENCE_SECONDS = 10
_SETBACK_SECONDS = 1


def is_camera(source: str) -> bool:
    return bool(_DEVICE.fullmatch(source) or _NETWORK.match(source))


def is_video(source: str) -> bool:
    return is_camera(source) or Path(source).suffix.lower() in _SUFFIXES


def frames(source: str, like: Layout | None, step: float = 0) -> Iterator[tuple[float, Array]]:
    """Pictures at least `step` seconds apart, upright. A file's times start at 0, and a camera's are the clock's."""
    require_extra("video", "av")
    import av

    name = re.sub(r"//.*@", "//", source)
    if like is None or not like.has_colours:
        raise TuteeError(f"{name} gives pictures, and {like or 'a signal'} is needed")
    channels, height, width = like.shape
    anchor, due, last, live = math.inf, -math.inf, -math.inf, is_camera(source)
    try:
        address, driver, options = _address(source)
        with av.open(address, format=driver, options=options, timeout=_PATIENCE_SECONDS) as container:
            if not container.streams.video:
                raise TuteeError(f"{name} holds no video")
            for frame in container.decode(video=0):
                if frame.time is None:
                    raise TuteeError(f"the frames of {name} have no times: save it as MP4 or MKV")
                if frame.time < last - _SETBACK_SECONDS:
                    if not live:
                        raise TuteeError(f"the times of {name} go back, as if in several recordings: give one")
                    anchor, due = math.inf, -math.inf
                last = frame.time
                if live:  # A frame that waited in a buffer keeps the time at which it was taken.
                    anchor = min(anchor, time.time() - frame.time)
                elif anchor == math.inf:
                    anchor = -frame.time
                if frame.time >= due - 1e-6:
                    due, turns = frame.time + step, round(frame.rotation / 90)
                    size = (height, width) if turns % 2 else (width, height)
                    picture = frame.reformat(*size, "gray" if channels == 1 else "rgb24").to_ndarray()
                    upright = np.atleast_3d(np.rot90(picture, turns)).transpose(2, 0, 1)
                    yield round(anchor + frame.time, 6), upright.astype(np.float32, order="C")
    except av.FFmpegError as error:
        raise TuteeError(f"cannot read {name} as video: {error.strerror}") from error


def _address(source: str) -> tuple[str, str | None, dict[str, str]]:
    if device := _DEVICE.fullmatch(source):
        driver, pattern = _DRIVERS.get(sys.platform, _DRIVERS["linux"])
        return pattern.format(device[1]) if device[1] else source, driver, {}
    if _NETWORK.match(source):
        return source, None, {}
    # A playlist in disguise must not make us open other files or hosts.
    return f"file:{source}", None, {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,mjpeg,jpeg_pipe"}
