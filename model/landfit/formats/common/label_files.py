"""Datasets with a label file for each image or shape (.pts, .tem, YOLO).

Such files have no room for an image's path, its fields or a score, so we write those in `index.csv`.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble
from landfit.formats.common.coordinates import Convention
from landfit.formats.common.numbers import number, parse_lines, score_in
from landfit.formats.common.paths import clean_name, fold, visible_files
from landfit.formats.common.splits import split_of
from landfit.formats.common.table import escape, image_cell, read_table, render_table
from landfit.formats.common.text import fault, read_text
from landfit.records import Dataset, Sample, Shape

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


def _scores(sample: Sample) -> str:
    scores = ["none" if each.score is None else number(each.score) for each in sample.instances]
    return " ".join(scores) if set(scores) != {"none"} else ""


class Index:
    """The index beside a dataset's label files, empty if it has none of ours."""

    def __init__(self, file: AnnotationFile) -> None:
        self.entries: dict[str, tuple[str, dict[str, str], str]] = {}
        """By label file's folded name: its image, its fields and its scores."""
        path = file.finder.folder / INDEX
        if not path.is_file() or not re.search(r"(?i)label[-_ ]file", read_text(path)[:1000]):
            return
        table = read_table(path)
        for line, cause in table.faults.items():
            file.report.leave_out(f"{file.name_of(path)}:{line}", cause)
        images, files, scores = map(table.texts, _OURS)
        fields = table.fields({table.keys[key] for key in _OURS})
        self.entries = dict(
            zip(
                (fold(clean_name(each)) for each in files),
                zip(images, fields, scores, strict=True),
                strict=True,
            )
        )

    def completed(self, label_file: str, records: list[Record]) -> list[Record]:
        """A label file's records, with what the index says of them."""
        if fold(label_file) not in self.entries:
            return records
        name, fields, cell = self.entries[fold(label_file)]
        scores = list(map(score_in, cell.split()))
        if len(scores) != len(records):
            scores = [None] * len(records)
        return [
            record._replace(name=name, fields=fields, score=score)
            for record, score in zip(records, scores, strict=True)
        ]


def read_point_files(
    file: AnnotationFile, suffix: str, read_shape: Callable[[Path], Shape], origin: int = 0
) -> Dataset:
    """One file, or all under a folder. `face.pts` and `face_2.pts` belong to `face.jpg`."""
    paths = [file.path]
    if file.path.is_dir():
        paths = [each for each in visible_files(file.path) if each.suffix.lower() == suffix]
    if not paths:
        raise fault(file.path, None, f"it has no {suffix} files")
    names, index, records = list(map(file.name_of, paths)), Index(file), list[Record]()
    splits = {
        folder: split_of(folder) for folder in {name.partition("/")[0] for name in names if "/" in name}
    }
    for path, name in zip(paths, names, strict=True):
        with file.record(name):
            stem, split = name[: -len(path.suffix) or None], splits.get(name.partition("/")[0])
            aliases = () if fold(name) in index.entries else (stem, re.sub(r"_\d\d?$", "", stem))
            record = Record(name, "", {"split": split} if split else {}, read_shape(path), aliases=aliases)
            records += index.completed(name, [record])
    return assemble(file, records, None, Convention(origin))


def parse_shape(lines: Sequence[tuple[int, str]], path: Path) -> Shape:
    """Numbered lines of x and y, which must all be sound."""
    shape, faults = parse_lines(lines, 2, path)
    if faults:
        raise ValueError(f"line {min(faults)}: {faults[min(faults)]}")
    if not lines:
        raise ValueError("it has no points")
    return shape
