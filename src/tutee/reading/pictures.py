"""Picture files, brought to one size and kind."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tutee.arrays import Array, allocate
from tutee.errors import TuteeError
from tutee.progress import Progress, track
from tutee.reading.request import Request

_LARGEST_DEFAULT, _LARGEST_SIDE = 224, 4096
_MEASURED = 100
_FAULTS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def read(paths: Sequence[Path], request: Request, progress: Progress) -> Array:
    """(n, channels, height, width), from 0 to 255."""
    channels, height, width = _shape(paths, request)
    x = allocate((len(paths), channels, height, width))

    def load(row: int) -> None:
        try:
            with Image.open(paths[row]) as image:
                image.draft(None, (2 * max(height, width),) * 2)  # A large JPEG decodes faster at a part of its size.
                upright = _opaque(ImageOps.exif_transpose(image)).convert("L" if channels == 1 else "RGB")
            x[row] = np.atleast_3d(np.asarray(upright.resize((width, height), Image.Resampling.BILINEAR))).transpose(
                2, 0, 1
            )
        except _FAULTS as error:
            raise _unreadable(paths[row], error) from error

    with ThreadPoolExecutor() as threads:
        loaded = threads.map(load, range(len(paths)))
        for _ in track(paths, "Reading pictures", progress):
            next(loaded)
    return x


def _shape(paths: Sequence[Path], request: Request) -> tuple[int, ...]:
    if request.like and request.size is None:
        if not request.like.has_colours:
            raise TuteeError(f"these are pictures, and samples of {request.like} are needed")
        return request.like.shape
    sides = []
    for path in paths[:: -(-len(paths) // _MEASURED)] if request.size is None else ():
        try:
            with Image.open(path) as image:
                sides.append(min(image.size))
        except _FAULTS as error:
            raise _unreadable(path, error) from error
    side = min(int(np.median(sides)), _LARGEST_DEFAULT) if request.size is None else request.size
    if not isinstance(side, int) or not 1 <= side <= _LARGEST_SIDE:
        raise TuteeError(f"the size must be from 1 to {_LARGEST_SIDE} pixels, not {side!r}")
    return 3, side, side


def _opaque(image: Image.Image) -> Image.Image:
    """In 8 bits, and on white where it is transparent."""
    if image.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them.
        return Image.fromarray((np.asarray(image) // 257).clip(0, 255).astype(np.uint8))
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _unreadable(path: Path, error: Exception) -> TuteeError:
    return TuteeError(f"{path} cannot be read as a picture, so remove or replace it: {error}")
