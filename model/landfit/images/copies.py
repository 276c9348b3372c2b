"""Copies of an image for those who would see it otherwise than we do: browsers, and other tools' readers."""

import io
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from landfit.images.loading import (
    JPEGS,
    Source,
    decode,
    exif_orientation,
    is_deep,
    opened,
    pending_orientation,
    turned,
)
from landfit.video.paths import frame_of

_RARE = ("AVIF", "HEIF", "DICOM")


def display_copy(source: Source) -> bytes | None:
    """A PNG of an image that a browser would not show as we see it; None for any other."""
    with opened(source) as image:
        shown = image.format in JPEGS or (
            image.format in ("PNG", "BMP", "GIF", "WEBP")
            and exif_orientation(image) == 1
            and not getattr(image, "is_animated", False)
        )
        if shown and image.mode in ("1", "L", "P", "RGB") and not image.has_transparency_data:
            return None
    return png_copy(source)


def png_copy(source: Source) -> bytes:
    """The upright 8-bit pixels as a PNG."""
    with opened(source) as image:
        grey = image.mode.startswith(("1", "I", "F")) or image.mode in ("L", "LA")
        return _encode(decode(image, "L" if grey else "RGB"), "PNG", compress_level=1)


def portable_copy(source: Source) -> bytes | None:
    """The image in its own format, upright and of 8 bits, as any reader then sees it; None if it is so."""
    with opened(source) as image:
        if exif_orientation(image) == 1 and not is_deep(image):
            return None
        kind = "JPEG" if image.format in JPEGS else str(image.format)
        options = {"quality": 98, "subsampling": 0} if kind == "JPEG" else {"lossless": True}
        if is_deep(image):
            return _encode(decode(image, "L"), kind)
        upright = turned(image, pending_orientation(image))
        return _encode(upright, kind, icc_profile=image.info.get("icc_profile"), **options)


class Storage(NamedTuple):
    """How an image's file differs from the pixels that we load."""

    orientation: int
    """EXIF's, from 1 to 8. Unless it is 1, a reader that ignores EXIF sees other pixels than we do."""
    deep: bool
    """Whether it has more than 8 bits, which other readers cut off or show too dark."""
    rare: bool
    """Whether it is a HEIC, AVIF or DICOM, which few readers open. A DICOM also names its patient."""


def storage_of(source: Source) -> Storage:
    with opened(source) as image:
        return Storage(exif_orientation(image), is_deep(image), image.format in _RARE)


def open_file(image: Path) -> io.BufferedIOBase:
    """An image's bytes. Those of a video's frame are its PNG."""
    return io.BytesIO(png_copy(image)) if frame_of(image) else image.open("rb")


def _encode(image: Image.Image, kind: str, **options: object) -> bytes:
    """The pixels alone, with no metadata that could turn them again."""
    bare = image.copy()
    bare.info = {key: value for key, value in bare.info.items() if key == "transparency"}
    stream = io.BytesIO()
    bare.save(stream, kind, **options)
    return stream.getvalue()
