"""WebMorph and Psychomorph .tem, read only: a count, that many points, and lines that we pass over."""

from pathlib import Path

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.label_files import parse_shape, read_point_files
from landfit.formats.common.text import read_lines
from landfit.records import Dataset, Shape


def read(file: AnnotationFile) -> Dataset:
    return read_point_files(file, ".tem", _read_shape)


def _read_shape(path: Path) -> Shape:
    (_, first), *lines = read_lines(path) or [(1, "")]
    if not first.isdecimal():
        raise ValueError("a .tem file starts with its number of points")
    count = int(first)
    if len(lines) < count or (len(lines) > count and not lines[count][1].isdecimal()):
        raise ValueError(f"the number of points that follow is not {count}")
    return parse_shape(lines[:count], path)
