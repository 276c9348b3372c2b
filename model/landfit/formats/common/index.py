"""`index.csv`: what a folder of bare label files cannot say, which is their images, fields and scores."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from landfit.formats.common.numbers import number
from landfit.formats.common.paths import ImageFinder, clean_name
from landfit.formats.common.table import escape, image_cell, read_table, render_table
from landfit.formats.common.text import read_text
from landfit.records import Instance, Sample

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
        self._entries: dict[Path, tuple[Sample, list[str]]] = {}
        path = folder / INDEX
        if not path.is_file() or not re.search(r"(?i)label[-_ ]file", read_text(path)[:1000]):
            return
        table, finder = read_table(path), ImageFinder(path)
        images, files, scores = (table.texts(table.keys[key]) for key in _OURS)
        fields = table.fields({table.keys[key] for key in _OURS})
        for image, file, score, own in zip(images, files, scores, fields, strict=True):
            self._entries[folder / clean_name(file)] = (
                finder.sample(image, (), own),
                score.replace(",", ".").split(),
            )

    def sample(self, label_file: Path, instances: Iterable[Instance]) -> Sample | None:
        if label_file not in self._entries:
            return None
        sample, scores = self._entries[label_file]
        instances = tuple(instances)
        if len(scores) == len(instances):
            instances = tuple(
                each if score == "none" else each.replace(score=float(score), placed=each.placed & False)
                for each, score in zip(instances, scores, strict=True)
            )
        return replace(sample, instances=instances)


def _scores(sample: Sample) -> str:
    scores = ["none" if each.score is None else number(each.score) for each in sample.instances]
    return " ".join(scores) if set(scores) != {"none"} else ""
