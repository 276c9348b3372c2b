"""A part of a task's image, no finer than the screen needs. The page sees the pixels that the models see."""

import io
from pathlib import Path

from PIL import Image

from landfit.images import load_image

LARGEST_SIDE = 2560
"""Of a picture, in its own pixels."""
_DECODER_REDUCES = 8


def picture(image: Path, x: int, y: int, width: int, height: int, reduce: int) -> bytes:
    """A rectangle of the image after it has been reduced by a power of two, as a JPEG."""
    first = min(reduce, _DECODER_REDUCES)
    pixels = Image.fromarray(load_image(image, colour=True, reduce=first)).reduce(reduce // first)
    left, top = min(x, pixels.width - 1), min(y, pixels.height - 1)
    part = pixels.crop((left, top, min(left + width, pixels.width), min(top + height, pixels.height)))
    stream = io.BytesIO()
    part.save(stream, "JPEG", quality=93, subsampling=0)
    return stream.getvalue()
