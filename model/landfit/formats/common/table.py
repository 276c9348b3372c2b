"""Tables as people and spreadsheets save them, and text that a spreadsheet won't run."""

import csv
import io
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from landfit.formats.common.numbers import Numbers, parse_numbers
from landfit.formats.common.text import fault, read_text
from landfit.images import is_image

_IMAGE_HEADINGS = ("image", "image_path", "image_name", "image_file", "filename", "file_name", "file", "path")
_ID_HEADINGS = ("img", "image_id", "specimen", "name", "id")
"""These name the image only in a table in which no cell is an image's file name."""
_KNOWN_FIELDS = ("person", "video", "subset", "split", "made_by")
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
    faults: dict[int, str]
    """By line, why it is not among the rows."""

    def texts(self, key: str) -> list[str]:
        """A column's cells, which are all empty if the table lacks it."""
        if key not in self.keys:
            return [""] * len(self.rows)
        return [unescape(row[self.keys[key]].strip()) for row in self.rows]

    def fields(self, excluded: Container[int | None]) -> list[dict[str, str]]:
        """Each row's other cells that are not empty. `Person`, `Split` and the like become lower case."""
        columns = {
            key if key in _KNOWN_FIELDS else self.headings[column]: self.texts(key)
            for key, column in self.keys.items()
            if column not in excluded
        }
        return [
            {k: cells[row] for k, cells in columns.items() if cells[row]} for row in range(len(self.rows))
        ]

    def numbers(self, columns: Sequence[int]) -> Numbers:
        cells = [[row[column] for column in columns] for row in self.rows]
        values, faults = parse_numbers(cells, self.lines, self.path)
        return Numbers(values.reshape(len(cells), len(columns)), faults)


class _Header(NamedTuple):
    line: int
    """The rows follow this line. It is 0, or a title's last, in a table that has no header."""
    delimiter: str
    headings: list[str]
    image: int


def read_table(path: Path) -> Table:
    """The rows under the header. The column of images gets the key `image`, whatever its heading."""
    source = io.StringIO(read_text(path), newline="").readlines()
    start, delimiter, headings, image = _find_header(source, path)
    keys = {"image": image}
    for column, key in enumerate(map(_key, headings)):
        if key and column != image and keys.setdefault(key, column) != column:
            raise fault(path, start, f"the column {headings[column]!r} appears twice")
    width = max(keys.values()) + 1
    rows, lines, faults = [], [], dict[int, str]()
    for line, row in rows_of(source, start, delimiter, faults):
        is_comment = row and row[0].startswith("#") and not any(row[1:]) and width > 1
        if not any(map(str.strip, row)) or row[:width] == headings[:width] or is_comment:
            continue
        if len(row) < width or any(map(str.strip, row[len(headings) :])):
            faults[line] = f"the row has {len(row)} cells, but the header has {width}"
        else:
            rows.append(row)
            lines.append(line)
    return Table(path, [unescape(heading.strip()) for heading in headings], keys, rows, lines, faults)


def rows_of(
    source: list[str], done: int, delimiter: str, faults: dict[int, str]
) -> Iterator[tuple[int, list[str]]]:
    """Each row after `done` lines, with the line on which it starts. A stray quote spoils only its line."""
    while done < len(source):
        start, rest = done, map(source.__getitem__, range(done, len(source)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                yield done + 1, row
                done = start + reader.line_num
        except csv.Error as error:
            done += 1
            faults[done] = f"the quoting is broken ({error})"


def _find_header(source: list[str], path: Path) -> _Header:
    """The first line with a heading for images, or else the one above the first image's name."""

    def lines() -> Iterator[tuple[int, str, list[str]]]:
        for line, text in enumerate(source[:_TITLE_LINES], start=1):
            delimiter, cells = _cells(text)
            if any(map(str.strip, cells)):
                yield line, delimiter, cells

    def headed(wanted: Sequence[str]) -> Iterator[_Header]:
        for line, delimiter, cells in lines():
            keys = list(map(_key, cells))
            yield from (_Header(line, delimiter, cells, keys.index(key)) for key in wanted if key in keys)

    def by_content() -> Iterator[_Header]:
        above: list[tuple[int, str, list[str]]] = []
        for line, delimiter, cells in lines():
            images = [column for column, cell in enumerate(cells) if is_image(cell.strip())]
            if len(images) > 1:
                raise fault(path, line, "several columns hold images' names; head the right one `image`")
            if images:  # Of the lines above, a title or a row of units has fewer different cells.
                unheaded = line - 1, delimiter, list(map(str, range(len(cells))))
                options = (
                    each
                    for each in above
                    if len(each[2]) >= len(cells) and len(set(each[2]) - {""}) >= min(2, len(cells))
                )
                yield _Header(
                    *max(options, key=lambda each: len(set(each[2]) - {""}), default=unheaded), images[0]
                )
            above.append((line, delimiter, cells))

    for headers in (headed(_IMAGE_HEADINGS), by_content(), headed(_ID_HEADINGS)):
        if header := next(headers, None):
            return header
    raise fault(path, None, "no column is named image, or holds images' names")


def _cells(line: str) -> tuple[str, list[str]]:
    """The delimiter that sets an image's name apart, or else gives the most cells; and those cells."""

    def split(delimiter: str) -> tuple[str, list[str]]:
        try:
            return delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error:
            return delimiter, []

    def fit(option: tuple[str, list[str]]) -> tuple[bool, int]:
        return len(option[1]) > 1 and any(is_image(c.strip()) for c in option[1] if "." in c), len(option[1])

    return max(map(split, ",;\t|"), key=fit)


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


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _key(heading: str) -> str:
    if heading.isalnum():
        return heading.lower()
    return re.sub(r"[-\s]+", "_", heading.strip().lstrip("#").strip().lower())
