"""Numbers as people spell them, and as we do."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.faults import fault

MAX_COORDINATE = 1e9

_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"))
_GROUPING = str.maketrans({"\N{MINUS SIGN}": "-", "'": None, " ": None, "\xa0": None, "\u202f": None})
_SPELLINGS = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d?(\{group}\d{{3}})+)(\{mark}\d*)?([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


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
    marks, doubt = {".", ","}, None
    for line, row in zip(lines, cells, strict=True):
        for cell in filter(None, row):
            possible = {mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)}
            if not possible or not re.match(r"[-+]?[.,]?\d", cell):
                raise fault(path, line, f"{cell[:40]!r} is not a number")
            if not (marks := marks & possible):
                raise fault(path, line, f"{cell[:40]!r} has another decimal mark than the numbers before it")
            if "," in cell and not doubt:
                doubt = fault(path, line, f"the comma in {cell!r} could mark decimals or thousands")
    if len(marks) == 2 and doubt:
        raise doubt
    plain = str.maketrans({",": None} if "." in marks else {".": None, ",": "."})
    return np.array([[float(cell.translate(plain) or "nan") for cell in row] for row in cells])


def number(value: float, decimals: int = 4) -> str:
    """A short spelling, empty for NaN."""
    return "" if value != value else f"{value:z.{decimals}f}".rstrip("0").rstrip(".")
