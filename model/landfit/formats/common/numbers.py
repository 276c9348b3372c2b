"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.text import fault

_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "."))
_GROUPING = str.maketrans({"\N{MINUS SIGN}": "-", "'": None, " ": None, "\xa0": None, "\u202f": None})
_SPELLINGS = {
    mark: re.compile(rf"[-+]?(?=\{mark}?\d)(\d*|[1-9]\d?(\{group}\d{{3}})+)(\{mark}\d*)?([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}
_PLAIN = {".": str.maketrans("", "", ","), ",": str.maketrans(",", ".", ".")}


class Numbers(NamedTuple):
    values: NDArray[np.float64]
    """NaN where a cell is empty, and in a row that has a fault."""
    faults: dict[int, str]
    """By line, why it cannot be read."""


def parse_lines(lines: Sequence[tuple[int, str]], width: int, path: Path) -> Numbers:
    """Numbered lines, each of `width` numbers."""
    rows, faults = [], {}
    for line, text in lines:
        rows.append(split_numbers(text))
        if len(rows[-1]) != width:
            rows[-1], faults[line] = [""] * width, f"expected {width} numbers, but found {text[:40]!r}"
    numbers = parse_numbers(rows, [line for line, _ in lines], path)
    return Numbers(numbers.values.reshape(len(rows), width), numbers.faults | faults)


def split_numbers(text: str) -> list[str]:
    cells = re.split(r",?[\s;]+", text.rstrip(";")) if "," in text or ";" in text else text.split()
    return cells[0].split(",") if len(cells) == 1 else cells


def parse_numbers(rows: Sequence[Sequence[str]], lines: Sequence[int], path: Path) -> Numbers:
    """Rows of equal length. One decimal mark holds for them all."""
    try:
        return Numbers(np.array([[float(cell or "nan") for cell in row] for row in rows], np.float64), {})
    except ValueError:
        mark = _decimal_mark(rows, lines, path)
    values, faults = np.full((len(rows), len(rows[0])), np.nan), {}
    for index, (line, row) in enumerate(zip(lines, rows, strict=True)):
        try:
            values[index] = [_local_number(cell, mark) for cell in row]
        except ValueError as error:
            faults[line] = str(error)
    return Numbers(values, faults)


def _decimal_mark(rows: Sequence[Sequence[str]], lines: Sequence[int], path: Path) -> str:
    """The mark with which more rows can be read."""
    if not any("," in "".join(row) for row in rows):
        return "."
    votes, doubt = Counter[str](), None
    for line, row in zip(lines, rows, strict=True):
        shown = set[str]()
        for cell in (cell.translate(_GROUPING) for cell in row):
            marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
            shown.update(marks if len(marks) == 1 else ())
            if "," in cell and marks and not doubt:
                cause = "could mark decimals or thousands" if marks[1:] else "is not the only decimal mark"
                doubt = fault(path, line, f"the comma in {cell!r} {cause}")
        votes.update(shown)
    if doubt and votes["."] == votes[","]:
        raise doubt
    return max(".,", key=votes.__getitem__)


def _local_number(cell: str, mark: str) -> float:
    if is_missing(cell):
        return np.nan
    text = unicodedata.normalize("NFKC", cell.strip()).translate(_GROUPING)
    if _SPELLINGS[mark].fullmatch(text):
        return float(text.translate(_PLAIN[mark]))
    other = any(spelling.fullmatch(text) for spelling in _SPELLINGS.values())
    raise ValueError(
        f"{cell[:40]!r} {'has another decimal mark than the rest' if other else 'is not a number'}"
    )


def score_in(cell: str) -> float | None:
    """The number in a cell, with either decimal mark, if it is one from 0 to 1."""
    try:
        value = _local_number(cell.replace(",", "."), ".")
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None


def listed(values: Sequence[float | None]) -> str:
    """Scores or confidences in one cell, with spaces between."""
    return " ".join("nan" if each is None else number(each) for each in values)


def scores_in(cell: str) -> list[float | None]:
    """What `listed` wrote."""
    try:
        return [value if 0 <= value <= 1 else None for value in map(float, cell.split())]
    except ValueError:
        return list(map(score_in, cell.split()))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def number(value: float, decimals: int = 4) -> str:
    """The number with no trailing zeros; empty for NaN."""
    return "" if value != value else f"{value:z.{decimals}f}".rstrip("0").rstrip(".")
