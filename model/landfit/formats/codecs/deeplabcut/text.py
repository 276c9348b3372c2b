"""A table as CSV: a line of headings for each level of its columns, and then its rows."""

import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landfit.formats.codecs.deeplabcut.frame import LEVELS, DataFrame
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.numbers import number, parse_numbers
from landfit.formats.common.table import escape, image_cell, render_table, rows_of, unescape
from landfit.formats.common.text import fault, read_text

_START = re.compile(r'\s*"?scorer"? *([,;\t|])', re.IGNORECASE)
_TITLE_LINES = 50
_ROWS_AT_ONCE = 5000  # As text, cells take eight times the room of their numbers.


def read(file: AnnotationFile, path: Path) -> DataFrame:
    source, faults = io.StringIO(read_text(path), newline="").readlines(), dict[int, str]()
    starts = (
        (at, found[1]) for at, text in enumerate(source[:_TITLE_LINES]) if (found := _START.match(text))
    )
    if not (start := next(starts, None)):
        raise fault(path, None, "a DeepLabCut table starts with a line of scorers")
    rows = ((line, row) for line, row in rows_of(source, *start, faults) if any(map(str.strip, row)))
    first, columns = _header(rows, path)
    end, index, lines = first + len(columns), list[str](), list[int]()
    blocks: list[NDArray[np.float64]] = [np.empty((0, len(columns)))]
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        for line, row in block:
            if len(row) < end or any(map(str.strip, row[end:])):
                faults[line] = f"the row has {len(row)} cells, but the header has {end}"
        if whole := {line: row for line, row in block if line not in faults}:
            values, wrong = parse_numbers([row[first:end] for row in whole.values()], list(whole), path)
            faults |= wrong
            blocks.append(values[[line not in wrong for line in whole]])
            lines += (line for line in whole if line not in wrong)
            index += (
                "/".join(map(str.strip, row[:first])) for line, row in whole.items() if line not in wrong
            )
    for line in sorted(faults):
        file.leave_out(f"{file.name_of(path)}:{line}", faults[line])
    return DataFrame(columns, index, np.concatenate(blocks), lines)


def render(table: DataFrame) -> str:
    index = table.index_cells()
    gap = [""] * (len(index[0]) - 1 if index else 0)
    header = (
        [level, *gap, *map(escape, names)]
        for level, names in zip(table.levels, zip(*table.columns, strict=True), strict=True)
    )
    # pandas would take a first row of empty cells for a part of the header.
    body = (
        [*map(image_cell, cells), *(number(value) or "nan" * (not at) for value in row.tolist())]
        for at, (cells, row) in enumerate(zip(index, table.values, strict=True))
    )
    return render_table(chain(header, body))


def _header(rows: Iterator[tuple[int, list[str]]], path: Path) -> tuple[int, list[tuple[str, ...]]]:
    """How many columns the index takes, and the headings of the others."""
    levels = []
    for _, row in islice(rows, len(LEVELS)):
        levels.append([unescape(cell.strip()) for cell in row])
        if levels[-1][0].lower() == LEVELS[-1]:
            break
    used = [at for at, cell in enumerate(levels[-1]) if at and cell] if len(levels) > 2 else []
    if not used or levels[-1][0].lower() != LEVELS[-1] or min(map(len, levels)) <= used[-1]:
        raise fault(path, None, "its first lines must give each column's scorer, bodypart and coordinate")
    return used[0], list(zip(*(level[used[0] : used[-1] + 1] for level in levels), strict=True))
