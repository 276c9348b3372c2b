"""Square views of an image, round its shapes or of the whole."""

import io
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from landfit.images import load_image
from landfit.records import Pixels, Shape

MARGIN = 0.1
"""On each side of an object, as a share of its longer side."""
LEAST_SIDE = 32
BEYOND_THE_EDGE = (24, 28, 36)


class Window(NamedTuple):
    """A square of an image, measured from the outer corner of its first pixel. It may overhang."""

    x: int
    y: int
    side: int

    def places(self, shape: Shape, side: int) -> Shape:
        """Where points lie in a picture of the window that has this side."""
        return np.asarray((shape + 0.5 - (self.x, self.y)) * side / self.side - 0.5)


def whole_image(size: tuple[int, int]) -> Window:
    return Window((size[0] - max(size)) // 2, (size[1] - max(size)) // 2, max(size))


def close_up(shape: Shape, size: tuple[int, int], margin: float = MARGIN) -> Window:
    """Points far outside the image don't widen it."""
    near = np.clip(shape + 0.5, np.multiply(size, -0.25), np.multiply(size, 1.25))
    low, high = np.nanmin(near, axis=0), np.nanmax(near, axis=0)
    extent = float(max(high - low)) or min(size) / 4
    side = max(LEAST_SIDE, math.ceil(extent * (1 + 2 * margin)))
    x, y = np.round((low + high - side) / 2).astype(int).tolist()
    return Window(x, y, side)


def reduction(side: int, wanted: int) -> int:
    """How many times the decoder may shrink an image, which is far quicker than doing so afterwards."""
    return max(each for each in (1, 2, 4, 8) if each == 1 or side / each >= wanted * 0.6)


def cut_out(image: Path, window: Window, side: int) -> Pixels:
    """The window's RGB pixels, in a square of this side."""
    reduce = reduction(window.side, side)
    pixels = Image.fromarray(load_image(image, colour=True, reduce=reduce))
    extent = [edge / reduce for edge in (window.x, window.y, window.x + window.side, window.y + window.side)]
    return np.array(
        pixels.transform(
            (side, side), Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR, fillcolor=BEYOND_THE_EDGE
        )
    )


def jpeg(pixels: Pixels, quality: int = 90) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=quality)
    return stream.getvalue()
