"""Files that we don't read, known by how they start or by their suffix, so that an error can name them."""

import re
from pathlib import Path

from landfit.images import is_image
from landfit.video.paths import SUFFIXES as VIDEO_SUFFIXES

_BY_SUFFIX = {
    ".jxl": "a JPEG XL image",
    **dict.fromkeys((".jp2", ".j2k"), "a JPEG 2000 image"),
    **dict.fromkeys((".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf", ".rw2"), "a camera's raw image"),
    **dict.fromkeys(VIDEO_SUFFIXES, "a video"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods", ".numbers"), "a workbook (save it as CSV)"),
    **dict.fromkeys((".npy", ".npz"), "a NumPy file"),
    **dict.fromkeys((".pkl", ".pickle"), "a Python pickle"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R data file"),
    ".mat": "a MATLAB file",
    ".nts": "an NTS file",
    ".landmodel": "a model",
}
_BINARY = {
    rb"PK\x03\x04|\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|.{257}ustar": "an archive (unpack it first)",
    rb"\xd0\xcf\x11\xe0": "an Office document",
    rb"\x89HDF": "an HDF5 file",
    rb"%PDF-": "a PDF document",
    rb"PAR1\x15": "a Parquet table (save it as CSV)",
    rb"SQLite format 3": "an SQLite database",
    rb".{128}DICM": "a DICOM image",
    rb"\xff\xd8\xff|\x89PNG": "an image",
}
_TEXT = {
    rb'\{(?=.*"people"\s*:).*_keypoints(_2d)?"\s*:': "an OpenPose file",
    rb'\{.*"(_via_\w+|shape_attributes)"\s*:': "a VGG Image Annotator file",
    rb'\[\s*\{(?!.*"(data|original_width)"\s*:)(?=.*"image_id"\s*:).*"keypoints"\s*:': "a COCO result list",
    rb'[^\n]*annotation_id.*""keypointlabels""': "Label Studio's CSV export (export JSON)",
    rb"(<\?[^>]*>\s*)?<annotation[\s>]": "a Pascal VOC or LabelMe XML file",
    rb"(?i:<!doctype html|<html)": "a web page",
    rb"version https://git-lfs": "a Git LFS pointer (fetch the file itself)",
}


def start_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(2**16)


def as_ascii(start: bytes) -> bytes:
    """A text's start, such that its ASCII can be searched for, whether it is UTF-8 or UTF-16."""
    return start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def foreign_kind(file: Path, start: bytes = b"") -> str | None:
    """What the file is, such as `an OpenPose file`, if it is known not to be annotations that we read."""
    if is_image(file):
        return "an image"
    if kind := _BY_SUFFIX.get(file.suffix.lower()):
        return kind
    for patterns, text in ((_BINARY, start), (_TEXT, as_ascii(start))) if start else ():
        if kind := next((kind for each, kind in patterns.items() if re.match(each, text, re.DOTALL)), None):
            return kind
    return None
