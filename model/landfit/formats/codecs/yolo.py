"""Ultralytics' YOLO pose: `data.yaml`, `images/` and a text file in `labels/` for each image.

Coordinates are fractions of the image from edge to edge, so they differ from shapes by half a pixel.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble
from landfit.formats.common.coordinates import VISIBLE, Convention
from landfit.formats.common.instances import CLASS_FIELD, box_of, gather, padded_box, visibility
from landfit.formats.common.label_files import INDEX, Index, render_index
from landfit.formats.common.numbers import number, parse_lines, split_numbers
from landfit.formats.common.paths import clean_name, exists, fold, visible_files
from landfit.formats.common.splits import SPLITS, assign_splits, given_split, split_of
from landfit.formats.common.text import fault, read_lines, read_yaml
from landfit.images import image_size, is_image
from landfit.records import Dataset, Instance, Sample, Scheme

_FOLDERS = (*SPLITS, "other")
_SETTINGS = ("path", "names", "kpt_names", "kpt_shape", "flip_idx", "download")
_PLACE = re.compile(r"\.txt$|\bimages\b")
"""In the value of a key that is a split under a name of the user's own."""
_DEFAULT_SHARES = (90, 10, 0)


class _Entry(NamedTuple):
    split: str
    image: str
    """Its path from `data.yaml`. It has no suffix if only the label file is there."""


def read(file: AnnotationFile) -> Dataset:
    config = _read_config(file.path)
    count, columns = config["kpt_shape"]
    scheme = Scheme.numbered(count)
    names = next(iter(_by_class(config.get("kpt_names")).values()), None)
    if isinstance(names, list) and len(names) == count and all(isinstance(n, str | int) for n in names):
        scheme = Scheme.named(map(str, names))
    classes = {id: name for id, name in _by_class(config.get("names")).items() if isinstance(name, str)}
    if not (entries := _entries(file, config)):
        raise fault(file.path, None, "its train, val and test lead to no images")
    index, records = Index(file), list[Record]()
    order = {name: position for position, name in enumerate(index.entries)}
    labels = {file.name_of(path): path for path in entries}
    for name in sorted(labels, key=lambda name: (order.get(fold(name), len(order)), name)):
        split, image = entries[labels[name]]
        empty = Record(name, image, {"split": split} if split else {})
        empty = empty if is_image(image) or fold(name) in order else empty._replace(name="", aliases=(image,))
        with file.record(name):
            found = list(_objects(file, labels[name], empty, count, columns, classes))
            records += index.completed(name, found)
    return assemble(file, records, scheme, Convention(fractions=True, ours=bool(order)))


def image_folders(samples: Sequence[Sample]) -> list[str]:
    """Ultralytics needs images to validate on, so a tenth of a dataset that has no splits is set aside."""
    splits = [given_split(sample) or sample.fields.get("split") or "train" for sample in samples]
    if not any("split" in sample.fields for sample in samples):
        drawn = assign_splits(samples, _DEFAULT_SHARES)
        splits = [each if each == "val" else "train" for each in drawn] if "train" in drawn else splits
    return [f"images/{split if split in SPLITS else 'other'}" for split in splits]


def render(dataset: Dataset) -> Iterator[tuple[str, str]]:
    import yaml

    scheme = dataset.scheme
    classes: dict[str, int] = {}
    lines: dict[str, list[str]] = {sample.name: [] for sample in dataset}
    for sample in dataset:
        size = np.array(image_size(sample.image))
        for instance in filter(box_of, sample.instances):
            id = classes.setdefault(sample.fields.get(CLASS_FIELD, scheme.name), len(classes))
            lines[sample.name].append(f"{id} {_line(instance, size)}\n")
    files = {name: _label_file(Path(name)).as_posix() for name in lines}
    yield from ((files[name], "".join(rows)) for name, rows in lines.items())
    yield INDEX, render_index([(files[s.name], s) for s in gather(dataset, by_fields=False)])

    used = {PurePosixPath(name).parts[1] for name in lines}
    folders = {split: f"images/{split}" for split in _FOLDERS if split in used}
    # Ultralytics needs both train and val. With no `path`, it looks beside this file.
    config: dict[str, Any] = {"train": None, "val": folders.get("test", folders.get("train")), **folders}
    config["kpt_shape"] = [len(scheme), 3]
    if scheme.mirror_order is not None:
        config["flip_idx"] = scheme.mirror_order.tolist()
    config["names"] = dict(enumerate(classes or [scheme.name]))
    config["kpt_names"] = {id: list(scheme.points) for id in config["names"]}
    yield "data.yaml", yaml.safe_dump(config, sort_keys=False, default_flow_style=None)


def off_image(instance: Instance, size: tuple[int, int]) -> NDArray[np.bool_]:
    """The points that YOLO cannot hold."""
    x, y = instance.shape[:, 0] + 0.5, instance.shape[:, 1] + 0.5
    return (x < 0) | (y < 0) | (x > size[0]) | (y > size[1])


