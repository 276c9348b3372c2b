"""The one image loader: every image becomes upright 8-bit pixels, as the annotator sees them."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from landfit.errors import ImageError
from landfit.images import dicom
from landfit.video.paths import Frame, frame_of

MAX_BYTES = 512 * 2**20
MAX_PIXELS = 200_000_000
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is below what phones take.

Source: TypeAlias = str | os.PathLike[str] | bytes

COMMON_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff"),
    *(".bmp", ".webp", ".gif", ".pgm", ".ppm", ".pbm", ".pnm"),
)
SUFFIXES = (*COMMON_SUFFIXES, ".heic", ".heif", ".hif", ".avif", *dicom.SUFFIXES)
_COMMON = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_FAILURES = (OSError, ValueError, SyntaxError, EOFError, TypeError, OverflowError, RuntimeError, struct.error)
JPEGS = ("JPEG", "MPO")
_PAGED = (".tif", ".tiff", ".gif", ".webp", ".heic", ".heif", ".avif")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def is_image(path: str | os.PathLike[str]) -> bool:
    """Whether the name is that of an image, and not of a hidden file."""
    name = os.path.basename(path)  # noqa: PTH119 (pathlib would be most of a listing's time)
    return not name.startswith(".") and name.lower().endswith(SUFFIXES)


def load_image(source: Source, *, colour: bool = False, reduce: int = 1) -> NDArray[np.uint8]:
    """Upright pixels: (H, W) grey, or (H, W, 3) RGB with `colour`.

    With `reduce` 2, 4 or 8, pixel i covers the full-size pixels i * reduce to (i + 1) * reduce - 1.
    """
    with opened(source) as image:
        return np.array(decode(image, "RGB" if colour else "L", reduce))


def image_size(source: Source) -> tuple[int, int]:
    """The upright width and height, from the header alone."""
    with opened(source) as image:
        return (image.height, image.width) if pending_orientation(image) >= 5 else image.size


def further_pages(path: Path) -> int:
    """How many pages or frames follow the first, which is the one that we load."""
    if path.name.lower().endswith(_PAGED) or dicom.is_dicom(path):
        with suppress(ImageError), opened(path) as image:
            return int(getattr(image, "n_frames", 1)) - 1
    return 0


def pixel_spacing(path: Path) -> tuple[float, float] | None:
    """A pixel's width and height in millimetres, if the image is a DICOM that states them."""
    if dicom.is_dicom(path):
        with suppress(ImageError), opened(path) as image:
            return image.spacing if isinstance(image, dicom.DicomImage) else None
    return None


class _VideoFrame(Image.Image):
    """Like the image of a file, it is decoded only when its pixels are needed."""

    def __init__(self, frame: Frame) -> None:
        from landfit.video.reading import open_video  # FFmpeg takes a while to load.

        super().__init__()
        self._video, self._number = open_video(frame.video), frame.number
        self._mode, self._size = "RGB", self._video.size

    def load(self) -> Any:
        if self._im is None:
            self.im = Image.fromarray(self._video.read(self._number)).im
        return super().load()


@contextmanager
def opened(source: Source) -> Iterator[Image.Image]:
    """The image with only its header read. Any failure inside the block becomes an `ImageError`."""
    if not isinstance(source, bytes) and (frame := frame_of(source)):
        yield _VideoFrame(frame)
        return
    name = "The image" if isinstance(source, bytes) else f"The image {source}"
    too_large = f"{name} has more than {MAX_PIXELS:,} pixels."
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as stream:
            if stream.seek(0, os.SEEK_END) > MAX_BYTES:
                raise ImageError(f"{name} is larger than {MAX_BYTES >> 20} MB.")
            with _open(stream) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise ImageError(too_large)
                yield image
    except FileNotFoundError:
        raise ImageError(f"{name} does not exist.") from None
    except UnidentifiedImageError:
        kinds = "JPEG, PNG, TIFF, BMP, WebP, GIF, PPM, HEIC, AVIF or DICOM"
        raise ImageError(f"{name} is damaged, or not a {kinds}.") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ImageError(too_large) from None
    except _FAILURES as error:
        raise ImageError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def _open(stream: BinaryIO) -> Image.Image:
    if dicom.has_mark(stream):
        return dicom.DicomImage(stream)
    stream.seek(4)
    if stream.read(4) != b"ftyp":
        return Image.open(stream, formats=_COMMON)
    from pillow_heif import register_heif_opener  # Only now, as it takes a while to load.

    register_heif_opener()
    return Image.open(stream, formats=("AVIF", "HEIF"))


def exif_orientation(image: Image.Image) -> int:
    """The EXIF orientation in the header. Damaged EXIF counts as none, as it does in a browser."""
    try:
        if image.format == "TIFF":
            exif = image.getexif()
        elif data := image.info.get("exif"):
            exif = Image.Exif()
            exif.load(data)
        else:
            return 1
        orientation = exif.get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return 1
    return int(orientation) if orientation in _TURNS else 1


def pending_orientation(image: Image.Image) -> int:
    """The orientation that is ours to apply: Pillow turns a TIFF by itself."""
    return 1 if image.format == "TIFF" else exif_orientation(image)


def turned(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def decode(image: Image.Image, mode: str, reduce: int = 1) -> Image.Image:
    orientation = pending_orientation(image)
    if image.format in JPEGS:
        # The decoder skips colour and detail that we don't need. Its blocks start at the stored
        # top-left corner, so a turned image must divide evenly.
        even = orientation == 1 or not (image.width % reduce or image.height % reduce)
        scale = reduce if even and min(image.size) >= reduce else 1
        if image.draft(mode, (image.width // scale, image.height // scale)):
            reduce //= scale
    image.load()
    image = turned(_eight_bit(image, mode), orientation)
    return image.reduce(reduce) if reduce > 1 else image


def is_deep(image: Image.Image) -> bool:
    """Whether it has more than 8 bits a channel."""
    return image.mode.startswith(("I", "F"))


def _eight_bit(image: Image.Image, mode: str) -> Image.Image:
    if is_deep(image):
        image = Image.fromarray(_rescaled(np.asarray(image)))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def _rescaled(deep: NDArray[np.generic]) -> NDArray[np.uint8]:
    """Counts scale by the bits in use, since 12-bit data comes in 16-bit files; others by their range."""
    values = np.nan_to_num(deep.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if low >= 0 and deep.dtype.kind != "f":
        low, high = 0, 2 ** max(8, int(high).bit_length()) - 1
    values -= low
    values *= 255 / ((high - low) or 1)
    return np.rint(values, out=values).astype(np.uint8)
