"""Ultralytics' YOLO pose: `data.yaml`, `images/` and a text file in `labels/` for each image.

Coordinates are fractions of the image from edge to edge, so they differ from shapes by half a pixel.
"""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.instances import CLASS_FIELD, box_of, gather, instance_of, visibility
from landfit.formats.common.label_files import INDEX, Index, render_index
from landfit.formats.common.paths import ImageFinder, clean_name, visible_files
from landfit.formats.common.splits import SPLITS, split_of
from landfit.formats.common.table import number, parse_lines
from landfit.formats.common.text import fault, read_lines, read_text
from landfit.images import image_size, is_image
from landfit.records import Dataset, Instance, Sample, Scheme

log = logging.getLogger(__name__)

_FOLDERS = (*SPLITS, "other")


def read(path: Path, scheme: Scheme | None) -> Dataset:
    config = _read_config(path)
    count, columns = config["kpt_shape"]
    own = Scheme.numbered(count)
    names = next(iter(_by_class(config.get("kpt_names")).values()), None)
    if isinstance(names, list) and len(names) == count and all(isinstance(n, str | int) for n in names):
        own = replace(own, points=tuple(map(str, names)))
    classes = {id: name for id, name in _by_class(config.get("names")).items() if isinstance(name, str)}
    index, samples = Index(path.parent), list[Sample]()
    for image, split in _images(config, path).items():
        file = _label_file(image)
        rows = parse_lines(read_lines(file) if file.is_file() else [], 5 + count * columns, file)
        size = np.array(image_size(image))
        instances = [_instance(row, columns, size) for row in rows]
        name = Path(os.path.relpath(image, path.parent)).as_posix()
        sample = index.sample(file, instances) or Sample(image, tuple(instances), {"split": split}, name)
        if len(classes) < 2 or not instances:
            samples.append(sample)
            continue
        samples += (
            replace(
                sample, instances=(each,), fields={**sample.fields, CLASS_FIELD: classes.get(id, number(id))}
            )
            for each, id in zip(sample.instances, rows[:, 0], strict=True)
        )
    if not samples:
        raise fault(path, None, "its train, val and test lead to no images")
    return Dataset(own, gather(samples))


def image_folder(sample: Sample) -> str:
    return f"images/{split_of(sample.fields.get('split', 'train')) or 'other'}"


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
    first = next(iter(folders.values()), "images/train")
    # Ultralytics needs both train and val. With no `path`, it looks beside this file.
    config: dict[str, Any] = {"train": first, "val": first, **folders, "kpt_shape": [len(scheme), 3]}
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
    low, extent = np.reshape(box_of(instance) or (), (2, 2))
    # Ultralytics drops a box with no area, as that of one point is.
    low, extent = low - np.maximum(2 - extent, 0) / 2, np.maximum(extent, 2)
    low, high = np.clip((np.array([low, low + extent]) + 0.5) / size, 0, 1)
    flags = np.where(off_image(instance, tuple(size)), 0, visibility(instance))[:, None]
    points = np.hstack([np.where(flags, (instance.shape + 0.5) / size, 0), flags])
    return " ".join(
        number(value, 8) for value in [*(low + high) / 2, *(high - low), *points.ravel().tolist()]
    )


def _instance(row: NDArray[np.float64], columns: int, size: NDArray[np.int_]) -> Instance:
    centre, extent, points = row[1:3] * size - 0.5, row[3:5] * size, row[5:].reshape(-1, columns)
    places = points[:, :2]
    flags = points[:, 2] if columns == 3 else np.where((places >= 0).all(axis=1) & places.any(axis=1), 2, 0)
    if (np.abs(places[flags > 0]) > 3).any():
        raise ValueError("its labels are in pixels, not in fractions of the image")
    shape = np.where(flags[:, None] > 0, places * size - 0.5, np.nan)
    return instance_of(shape, flags == 1, box=[*(centre - extent / 2), *extent])


def _read_config(path: Path) -> dict[str, Any]:
    import yaml

    try:
        config = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise fault(path, mark and mark.line + 1, "this is not valid YAML") from None
    match config:
        case {"kpt_shape": [int(), 2 | 3]}:
            return dict(config)
    raise fault(path, None, "a YOLO pose dataset needs a kpt_shape such as [68, 3]")


def _by_class(values: Any) -> dict[Any, Any]:
    return dict(enumerate(values)) if isinstance(values, list) else values or {}


def _images(config: dict[str, Any], path: Path) -> dict[Path, str]:
    """Each image and its split, which is a folder, a text file of paths, or a list of those."""
    roots = [path.parent / clean_name(config.get("path") or ""), path.parent]
    images: dict[Path, str] = {}
    for split in _FOLDERS:
        entries = config.get(split) or []
        for entry in map(clean_name, entries if isinstance(entries, list) else [entries]):
            # Roboflow writes `../train/images` for a folder beside the file.
            places = (root / name for name in (entry, entry.removeprefix("../")) for root in roots)
            place = next((Path(os.path.normpath(each)) for each in places if each.exists()), None)
            if place is None:
                log.warning("%s: its %s images, %s, do not exist.", path, split, entry)
            elif place.is_dir():
                images = dict.fromkeys(filter(is_image, visible_files(place)), split) | images
            else:
                finder = ImageFinder(place)
                images = {finder.find(line): split for _, line in read_lines(place)} | images
    return dict(sorted(images.items()))


def _label_file(image: Path) -> Path:
    """The image's path with its last `images` folder changed to `labels`."""
    parts = list(image.with_suffix(".txt").parts)
    if "images" in parts:
        parts[-1 - parts[::-1].index("images")] = "labels"
    return Path(*parts)
