"""DICOM images, through pydicom. Only the tags that describe pixels are read, so no patient field is."""

import logging
import math
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SUFFIXES = (".dcm", ".dicom")
_PREAMBLE, _MARK = 128, b"DICM"
_TAGS = [
    *range(0x0028_0002, 0x0028_0104),  # The pixels' layout and spacing
    *range(0x0028_1050, 0x0028_1224),  # Window, rescale and palette
    *(0x0028_3000, 0x0028_3010),  # The tables that stand in for rescale and window
    *(0x0018_1164, 0x5200_9229),  # ImagerPixelSpacing, SharedFunctionalGroupsSequence
]
_PIXEL_TAGS = [0x7FE0_0001, 0x7FE0_0002, 0x7FE0_0008, 0x7FE0_0009, 0x7FE0_0010]
_JPEG_FRAMES = {*range(0xC0, 0xD0), 0xDE, 0xF7} - {0xC4, 0xC8, 0xCC}  # The markers that state a size.
_FAR = 2**30  # Beyond any window.


def has_mark(stream: BinaryIO) -> bool:
    stream.seek(_PREAMBLE)
    return stream.read(len(_MARK)) == _MARK


def is_dicom(source: str | os.PathLike[str] | bytes) -> bool:
    """By its suffix or, since scanners call their files `IM0001` or `1.2.840.7`, by its mark."""
    if isinstance(source, bytes):
        return source.startswith(_MARK, _PREAMBLE)
    suffix = os.path.splitext(source)[1].lower()  # noqa: PTH122 (for speed)
    if suffix[1:].isalpha():
        return suffix in SUFFIXES
    if os.path.basename(source) != "DICOMDIR" and os.path.isfile(source):  # noqa: PTH113, PTH119
        with suppress(OSError), open(source, "rb") as stream:  # noqa: PTH123
            return has_mark(stream)
    return False


class DicomImage(Image.Image):
    """The first frame in 8 bits, as a viewer first shows it. It is decoded when its pixels are needed."""

    format = "DICOM"

    def __init__(self, stream: BinaryIO) -> None:
        from pydicom.filereader import read_dataset  # pydicom takes a while to load.
        from pydicom.uid import DeflatedExplicitVRLittleEndian

        super().__init__()
        self._stream = stream
        with _quietly("its DICOM header is damaged"):
            stream.seek(_PREAMBLE + len(_MARK))
            meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
            deflated = meta.TransferSyntaxUID == DeflatedExplicitVRLittleEndian
        if deflated:  # It would be unpacked whole, to any size, before its header could be checked.
            raise ValueError("it is a deflated DICOM file; save it in another transfer syntax")
        with _quietly("it is a DICOM file that is damaged or holds no image"):
            self._header = header = self._read(_TAGS, stop_before_pixels=True)
            self._size = int(header.Columns), int(header.Rows)
            self._mode = "L" if header.PhotometricInterpretation.startswith("MONOCHROME") else "RGB"
            self.n_frames = int(header.get("NumberOfFrames") or 1)

    def load(self) -> Any:
        if self._im is None:
            with _quietly("its DICOM pixels are damaged, or compressed in a way that is not supported"):
                image = Image.fromarray(_shown(self._read(_TAGS + _PIXEL_TAGS)))
                if (image.size, image.mode) != (self.size, self.mode):
                    raise ValueError
            self.im = image.im
        return super().load()

    @property
    def spacing(self) -> tuple[float, float] | None:
        """A pixel's width and height in millimetres: in the patient if that is known, or on the detector."""
        header = self._header
        with suppress(ValueError), _quietly("it has no spacing"):
            groups = header.get("SharedFunctionalGroupsSequence") or [{}]
            measures = groups[0].get("PixelMeasuresSequence") or [header]
            height, width = map(float, measures[0].get("PixelSpacing") or header.ImagerPixelSpacing)
            if 0 < width < math.inf and 0 < height < math.inf:
                return width, height
        return None

    def _read(self, tags: list[int], *, stop_before_pixels: bool = False) -> Any:
        from pydicom import dcmread

        self._stream.seek(0)
        return dcmread(self._stream, stop_before_pixels=stop_before_pixels, specific_tags=tags)


@contextmanager
def _quietly(cause: str) -> Iterator[None]:
    """Only `cause` gets out: a damaged value that pydicom quotes may run on into the patient's fields."""
    warnings.filterwarnings("ignore", module="pydicom")  # For good, as other threads may be reading too.
    log = logging.getLogger("pydicom")
    log.disabled, log.propagate = True, False
    try:
        yield
    except Exception:  # pydicom raises errors of many kinds.
        raise ValueError(cause) from None


def _shown(data: Any) -> NDArray[np.uint8]:
    from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

    _check_jpeg_size(data)
    pixels, kind = pixel_array(data, index=0), data.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, data)[..., :3]
        black, white = 0, 255 if pixels.max() <= 255 else 2**16 - 1
    elif kind.startswith("MONOCHROME"):
        pixels, black, white = _windowed(apply_modality_lut(pixels, data), data)
    else:
        black, white = 0, 2**data.BitsStored - 1
    levels = np.rint((pixels.astype(np.float32) - black) * (255 / ((white - black) or 1))).clip(0, 255)
    return np.asarray(255 - levels if kind == "MONOCHROME1" else levels, np.uint8)


def _check_jpeg_size(data: Any) -> None:
    """The decoder goes by the JPEG's own size, which our limits have not seen."""
    from pydicom.encaps import get_frame
    from pydicom.uid import JPEGLSTransferSyntaxes, JPEGTransferSyntaxes

    if data.file_meta.TransferSyntaxUID in (*JPEGTransferSyntaxes, *JPEGLSTransferSyntaxes):
        jpeg, at = get_frame(data.PixelData, 0, number_of_frames=int(data.get("NumberOfFrames") or 1)), 2
        while jpeg[at + 1] not in _JPEG_FRAMES:
            at += 1 if jpeg[at + 1] == 0xFF else 2 + int.from_bytes(jpeg[at + 2 : at + 4])
        if struct.unpack_from(">HHB", jpeg, at + 5) != (data.Rows, data.Columns, data.SamplesPerPixel):
            raise ValueError


def _windowed(values: NDArray[Any], data: Any) -> tuple[NDArray[Any], Any, Any]:
    """The values through the file's first window or table, with those that are black and white."""
    from pydicom.pixels import apply_voi_lut

    with suppress(ValueError):  # A window of no width
        if data.get("VOILUTSequence") or data.get("WindowWidth"):
            values = np.rint(values).astype(np.int64) if data.get("VOILUTSequence") else values
            with np.errstate(over="ignore"):
                black, white = sorted(apply_voi_lut(np.array([-_FAR, _FAR]), data).tolist())
                return apply_voi_lut(values, data), black, white
    if values.dtype == np.uint8:
        return values, 0, 2 ** min(8, data.BitsStored) - 1
    return values, float(values.min()), float(values.max())
