"""The formats, with what each needs and what it cannot hold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from landfit.errors import LandfitError
from landfit.formats import losses
from landfit.formats.codecs import coco, csv, cvat, dlib, label_studio, pts, stereomorph, tem, tps, yolo
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.images import SUFFIXES
from landfit.records import Dataset, Sample


@dataclass(frozen=True)
class Format:
    """How to read and write one format. `render` writes each sample's `name` as its image's path."""

    name: str
    read: Callable[[AnnotationFile], Dataset]
    suffix: str = ""
    """Of the one file that `render` makes; empty for a format that is a folder."""
    render: Callable[[Dataset], str] | None = None
    render_folder: Callable[[Dataset], Iterator[tuple[str, str]]] | None = None
    loses: tuple[losses.Loss, ...] = ()
    image_folders: Callable[[Sequence[Sample]], list[str]] = lambda samples: ["images"] * len(samples)
    needs_images: bool = False
    """Whether its labels can be read back only with their images."""
    needs_sizes: bool = False
    """Whether it can be written only for images that can be read."""
    brings_images: bool = False
    """Whether its images are part of it."""
    image_suffixes: tuple[str, ...] = SUFFIXES
    """What its readers open. Any other image is brought as a PNG."""
    unsafe_characters: str = ""
    """What its readers can't take in a path. Such an image is brought under another name."""
    readers_apply_exif: bool = False
    holds_frames: bool = False
    """Whether it can name a video and a frame's number. For any other, frames are brought as PNGs."""
    holds_curves: bool = False
    """Whether it says which points trace curves. Then geomorph's table of sliders is written beside it."""


def _pts(name: str, origin: int) -> Format:
    return Format(
        name,
        partial(pts.read, origin=origin),
        render_folder=partial(pts.render, origin=origin),
        loses=(*losses.OF_BARE_POINTS, losses.object_ids),
        image_folders=lambda samples: [""] * len(samples),
    )


_ALL = (
    Format(
        "csv", csv.read, ".csv", csv.render, readers_apply_exif=True, holds_frames=True, holds_curves=True
    ),
    Format("coco", coco.read, ".json", coco.render, loses=(losses.unlabelled,)),
    Format(
        "yolo",
        yolo.read,
        render_folder=yolo.render,
        loses=(
            losses.unlabelled,
            losses.off_image(yolo.off_image),
            losses.shared_fields,
            losses.object_ids,
            losses.validation,
        ),
        image_folders=yolo.image_folders,
        needs_images=True,
        needs_sizes=True,
        brings_images=True,
        image_suffixes=(".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"),
    ),
    _pts("pts", origin=1),
    _pts("pts0", origin=0),
    Format(
        "dlib",
        dlib.read,
        ".xml",
        dlib.render,
        loses=(losses.fractions, losses.occlusion, losses.unlabelled, losses.object_ids),
        unsafe_characters='&<>"\t\r\n',
    ),
    Format(
        "cvat",
        cvat.read,
        ".xml",
        cvat.render,
        loses=(losses.unlabelled, losses.boxes, losses.empty_fields, losses.object_ids),
        needs_sizes=True,
        readers_apply_exif=True,
    ),
    Format(
        "tps",
        tps.read,
        ".tps",
        tps.render,
        loses=(*losses.OF_BARE_POINTS, losses.off_image(tps.off_image, tps.ADVICE), tps.unscaled),
        needs_images=True,
        needs_sizes=True,
        unsafe_characters="\r\n",
        holds_curves=True,
    ),
    Format(
        "label-studio",
        label_studio.read,
        ".json",
        label_studio.render,
        loses=(losses.unlabelled,),
        needs_sizes=True,
        readers_apply_exif=True,
    ),
    Format("tem", tem.read),
    Format("stereomorph", stereomorph.read),
)
BY_NAME = {each.name: each for each in _ALL}
FORMATS = tuple(each.name for each in _ALL if each.render or each.render_folder)
"""The names of the formats that can be written."""

BY_SUFFIX = {
    **{".csv": "csv", ".json": "coco", ".xml": "dlib", ".tps": "tps"},
    **{".yaml": "yolo", ".yml": "yolo", ".pts": "pts", ".tem": "tem"},
}


def format_to_write(path: Path, name: str | None) -> Format:
    """The format of that name, or else the one that the path's suffix suggests."""
    name = name or BY_SUFFIX.get(path.suffix.lower())
    if name is None:
        raise LandfitError(
            f"The name {path} does not show its format; choose (--to) from {', '.join(FORMATS)}."
        )
    if name.lower() not in FORMATS:
        raise LandfitError(f"The format {name} cannot be written; choose one of {', '.join(FORMATS)}.")
    return BY_NAME[name.lower()]