def _line(instance: Instance, size: NDArray[np.int_]) -> str:
    low, extent = np.reshape(padded_box(instance), (2, 2))
    low, high = np.clip((np.array([low, low + extent]) + 0.5) / size, 0, 1)
    flags = np.where(off_image(instance, tuple(size)), 0, visibility(instance))[:, None]
    points = np.hstack([np.where(flags, (instance.shape + 0.5) / size, 0), flags])
    return " ".join(
        number(value, 8) for value in [*(low + high) / 2, *(high - low), *points.ravel().tolist()]
    )


def _objects(
    file: AnnotationFile, path: Path, image: Record, count: int, columns: int, classes: dict[Any, str]
) -> Iterator[Record]:
    """A line is a class, a box's centre and size, the points and, in a prediction, a score."""
    if not (lines := read_lines(path) if exists(path) else []):
        yield image
        return
    end = 5 + count * columns
    has_scores = all(len(split_numbers(text)) == end + 1 for _, text in lines)
    rows, faults = parse_lines(lines, end + has_scores, path)
    for (line, _), row in zip(lines, rows, strict=True):
        source, (id, x, y, width, height) = f"{image.source}:{line}", row[:5].tolist()
        if line in faults:
            file.leave_out(source, faults[line])
            continue
        points = row[5:end].reshape(count, columns)
        if columns == 2:  # Ultralytics takes any negative coordinate for a missing point.
            points = np.column_stack([points, np.where((points < 0).any(axis=1), 0, VISIBLE)])
        yield image._replace(
            source=source,
            points=points,
            box=(x - width / 2, y - height / 2, width, height),
            score=row[end] if has_scores else None,
            kind=classes.get(id, number(id)),
        )


def _read_config(path: Path) -> dict[str, Any]:
    match config := read_yaml(path):
        case {"kpt_shape": [int(), 2 | 3]}:
            return dict(config)
    raise fault(path, None, "a YOLO pose dataset needs a kpt_shape such as [68, 3]")


def _by_class(values: Any) -> dict[Any, Any]:
    return dict(enumerate(values)) if isinstance(values, list) else values or {}


def _entries(file: AnnotationFile, config: dict[str, Any]) -> dict[Path, _Entry]:
    """By label file. An image that several splits list is in the first of train, val and test."""
    folder = file.path.parent
    roots = [Path(os.path.normpath(folder / clean_name(config.get("path") or ""))), folder]
    keys = (
        key
        for key, value in config.items()
        if split_of(str(key)) or (isinstance(value, str) and _PLACE.search(value))
    )
    splits = {key: split_of(str(key)) or str(key) for key in keys if key not in _SETTINGS}
    entries: dict[Path, _Entry] = {}
    for key in sorted(splits, key=lambda key: (*SPLITS, splits[key]).index(splits[key])):
        split = "" if key == "default" else splits[key]  # CVAT's name for no subset.
        listed = config[key] if isinstance(config[key], list) else [config[key]]
        for written in (clean_name(each) for each in listed if isinstance(each, str) and each):
            # Roboflow writes `../train/images` for a folder beside the file.
            names = (written, written.removeprefix("../"))
            places = (Path(os.path.normpath(root / name)) for name in names for root in roots)
            if place := next((p for p in places if os.path.exists(p) or os.path.isdir(_labels_of(p))), None):  # noqa: PTH110, PTH112
                images = _listed(file, place) if exists(place) else _under(file, place)
                entries = {label: _Entry(split, image) for label, image in images.items()} | entries
            elif split in SPLITS:
                file.report.add("Splits whose images do not exist", f"{key}: {written}")
    for root in dict.fromkeys(roots):
        for label in _label_files(root / "labels"):
            file.report.add(
                "Label files that no split lists, left out", file.name_of(label), label not in entries
            )
    return entries


def _under(file: AnnotationFile, folder: Path) -> dict[Path, str]:
    """A folder's images by their label files, and the label files whose images are not in it."""
    labels = _labels_of(folder)
    stems = {path: folder / path.relative_to(labels).with_suffix("") for path in _label_files(labels)}
    images = {_label_file(image): image for image in filter(is_image, visible_files(folder))}
    return {label: file.name_of(image) for label, image in (stems | images).items()}


def _listed(file: AnnotationFile, path: Path) -> dict[Path, str]:
    """The images in a text file of paths, by their label files. CVAT starts each with `data/`."""
    images = []
    for _, line in read_lines(path) if path.suffix.lower() == ".txt" else ():
        parts = clean_name(line).split("/")
        places = [Path(os.path.normpath(path.parent / "/".join(parts[at:]))) for at in range(len(parts))]
        images.append(next((p for p in places if exists(p) or exists(_label_file(p))), places[0]))
    return {_label_file(image): file.name_of(image) for image in images}


def _label_files(folder: Path) -> Iterator[Path]:
    return (each for each in visible_files(folder) if each.suffix == ".txt" and each.name != "classes.txt")


def _label_file(image: Path) -> Path:
    return _labels_of(image).with_suffix(".txt")


def _labels_of(path: Path) -> Path:
    """The path with its last `images` folder changed to `labels`."""
    before, found, after = f"/{path.as_posix()}/".rpartition("/images/")
    return Path(f"{before}/labels/{after}"[1:]) if found else path
