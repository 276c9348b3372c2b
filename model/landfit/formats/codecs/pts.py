"""ibug .pts: a file for each shape. They come from Matlab, so the first pixel is 1, unless `origin` is 0."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from landfit.formats.common.instances import shapes_in
from landfit.formats.common.label_files import INDEX, read_point_files, render_index
from landfit.formats.common.paths import inner_names, unique_names
from landfit.formats.common.table import number, parse_lines
from landfit.formats.common.text import fault, read_lines
from landfit.records import Dataset, Scheme, Shape


def read(path: Path, scheme: Scheme | None, origin: int = 1) -> Dataset:
    return read_point_files(path, ".pts", partial(_read_shape, origin=origin))


def render(dataset: Dataset, origin: int = 1) -> Iterator[tuple[str, str]]:
    entries, wanted = [], []
    for sample, name in zip(dataset, inner_names([sample.name for sample in dataset]), strict=True):
        shapes = shapes_in([sample])
        for count, instance in enumerate(shapes, start=1):
            entries.append(replace(sample, instances=(instance,)))
            wanted.append(name.with_name(f"{name.stem}{f'_{count}' if len(shapes) > 1 else ''}.pts"))
    files = unique_names(wanted)
    for file, entry in zip(files, entries, strict=True):
        points = (entry.instances[0].shape + origin).tolist()
        body = "".join(f"{number(x) or 'nan'} {number(y) or 'nan'}\n" for x, y in points)
        yield file, f"version: 1\nn_points: {len(points)}\n{{\n{body}}}\n"
    yield INDEX, render_index(list(zip(files, entries, strict=True)))


def _read_shape(path: Path, origin: int) -> Shape:
    lines = [
        (at, part) for at, text in read_lines(path) for part in re.split(r"([{}])", text) if part.strip()
    ]
    texts = [text for _, text in lines]
    if texts.count("{") != 1 or texts.count("}") != 1 or texts[-1] != "}":
        raise fault(path, None, "a .pts file has one list of points, between { and a closing }")
    start = texts.index("{")
    shape = parse_lines([(at, text.strip()) for at, text in lines[start + 1 : -1]], 2, path)
    for at, text in lines[:start]:
        if (stated := re.match(r"n_points\W*(\d+)", text, re.IGNORECASE)) and int(stated[1]) != len(shape):
            raise fault(path, at, f"n_points is {stated[1]}, but {len(shape)} points follow")
    # Other tools mark a missing point -1 -1, or 0 0 where that is no pixel.
    shape[(shape == -1).all(axis=1) | (shape == origin - 1).all(axis=1)] = np.nan
    return shape - origin
