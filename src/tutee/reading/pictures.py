"""Picture files, brought to one size and kind."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tutee.arrays import Array, allocate, spaced
from tutee.errors import TuteeError
from tutee.progress import Progress, track
from tutee.reading.request import Request

_LARGEST_DEFAULT, _LARGEST_SIDE = 224, 4096
_MEASURED = 100


def read(paths: Sequence[Path], request: Request, progress: Progress) -> Array:
    """(n, channels, height, width), from 0 to 255."""
    channels, height, width = _shape(paths, request)
    x = allocate((len(paths), channels, height, width))

    def load(row: int) -> None:
        with _opened(paths[row]) as image:
            image.draft(None, (2 * max(height, width),) * 2)  # A large JPEG decodes faster at a part of its size.
            upright = _opaque(ImageOps.exif_transpose(image)).convert("L" if channels == 1 else "RGB")
        resized = upright.resize((width, height), Image.Resampling.BILINEAR)
        x[row] = np.atleast_3d(np.asarray(resized)).transpose(2, 0, 1)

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
    for path in spaced(paths, _MEASURED) if request.size is None else ():
        with _opened(path) as image:
            sides.append(min(image.size))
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


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """Pillow decodes on first use, so a fault can show anywhere in the block."""
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise TuteeError(f"{path} cannot be read as a picture, so remove or replace it: {error}") from error
