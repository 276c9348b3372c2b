"""ibug .pts: a file for each shape. They come from Matlab, so the first pixel is 1, unless `origin` is 0."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.coordinates import off_markers
from landfit.formats.common.instances import shapes_in
from landfit.formats.common.label_files import INDEX, parse_shape, read_point_files, render_index
from landfit.formats.common.numbers import number
from landfit.formats.common.paths import inner_names, unique_names, with_suffix
from landfit.formats.common.text import read_lines
from landfit.records import Dataset, Shape

_HEADING = re.compile(r"version\b.*|(?:n_points\W*)?(\d+)[,;]*", re.IGNORECASE)


def read(file: AnnotationFile, origin: int = 1) -> Dataset:
    return read_point_files(file, ".pts", _read_shape, origin)


def render(dataset: Dataset, origin: int = 1) -> Iterator[tuple[str, str]]:
    entries, wanted = [], []
    for sample, name in zip(dataset, inner_names([sample.name for sample in dataset]), strict=True):
        shapes, name = shapes_in([sample]), with_suffix(name, ".pts")
        for count, instance in enumerate(shapes, start=1):
            entries.append(replace(sample, instances=(instance,)))
            wanted.append(name.with_name(f"{name.stem}{f'_{count}' if len(shapes) > 1 else ''}.pts"))
    files = unique_names(wanted)
    for file, entry in zip(files, entries, strict=True):
        points = off_markers(entry.instances[0].shape + origin).tolist()
        body = "".join(f"{number(x) or 'nan'} {number(y) or 'nan'}\n" for x, y in points)
        yield file, f"version: 1\nn_points: {len(points)}\n{{\n{body}}}\n"
    yield INDEX, render_index(list(zip(files, entries, strict=True)))


def _read_shape(path: Path) -> Shape:
    """The points between braces or, in a file with none, all that follow any heading."""
    lines = [
        (at, part.strip())
        for at, text in read_lines(path)
        for part in re.split(r"([{}])", text)
        if part.strip()
    ]
    texts = [text for _, text in lines]
    if "{" in texts or "}" in texts:
        if texts.count("{") != 1 or texts.count("}") != 1 or texts[-1] != "}":
            raise ValueError("a .pts file has one list of points, between { and a closing }")
        start = texts.index("{")
        shape = parse_shape(lines[start + 1 : -1], path)
    else:
        start = next((at for at, text in enumerate(texts) if not _HEADING.fullmatch(text)), len(texts))
        shape = parse_shape(lines[start:], path)
    for at, text in lines[:start]:
        if (stated := _HEADING.fullmatch(text)) and stated[1] and int(stated[1]) != len(shape):
            raise ValueError(f"line {at}: n_points is {stated[1]}, but {len(shape)} points follow")
    return shape
