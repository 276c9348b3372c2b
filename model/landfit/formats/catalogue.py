"""The formats, what each cannot hold, and how a path shows which one it is."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from landfit.errors import LandfitError
from landfit.formats import losses
from landfit.formats.codecs import coco, csv, cvat, dlib, label_studio, pts, tem, tps, yolo
from landfit.formats.common.label_files import INDEX
from landfit.formats.common.paths import visible_files
from landfit.formats.common.splits import split_of
from landfit.formats.common.text import fault
from landfit.images import SUFFIXES, is_image
from landfit.records import Dataset, Sample, Scheme


@dataclass(frozen=True)
class Format:
    """How to read and write one format. `render` writes each sample's `name` as its image's path."""

    name: str
    read: Callable[[Path, Scheme | None], Dataset]
    suffix: str = ""
    """Of the one file that `render` makes; empty for a format that is a folder."""
    render: Callable[[Dataset], str] | None = None
    render_folder: Callable[[Dataset], Iterator[tuple[str, str]]] | None = None
    loses: tuple[losses.Loss, ...] = ()
    image_folder: Callable[[Sample], str] = lambda sample: "images"
    needs_images: bool = False
    image_suffixes: tuple[str, ...] = SUFFIXES
    """What its readers open. Any other image is brought as a PNG."""
    readers_apply_exif: bool = False


def _pts(name: str, origin: int) -> Format:
    return Format(
        name,
        partial(pts.read, origin=origin),
        render_folder=partial(pts.render, origin=origin),
        loses=losses.OF_BARE_POINTS,
        image_folder=lambda sample: "",
    )


_ALL = (
    Format("csv", csv.read, ".csv", csv.render, readers_apply_exif=True),
    Format("coco", coco.read, ".json", coco.render, loses=(losses.unlabelled,)),
    Format(
        "yolo",
        yolo.read,
        render_folder=yolo.render,
        loses=(
            losses.unlabelled,
            losses.off_image(yolo.off_image),
            losses.shared_fields,
            losses.no_validation,
        ),
        image_folder=yolo.image_folder,
        needs_images=True,
        image_suffixes=(".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"),
    ),
    _pts("pts", origin=1),
    _pts("pts0", origin=0),
    Format(
        "dlib",
        dlib.read,
        ".xml",
        dlib.render,
        loses=(losses.fractions, losses.occlusion, losses.unlabelled, losses.escaped_names),
    ),
    Format(
        "cvat", cvat.read, ".xml", cvat.render, loses=(losses.unlabelled, losses.boxes, losses.empty_fields)
    ),
    Format(
        "tps", tps.read, ".tps", tps.render, loses=(*losses.OF_BARE_POINTS, losses.off_image(tps.off_image))
    ),
    Format(
        "label-studio",
        label_studio.read,
        ".json",
        label_studio.render,
        loses=(losses.unlabelled,),
        readers_apply_exif=True,
    ),
    Format("tem", tem.read),
)
_BY_NAME = {each.name: each for each in _ALL}
FORMATS = tuple(each.name for each in _ALL if each.render or each.render_folder)
"""The names of the formats that can be written."""

_BY_SUFFIX = {
    **{".csv": "csv", ".json": "coco", ".xml": "dlib", ".tps": "tps"},
    **{".yaml": "yolo", ".yml": "yolo", ".pts": "pts", ".tem": "tem"},
}


def format_to_write(path: Path, name: str | None) -> Format:
    """The format of that name, or else the one that the path's suffix suggests."""
    name = name or _BY_SUFFIX.get(path.suffix.lower())
    if name is None:
        raise LandfitError(
            f"The name {path} does not show its format; choose (--to) from {', '.join(FORMATS)}."
        )
    if name.lower() not in FORMATS:
        raise LandfitError(f"The format {name} cannot be written; choose one of {', '.join(FORMATS)}.")
    return _BY_NAME[name.lower()]


def recognise(path: Path, name: str | None = None) -> list[tuple[Format, Path]]:
    """The files of the dataset at `path`, one or one for each split, with their format."""
    if name is not None and name not in _BY_NAME:
        raise LandfitError(f"There is no format {name}; choose one of {', '.join(_BY_NAME)}.")
    if path.is_dir() and name in ("pts", "pts0", "tem"):
        return [(_BY_NAME[name], path)]
    files = _files_in(path) if path.is_dir() else [path]
    if not files:
        suffixes = (file.suffix.lower() for file in visible_files(path))
        if not (suffix := next((each for each in suffixes if each in (".pts", ".tem")), None)):
            raise fault(path, None, "the folder holds no annotations in a known format")
        return [(_BY_NAME[_BY_SUFFIX[suffix]], path)]
    return [(_BY_NAME[name or _format_of(file)], file) for file in files]


def split_in_name(file: Path) -> str | None:
    return split_of(re.split(r"[-_.]", file.stem)[-1])


def _files_in(folder: Path) -> list[Path]:
    """The folder's own annotation files, which a folder of .pts or .tem files does not have."""
    entries = sorted([*folder.iterdir(), *folder.glob("annotations/*")])
    if any(each.suffix.lower() in (".pts", ".tem") for each in entries):
        return []
    files = [
        each
        for each in entries
        if each.suffix.lower() in _BY_SUFFIX and each.name[0] != "." and each.name != INDEX and each.is_file()
    ]
    files = [each for each in files if each.name == "data.yaml" or each.stem == "labels"] or files
    splits = [split_in_name(each) for each in files]
    if len(files) > 1 and not (all(splits) and len(set(splits)) == len(splits)):
        raise fault(folder, None, f"name one of its files: {', '.join(each.name for each in files[:8])}")
    return files


def _format_of(file: Path) -> str:
    """By its suffix and, where two formats share one, by how it starts."""
    with file.open("rb") as stream:
        start = stream.read(2**16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if not file.stat().st_size:
        raise fault(file, None, "the file is empty")
    name = _BY_SUFFIX.get(file.suffix.lower())
    if name == "coco" or (not name and start[:1] in (b"[", b"{")):
        return "label-studio" if start.startswith(b"[") else "coco"
    if name == "dlib" or (not name and start.startswith(b"<")):
        if not (root := re.search(rb"<(dataset|annotations)[\s>]", start)):
            raise fault(file, None, "this XML is neither dlib's nor CVAT's")
        return "dlib" if root[1] == b"dataset" else "cvat"
    if is_image(file) or start.startswith(b"PK\3\4"):
        raise fault(file, None, "this is an image, an archive or a workbook, and not a file of annotations")
    return name or ("tps" if start.upper().startswith(b"LM=") else "csv")
