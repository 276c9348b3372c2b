"""Which files a dataset consists of, and which format they are in."""

import re
from pathlib import Path
from typing import NamedTuple

from landfit.curves import SLIDERS
from landfit.errors import LandfitError
from landfit.formats.catalogue import BY_NAME, BY_SUFFIX, Format
from landfit.formats.codecs.stereomorph import is_shape_file
from landfit.formats.common.label_files import INDEX
from landfit.formats.common.paths import visible_files
from landfit.formats.common.splits import MIXED, split_of
from landfit.formats.common.text import fault
from landfit.formats.foreign import as_ascii, foreign_kind, start_of
from landfit.images import is_image

_ONE_SHAPE = (".pts", ".tem")


class Part(NamedTuple):
    format: Format
    path: Path
    split: str = ""
    """As its name or its folder says, in a dataset that has a file for each."""


def recognise(path: Path, name: str | None = None) -> list[Part]:
    """The files of the dataset at `path`: one, or one for each split. `name` is their format, if known."""
    if name is not None and name not in BY_NAME:
        raise LandfitError(f"There is no format {name}; choose one of {', '.join(BY_NAME)}.")
    if not path.is_dir():
        return [Part(BY_NAME[name or _format_of(path)], path)]
    if name in ("pts", "pts0", "tem", "stereomorph"):
        return [Part(BY_NAME[name], path)]
    entries = sorted([*path.iterdir(), *path.glob("annotations/*")])
    if any(each.suffix.lower() in _ONE_SHAPE for each in entries):
        return [Part(_format_under(path), path)]
    if files := _annotation_files(entries):
        splits = [_split_in(re.split(r"[-_.]", each.stem)) for each in files]
    else:  # Roboflow keeps a file in each split's folder.
        folders = [each for each in entries if split_of(each.name) and each.is_dir()]
        files = [file for folder in folders for file in _annotation_files(sorted(folder.iterdir()))]
        splits = [split_of(each.parent.name) or "" for each in files]
    if not files:
        return [Part(_format_under(path), path)]
    if len(files) > 1 and not (all(splits) and len(set(splits)) == len(splits)):
        if all(foreign_kind(each, start_of(each)) for each in files[:8]):
            _format_of(files[0])
        names = ", ".join(each.relative_to(path).as_posix() for each in files[:8])
        raise fault(path, None, f"name one of its files: {names}")
    splits = splits if len(files) > 1 or files[0].parent != path else [""]
    return [Part(BY_NAME[name or _format_of(f)], f, split) for f, split in zip(files, splits, strict=True)]


def _annotation_files(entries: list[Path]) -> list[Path]:
    files = [
        each
        for each in entries
        if each.suffix.lower() in BY_SUFFIX.keys() - _ONE_SHAPE
        and not each.name.startswith(".")
        and each.name != INDEX
        and not each.name.endswith(SLIDERS)
        and each.is_file()
    ]
    return [each for each in files if each.name == "data.yaml" or each.stem == "labels"] or files


def _split_in(words: list[str]) -> str:
    named = {split_of(word) or word for word in words if split_of(word) or word in (MIXED, "other")}
    return named.pop() if len(named) == 1 else ""


def _format_under(folder: Path) -> Format:
    """That of a folder with a file for each shape."""
    other = None
    for file in visible_files(folder):
        if file.suffix.lower() in _ONE_SHAPE:
            return BY_NAME[BY_SUFFIX[file.suffix.lower()]]
        if is_shape_file(file):
            return BY_NAME["stereomorph"]
        other = other or (None if is_image(file) or not file.is_file() else file)
    cause = "the folder holds no annotations in a known format"
    if other and (kind := foreign_kind(other, start_of(other))):
        cause += f"; {other.relative_to(folder).as_posix()} is {kind}"
    raise fault(folder, None, cause)


def _format_of(file: Path) -> str:
    """By its suffix and, where two formats share one, by how it starts."""
    if not (start := start_of(file)):
        raise fault(file, None, "the file is empty")
    if kind := foreign_kind(file, start):
        raise fault(file, None, f"this is {kind}, which Landloop does not read as a dataset")
    if is_shape_file(file):
        return "stereomorph"
    start, name = as_ascii(start), BY_SUFFIX.get(file.suffix.lower())
    if name == "coco" or (not name and start[:1] in (b"[", b"{")):
        is_task = re.search(rb'"result"\s*:\s*\[', start) and not re.search(
            rb'"(images|categories)"\s*:', start
        )
        return "label-studio" if start.startswith(b"[") or is_task else "coco"
    if name == "dlib" or (not name and start.startswith(b"<")):
        if not (root := re.search(rb"<(dataset|annotations)[\s>]", start)):
            raise fault(file, None, "this XML is neither dlib's nor CVAT's")
        return "dlib" if root[1] == b"dataset" else "cvat"
    return name or ("tps" if start.upper().startswith(b"LM=") else "csv")
