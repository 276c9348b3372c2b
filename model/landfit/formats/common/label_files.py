"""Datasets with a label file for each image or shape (.pts, .tem, YOLO).

Such files have no room for an image's path, its fields or a score, so we write those in `index.csv`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from landfit.formats.common.instances import gather, instance_of
from landfit.formats.common.paths import ImageFinder, clean_name, visible_files
from landfit.formats.common.table import escape, image_cell, number, read_table, render_table
from landfit.formats.common.text import fault, read_text
from landfit.images import is_image
from landfit.records import Dataset, Instance, Sample, Scheme, Shape

INDEX = "index.csv"
_OURS = ("image", "label_file", "label_scores")


def render_index(entries: Sequence[tuple[str, Sample]]) -> str:
    """A row for each label file's name and the sample that it holds."""
    keys = list(dict.fromkeys(key for _, sample in entries for key in sample.fields))
    rows = [
        [image_cell(sample.name), file, _scores(sample), *(sample.fields.get(key, "") for key in keys)]
        for file, sample in entries
    ]
    header = [*_OURS, *(f"{key}_field" if key.lower() in _OURS else key for key in keys)]
    return render_table(list(map(escape, row)) for row in [header, *rows])


class Index:
    """The index of a folder, empty if it has none of ours."""

    def __init__(self, folder: Path) -> None:
        self._entries: dict[Path, tuple[Sample, str]] = {}
        path = folder / INDEX
        if not path.is_file() or not re.search(r"(?i)label[-_ ]file", read_text(path)[:1000]):
            return
        table, finder = read_table(path), ImageFinder(path)
        images, files, scores = map(table.texts, _OURS)
        fields = table.fields({table.keys[key] for key in _OURS})
        for image, file, score, own in zip(images, files, scores, fields, strict=True):
            self._entries[folder / clean_name(file)] = finder.sample(image, (), own), score

    def sample(self, label_file: Path, instances: Iterable[Instance]) -> Sample | None:
        if label_file not in self._entries:
            return None
        sample, cell = self._entries[label_file]
        instances, scores = tuple(instances), cell.replace(",", ".").split()
        if len(scores) == len(instances):
            instances = tuple(
                each if score == "none" else each.replace(score=float(score), placed=each.placed & False)
                for each, score in zip(instances, scores, strict=True)
            )
        return replace(sample, instances=instances)


def _scores(sample: Sample) -> str:
    scores = ["none" if each.score is None else number(each.score) for each in sample.instances]
    return " ".join(scores) if set(scores) != {"none"} else ""


def read_point_files(path: Path, suffix: str, read_shape: Callable[[Path], Shape]) -> Dataset:
    """One file, or all under a folder. `face.pts` and `face_2.pts` belong to `face.jpg`."""
    folder = path if path.is_dir() else path.parent
    files = (
        [each for each in visible_files(path) if each.suffix.lower() == suffix] if path.is_dir() else [path]
    )
    if not files:
        raise fault(path, None, f"it has no {suffix} files")
    index, finder, samples, count = Index(folder), ImageFinder(files[0]), list[Sample](), 0
    for file in files:
        shape = read_shape(file)
        count = count or len(shape)
        if len(shape) != count:
            raise fault(file, None, f"it has {len(shape)} points, but {files[0].name} has {count}")
        instances = (instance_of(shape),)
        if not (sample := index.sample(file, instances)):
            places = (
                file.parent,
                folder / "images" / file.parent.relative_to(folder),
                folder.parent / "images",
            )
            stems = (
                file.stem,
                Path(file.stem).stem if is_image(file.stem) else re.sub(r"_\d+$", "", file.stem),
            )
            found = (finder.with_stem(place / stem) for stem in stems for place in places)
            image = next(filter(None, found), file.with_suffix(".jpg"))
            name = image.relative_to(folder).as_posix() if image.is_relative_to(folder) else image.name
            sample = Sample(image, instances, name=name)
        samples.append(sample)
    return Dataset(Scheme.numbered(count), gather(samples))
