"""WebMorph and Psychomorph .tem, read only: a count, that many points, and lines that we pass over."""

from pathlib import Path

from landfit.formats.common.label_files import read_point_files
from landfit.formats.common.table import parse_lines
from landfit.formats.common.text import fault, read_lines
from landfit.records import Dataset, Scheme, Shape


def read(path: Path, scheme: Scheme | None) -> Dataset:
    return read_point_files(path, ".tem", _read_shape)


def _read_shape(path: Path) -> Shape:
    (line, first), *lines = read_lines(path) or [(1, "")]
    if not first.isdecimal():
        raise fault(path, line, "a .tem file starts with its number of points")
    count = int(first)
    if len(lines) < count or (len(lines) > count and not lines[count][1].isdecimal()):
        raise fault(path, line, f"the number of points that follow is not {count}")
    return parse_lines(lines[:count], 2, path)
