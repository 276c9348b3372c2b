"""The formats, with what each needs and what it cannot hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from landfit.errors import LandfitError
from landfit.formats import losses
from landfit.formats.codecs import (
    coco,
    csv,
    cvat,
    dlib,
    label_studio,
    labelme,
    pts,
    sleap,
    stereomorph,
    tem,
    tps,
    yolo,
)
from landfit.formats.codecs.deeplabcut import hdf, project, tables, text
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.instances import is_unreviewed
from landfit.records import Dataset, Sample
from landfit.video.paths import frame_of


@dataclass(frozen=True)
class Format:
    """How to read and write one format. `render` writes each sample's `name` as its image's path."""

    name: str
    read: Callable[[AnnotationFile], Dataset]
    suffix: str = ""
    """Of the one file that `render` makes; empty for a format that is a folder."""
    render: Callable[[Dataset], str | bytes] | None = None
    render_folder: Callable[[Dataset], Iterator[tuple[str, str | bytes]]] | None = None
    member_suffix: str = ""
    """Of the files in such a folder, if one of them can be written alone."""
    variant: "Callable[[Dataset, Path], Format] | None" = None
    """For a format that has several forms, the one for this dataset and output."""
    require: Callable[[], object] = lambda: None
    """Raises if the format needs an extra that is not installed."""
    loses: tuple[losses.Loss, ...] = ()
    image_folders: Callable[[Sequence[Sample]], list[str]] = lambda samples: ["images"] * len(samples)
    image_paths: Callable[[Sequence[Sample], Sequence[PurePosixPath]], Iterable[PurePosixPath]] | None = None
    """Where images of those names must be, in place of `image_folders`."""
    needs_images: bool = False
    """Whether its labels can be read back only with their images."""
    needs_sizes: bool = False
    """Whether it can be written only for images that can be read."""
    brings_images: bool = False
    """Whether its images are part of it."""
    image_suffixes: tuple[str, ...] = ()
    """What its readers open, if that is known. Any other image is brought as a PNG."""
    absolute_paths: bool = False
    """Whether its readers can't follow a path from the file's folder."""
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
        member_suffix=".pts",
        loses=(*losses.OF_BARE_POINTS, losses.object_ids),
        image_folders=lambda samples: [""] * len(samples),
    )


def _deeplabcut_variant(dataset: Dataset, path: Path) -> Format:
    """A file is one table. A folder is a project or, for a model's fits on videos, a table for each."""
    plain = (losses.occlusion, losses.unlabelled, losses.boxes, tables.lost_ids, tables.lost_fields)
    table = Format("deeplabcut", project.read, loses=plain, holds_frames=True)
    if names_a_file(path) and path.name != project.CONFIG:
        render = hdf.render if tables.is_hdf(path) else text.render
        return replace(
            table,
            suffix=path.suffix,
            render=lambda dataset: render(tables.one_table(dataset)),
            holds_frames=all(frame_of(sample.image) for sample in dataset),
        )
    if all(frame_of(each.image) and (is_unreviewed(each) or not each.instances) for each in dataset):
        return replace(table, render_folder=project.render_tracks)
    return BY_NAME["deeplabcut"]


_USUAL_IMAGES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp")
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
        image_suffixes=(*_USUAL_IMAGES, ".webp"),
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
    Format(
        "deeplabcut",
        project.read,
        render_folder=project.render,
        variant=_deeplabcut_variant,
        loses=(losses.occlusion, losses.unlabelled, losses.boxes, losses.shared_fields, tables.lost_ids),
        image_paths=project.image_paths,
        needs_sizes=True,
        brings_images=True,
        image_suffixes=(".png", ".jpg", ".jpeg"),
    ),
    Format(
        "sleap",
        sleap.read,
        ".slp",
        sleap.render,
        require=sleap.library,
        loses=(losses.occlusion, losses.unlabelled, losses.boxes, losses.shared_fields),
        needs_sizes=True,
        image_suffixes=_USUAL_IMAGES,
        absolute_paths=True,
        holds_frames=True,
    ),
    Format(
        "labelme",
        labelme.read,
        render_folder=labelme.render,
        member_suffix=".json",
        loses=(losses.unlabelled,),
        image_folders=lambda samples: [""] * len(samples),
        image_suffixes=(*_USUAL_IMAGES, ".webp"),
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
    **{".h5": "deeplabcut", ".slp": "sleap"},
}


def names_a_file(path: Path) -> bool:
    """Whether an output has a file's suffix, as `out.v2` has not."""
    return (path.suffix[1:].isalpha() or path.suffix.lower() in BY_SUFFIX) and not path.is_dir()


def format_to_write(path: Path, name: str | None) -> Format:
    """The format of that name, or else the one that the path's suffix suggests."""
    name = name or BY_SUFFIX.get(path.suffix.lower())
    if name is None:
        raise LandfitError(
            f"The name {path} does not show its format; choose (--to) from {', '.join(FORMATS)}."
        )
    if name.lower() not in FORMATS:
        raise LandfitError(f"The format {name} cannot be written; choose one of {', '.join(FORMATS)}.")
    BY_NAME[name.lower()].require()
    return BY_NAME[name.lower()]
