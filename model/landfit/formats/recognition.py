"""Which files a dataset consists of, and which format they are in."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from landfit.errors import LandfitError
from landfit.formats.catalogue import BY_NAME, BY_SUFFIX, Format
from landfit.formats.codecs.deeplabcut.project import are_tracks, is_project
from landfit.formats.codecs.stereomorph import is_shape_file
from landfit.formats.common.label_files import INDEX
from landfit.formats.common.paths import visible_files
from landfit.formats.common.splits import MIXED, split_of
from landfit.formats.common.text import fault
from landfit.formats.foreign import as_ascii, foreign_kind, start_of
from landfit.images import is_image
from landfit.morphometrics.curves import SLIDERS

_ONE_SHAPE = (".pts", ".tem")
_HDF5 = (".h5", ".slp")
_WHOLE_FOLDER = ("pts", "pts0", "tem", "stereomorph", "labelme", "deeplabcut")
"""The formats whose folder is always one dataset."""
_MIXING = ("tps", "stereomorph")
"""Those that collections mix, as each contributor used their own program."""
_LABELME = rb'\{(?!.*"(annotations|images)"\s*:\s*\[).*("shapes"\s*:\s*\[|"imageData"\s*:)'
_BY_START = {
    rb'(?i).*[\r\n][ "]*bodyparts\W[^\r\n]*[\r\n]+[ "]*coords\W': "deeplabcut",
    rb"scorer,+([^,\r\n]+),\1,": "deeplabcut",  # With many animals, the other lines are too far down.
    rb"(?=(.*[\r\n])?scorer:).*[\r\n](multianimal)?bodyparts:": "deeplabcut",
    _LABELME: "labelme",
}
_SAMPLED = 20  # So many of a folder's files show what most are.


class Part(NamedTuple):
    format: Format
    path: Path
    split: str = ""
    """As its name or its folder says, in a dataset that has a file for each."""


def recognise(path: Path, name: str | None = None) -> list[Part]:
    """The files of the dataset at `path`: one, one for each split or video, or a folder for each format.

    `name` is their format, if it is known.
    """
    if name is not None and name not in BY_NAME:
        raise LandfitError(f"There is no format {name}; choose one of {', '.join(BY_NAME)}.")
    if not path.is_dir():
        return [Part(BY_NAME[name or _format_of(path)], path)]
    if name in _WHOLE_FOLDER or (not name and is_project(path)):
        return [Part(BY_NAME[name or "deeplabcut"], path)]
    entries = sorted([*path.iterdir(), *path.glob("annotations/*")])
    if any(each.suffix.lower() in _ONE_SHAPE for each in entries):
        return _specimens_under(path, name)
    if files := _annotation_files(entries):
        splits = [_split_in(re.split(r"[-_.]", each.stem)) for each in files]
    else:  # Roboflow keeps a file in each split's folder.
        folders = [each for each in entries if split_of(each.name) and each.is_dir()]
        files = [file for folder in folders for file in _annotation_files(sorted(folder.iterdir()))]
        splits = [split_of(each.parent.name) or "" for each in files]
    by_split = all(splits) and len(set(splits)) == len(splits)
    kinds = [_specimen_format(each) for each in files[:_SAMPLED]]
    if not files or set(kinds) == {"labelme"} or (not by_split and 2 * kinds.count(None) < len(kinds)):
        return _specimens_under(path, name)
    if len(files) > 1 and are_tracks(files):
        return [Part(BY_NAME[name or _format_of(each)], each) for each in files]
    if len(files) > 1 and not by_split:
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
    files = [each for each in files if each.suffix.lower() not in _HDF5] or files
    return [each for each in files if each.name == "data.yaml" or each.stem == "labels"] or files


def _split_in(words: list[str]) -> str:
    named = {split_of(word) or word for word in words if split_of(word) or word in (MIXED, "other")}
    return named.pop() if len(named) == 1 else ""


def _specimen_format(file: Path) -> str | None:
    """The file's format, if it is one of those that are kept for a single image."""
    suffix = file.suffix.lower()
    if suffix in _ONE_SHAPE:
        return BY_SUFFIX[suffix]
    if is_shape_file(file):
        return "stereomorph"
    if suffix not in (".json", ".tps") or not file.is_file():
        return None
    start = as_ascii(start_of(file))
    if suffix == ".json":
        return "labelme" if re.match(_LABELME, start, re.DOTALL) else None
    images = set(re.findall(rb"(?im)^[ \t]*image *=(.*\S)", start)) or re.findall(rb"(?i)\blm *=", start)
    return "tps" if len(images) <= 1 else None


def _specimens_under(folder: Path, name: str | None) -> list[Part]:
    """A folder with a file for each specimen, as a part for each of its formats, the commonest first."""
    other, counts, joined = None, Counter[str](), None
    for file in visible_files(folder):
        kind = _specimen_format(file)
        if kind in _MIXING:
            counts[kind] += name in (None, kind)
        elif kind and not counts:
            return [Part(BY_NAME[kind], folder)]
        elif file.suffix.lower() == ".tps":
            joined = file
        other = other or (None if is_image(file) or not file.is_file() else file)
    if counts["tps"] and joined:  # It is most likely the others, appended.
        cause = f"{joined.relative_to(folder).as_posix()} has several specimens, and the other files one each"
        raise fault(folder, None, f"{cause}; name that file, or move it away")
    if counts := +counts:
        return [Part(BY_NAME[kind], folder) for kind, _ in counts.most_common()]
    cause = "the folder holds no annotations in a known format"
    if other and (kind := foreign_kind(other, start_of(other))):
        cause += f"; {other.relative_to(folder).as_posix()} is {kind}"
    raise fault(folder, None, cause)


def _format_of(file: Path) -> str:
    """By its suffix and, where two formats share one, by how it starts."""
    if not (start := start_of(file)):
        raise fault(file, None, "the file is empty")
    if file.suffix.lower() in _HDF5:
        return BY_SUFFIX[file.suffix.lower()]
    if kind := foreign_kind(file, start):
        raise fault(file, None, f"this is {kind}, which Landloop does not read as a dataset")
    if is_shape_file(file):
        return "stereomorph"
    start, name = as_ascii(start), BY_SUFFIX.get(file.suffix.lower())
    if found := next((kind for each, kind in _BY_START.items() if re.match(each, start, re.DOTALL)), None):
        return found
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
