"""Tables and numbers as people and spreadsheets save them, and text that a spreadsheet won't run."""

import csv
import io
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.text import fault, read_text
from landfit.records import MAX_COORDINATE

_IMAGE_HEADINGS = ("image", "image_path", "image_name", "image_file", "filename", "file_name", "file", "path")
_KNOWN_FIELDS = ("person", "subset", "split", "made_by")
_FORMULA = re.compile(r"'*(?![-+][\d.]+\Z)(\s*[-+=@]|\t)")
_TITLE_LINES = 50
_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"))
_GROUPING = str.maketrans({"\N{MINUS SIGN}": "-", "'": None, " ": None, "\xa0": None, "\u202f": None})
_SPELLINGS = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d?(\{group}\d{{3}})+)(\{mark}\d*)?([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Table:
    path: Path
    headings: list[str]
    keys: dict[str, int]
    """Each column's index, by its heading in lower case with underscores."""
    rows: list[list[str]]
    lines: list[int]

    def texts(self, key: str) -> list[str]:
        """A column's cells, which are all empty if the table lacks it."""
        return [_unescape(row[self.keys[key]].strip()) if key in self.keys else "" for row in self.rows]

    def fields(self, excluded: Container[int]) -> list[dict[str, str]]:
        """Each row's other cells that are not empty. `Person`, `Split` and the like become lower case."""
        columns = {
            key if key in _KNOWN_FIELDS else self.headings[column]: self.texts(key)
            for key, column in self.keys.items()
            if column not in excluded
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


def parse_lines(lines: Sequence[tuple[int, str]], width: int, path: Path) -> NDArray[np.float64]:
    """Numbered lines, each of `width` numbers, as an array."""
    rows = []
    for line, text in lines:
        cells = re.split(r",?[\s;]+", text.rstrip(";")) if "," in text or ";" in text else text.split()
        rows.append(cells[0].split(",") if len(cells) == 1 else cells)
        if len(rows[-1]) != width:
            raise fault(path, line, f"expected {width} numbers, but found {text[:40]!r}")
    return parse_numbers(rows, [line for line, _ in lines], path).reshape(-1, width)


def parse_numbers(rows: Sequence[Sequence[str]], lines: Sequence[int], path: Path) -> NDArray[np.float64]:
    """Rows of equal length as an array, NaN where a cell is empty. One decimal mark holds for them all."""
    try:
        values = np.array([[float(cell or "nan") for cell in row] for row in rows], dtype=np.float64)
    except ValueError:
        values = _parse_local_numbers(rows, lines, path)
    for row, column in np.argwhere(np.abs(values) > MAX_COORDINATE)[:1]:
        raise fault(path, lines[row], f"{rows[row][column]!r} is too large for a coordinate")
    return values


def _parse_local_numbers(
    rows: Sequence[Sequence[str]], lines: Sequence[int], path: Path
) -> NDArray[np.float64]:
    cells = [["" if c.strip().lower() in _MISSING else c.translate(_GROUPING) for c in row] for row in rows]
    marks, ambiguity = {".", ","}, None
    for line, row in zip(lines, cells, strict=True):
        for cell in filter(None, row):
            possible = {mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)}
            if not possible or not re.match(r"[-+]?[.,]?\d", cell):
                raise fault(path, line, f"{cell[:40]!r} is not a number")
            if not (marks := marks & possible):
                raise fault(path, line, f"{cell[:40]!r} has another decimal mark than the numbers before it")
            if "," in cell and not ambiguity:
                ambiguity = fault(path, line, f"the comma in {cell!r} could mark decimals or thousands")
    if len(marks) == 2 and ambiguity:
        raise ambiguity
    plain = str.maketrans({",": None} if "." in marks else {".": None, ",": "."})
    return np.array([[float(cell.translate(plain) or "nan") for cell in row] for row in cells])


def number(value: float, decimals: int = 4) -> str:
    """The number with no trailing zeros; empty for NaN."""
    return "" if value != value else f"{value:z.{decimals}f}".rstrip("0").rstrip(".")
