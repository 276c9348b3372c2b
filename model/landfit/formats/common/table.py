"""Tables as people and spreadsheets save them, and text that a spreadsheet won't run."""

import csv
import io
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.faults import fault
from landfit.formats.common.numbers import parse_numbers
from landfit.formats.common.text import read_text

_IMAGE_HEADINGS = ("image", "image_path", "image_name", "image_file", "filename", "file_name", "file", "path")
_KNOWN_FIELDS = ("person", "subset", "split", "made_by")
_FORMULA = re.compile(r"'*(?![-+][\d.]+\Z)(\s*[-+=@]|\t)")
_TITLE_LINES = 50


@dataclass(frozen=True)
class Table:
    path: Path
    headings: list[str]
    keys: dict[str, int]
    """Each column's index, by its heading in lower case with underscores."""
    rows: list[list[str]]
    lines: list[int]

    def texts(self, column: int) -> list[str]:
        return [_unescape(row[column].strip()) for row in self.rows]

    def fields(self, passed_over: Container[int]) -> list[dict[str, str]]:
        """Each row's other cells that are not empty. Headings that mean something to us lose their case."""
        columns = {
            key if key in _KNOWN_FIELDS else self.headings[column]: self.texts(column)
            for key, column in self.keys.items()
            if column not in passed_over
        }
        return [
            {k: cells[row] for k, cells in columns.items() if cells[row]} for row in range(len(self.rows))
        ]

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        cells = [[row[column] for column in columns] for row in self.rows]
        return parse_numbers(cells, self.lines, self.path).reshape(len(cells), len(columns))


def read_table(path: Path) -> Table:
    """The rows under the first line that has an image column, which gets the key `image`."""
    source = io.StringIO(read_text(path), newline="").readlines()
    start, delimiter, headings = _find_header(source, path)
    keys: dict[str, int] = {}
    for column, key in enumerate(map(_key, headings)):
        if key and keys.setdefault(key, column) != column:
            raise fault(path, start + 1, f"the column {headings[column]!r} appears twice")
    image = keys["image"] = keys.pop(next(key for key in _IMAGE_HEADINGS if key in keys))
    width = max(keys.values()) + 1
    rows, lines = [], []
    reader = csv.reader(source[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            line = start + 1 + reader.line_num
            if not any(map(str.strip, row)) or (len(row) > image and row[image] == headings[image]):
                continue
            if row[0].startswith("#") and not any(row[1:]) and width > 1:
                continue
            if len(row) < width or any(map(str.strip, row[len(headings) :])):
                raise fault(path, line, f"the row has {len(row)} cells, but the header has {width}")
            if not row[image].strip():
                raise fault(path, line, "the row names no image")
            rows.append(row)
            lines.append(line)
    except csv.Error as error:
        raise fault(path, start + 1 + reader.line_num, f"the quoting is broken ({error})") from None
    return Table(path, [_unescape(heading.strip()) for heading in headings], keys, rows, lines)


def render_table(rows: Iterable[Sequence[str]]) -> str:
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(rows)
    return stream.getvalue()


def escape(text: str) -> str:
    """Text that would start a formula gets the apostrophe that marks it as text."""
    text = re.sub(r"\r\n?", "\n", text)
    return f"'{text}" if _FORMULA.match(text) else text


def image_cell(name: str) -> str:
    """A path that is no formula or comment, and still leads to its file for any reader."""
    return name if escape(name) == name and not name.startswith("#") else f"./{name}"


def _unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _key(heading: str) -> str:
    return re.sub(r"[-\s]+", "_", heading.strip().lstrip("#").strip().lower())


def _find_header(source: list[str], path: Path) -> tuple[int, str, list[str]]:
    for index, line in enumerate(islice(source, _TITLE_LINES)):
        try:
            splits = [(d, next(csv.reader([line], delimiter=d, skipinitialspace=True), [])) for d in ",;\t|"]
        except csv.Error:
            continue
        for delimiter, headings in sorted(splits, key=lambda split: -len(split[1])):
            if not set(map(_key, headings)).isdisjoint(_IMAGE_HEADINGS):
                return index, delimiter, headings
    raise fault(path, None, "no header has a column named image")
