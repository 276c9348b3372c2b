"""Datasets with a label file for each image or shape (.pts, .tem, YOLO), and DeepLabCut's projects.

Such files have no room for an image's path, its fields or scores, so we write those in `index.csv`.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble
from landfit.formats.common.coordinates import Convention
from landfit.formats.common.instances import confidences
from landfit.formats.common.numbers import listed, parse_lines, scores_in
from landfit.formats.common.paths import clean_name, fold
from landfit.formats.common.splits import split_of
from landfit.formats.common.table import escape, image_cell, read_table, render_table
from landfit.formats.common.text import read_text
from landfit.records import Dataset, Sample, Shape

INDEX = "index.csv"
_OURS = ("image", "label_file", "label_scores")
_CONFIDENCES = "label_confidences"
"""Each shape's, with `|` between. The column is written only if there are any."""


def render_index(entries: Sequence[tuple[str, Sample]]) -> str:
    """A row for each label file's name and the sample that it holds."""
    keys = list(dict.fromkeys(key for _, sample in entries for key in sample.fields))
    rows = [
        [image_cell(sample.name), file, _scores(sample), *(sample.fields.get(key, "") for key in keys)]
        for file, sample in entries
    ]
    header = [*_OURS, *(f"{key}_field" if key.lower() in (*_OURS, _CONFIDENCES) else key for key in keys)]
    sure = ["|".join(listed(confidences(each)) for each in sample.instances) for _, sample in entries]
    if any(cell.strip("|") for cell in sure):
        header, rows = [*header, _CONFIDENCES], [[*row, cell] for row, cell in zip(rows, sure, strict=True)]
    return render_table(list(map(escape, row)) for row in [header, *rows])


def _scores(sample: Sample) -> str:
    scores = [each.score for each in sample.instances]
    return listed(scores) if set(scores) != {None} else ""


class Index:
    """The index beside a dataset's label files, empty if it has none of ours."""

    def __init__(self, file: AnnotationFile, folder: Path | None = None) -> None:
        self.entries: dict[str, tuple[str, dict[str, str], str, str]] = {}
        """By label file's folded name: its image, its fields, its scores and its confidences."""
        path = (folder or file.finder.folder) / INDEX
        if not path.is_file() or not re.search(r"(?i)label[-_ ]file", read_text(path)[:1000]):
            return
        table = read_table(path)
        for line, cause in table.faults.items():
            file.report.leave_out(f"{file.name_of(path)}:{line}", cause)
        images, files, scores, sure = map(table.texts, (*_OURS, _CONFIDENCES))
        fields = table.fields({table.keys.get(key) for key in (*_OURS, _CONFIDENCES)})
        self.entries = dict(
            zip(
                (fold(clean_name(each)) for each in files),
                zip(images, fields, scores, sure, strict=True),
                strict=True,
            )
        )

    def completed(self, label_file: str, records: list[Record]) -> list[Record]:
        """A label file's records, with what the index says of them."""
        if fold(label_file) not in self.entries:
            return records
        name, fields, cell, cells = self.entries[fold(label_file)]
        scores, sure = scores_in(cell), cells.split("|")
        if len(scores) != len(records):
            scores = [None] * len(records)
        if len(sure) != len(records):
            sure = [""] * len(records)
        return [
            record._replace(name=name, fields=fields, score=score, confidences=scores_in(own))
            for record, score, own in zip(records, scores, sure, strict=True)
        ]


def read_point_files(
    file: AnnotationFile, suffix: str, read_shape: Callable[[Path], Shape], origin: int = 0
) -> Dataset:
    """One file, or all under a folder. `face.pts` and `face_2.pts` belong to `face.jpg`."""
    paths = file.members(suffix)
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
