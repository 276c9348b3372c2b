"""Images: `loading` any as upright 8-bit pixels, a `dicom` too, and `copies` that others see as we do."""

from landfit.images.copies import Storage, display_copy, open_file, png_copy, portable_copy, storage_of
from landfit.images.dicom import is_dicom
from landfit.images.loading import (
    COMMON_SUFFIXES,
    MAX_BYTES,
    further_pages,
    image_size,
    is_image,
    load_image,
    pixel_spacing,
)

__all__ = [
    "COMMON_SUFFIXES",
    "MAX_BYTES",
    "Storage",
    "display_copy",
    "further_pages",
    "image_size",
    "is_dicom",
    "is_image",
    "load_image",
    "open_file",
    "pixel_spacing",
    "png_copy",
    "portable_copy",
    "storage_of",
]
