"""Which columns of a table hold points, their flags and a box."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.coordinates import OCCLUDED, VISIBLE
from landfit.formats.common.numbers import parse_numbers
from landfit.formats.common.table import Table
from landfit.formats.common.text import fault

BOX = ("box_x", "box_y", "box_w", "box_h")
NUMBERED = re.compile(r"([xy])[_.]?(\d{1,9})")
NAMED = re.compile(r"(?P<name>.+)[-_. ](?P<axis>[xy])|(?P<axis2>[xy])[-_. ](?P<name2>.+)", re.IGNORECASE)
_FLAGS = r"v|vis|visible|visibility|conf|confidence|likelihood|score|occ|occluded"
_FLAG = re.compile(rf"(?P<name>.+)[_.](?P<flag>{_FLAGS})|(?P<flag2>{_FLAGS})(?:[_.]|(?=\d))(?P<name2>.+)")
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_SIDES = (("x", "y", "w", "h"), ("x", "y", "width", "height"), ("left", "top", "width", "height"))
_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
    ("min_x", "min_y", "max_x", "max_y"),
    ("left", "top", "right", "bottom"),
)


class BoxColumns(NamedTuple):
    columns: list[int]
    corners: bool
    """Whether the last two are the far corner, and not the width and height."""


class Layout(NamedTuple):
    points: dict[str, list[int]]
    """Each point's x and y columns, by its name or number."""
    box: BoxColumns | None
    flag_columns: list[int]
    flags: NDArray[np.float64] | None
    """By row and point, COCO's flag or a confidence."""


def find_layout(table: Table) -> Layout:
    boxes = list(_boxes(table))
    taken = {column for box in boxes for column in box.columns}
    numbered = _numbered(table)
    named = _named(table, taken) if len(numbered) in (0, 2) else {}
    corners = [column for pair in numbered.values() for column in pair]
    may_be_box = len(numbered) == 2 and named and not boxes and "point_names" not in table.keys
    if may_be_box and _is_box(table, corners, named):
        boxes, numbered = [BoxColumns(corners, corners=True)], {}
    box = boxes[0] if boxes else None
    if points := numbered or named:
        return Layout(points, box, *_flags(table, list(points)))
    return _bare_layout(table, box)


def _boxes(table: Table) -> Iterator[BoxColumns]:
    """Ours first, then any four columns with a box's usual headings after one prefix."""
    if ours := [table.keys[key] for key in BOX if key in table.keys]:
        if len(ours) == 4:
            yield BoxColumns(ours, corners=False)
        elif not {"box_width", "box_height"} <= table.keys.keys():
            raise fault(table.path, None, f"a box needs all of the columns {', '.join(BOX)}")
    keys = [key for key in table.keys if not NUMBERED.fullmatch(key)]
    for form in (*_SIDES, *_CORNERS, ("box_x1", "box_y1", "box_x2", "box_y2")):
        for prefix in (key.removesuffix(form[3]) for key in keys if key.endswith(form[3])):
            if all(prefix + side in table.keys for side in form):
                yield BoxColumns([table.keys[prefix + side] for side in form], form not in _SIDES)


def _numbered(table: Table) -> dict[str, list[int]]:
    """`x0, y0, ...` or `X1, Y1, ...`."""
    found: dict[tuple[int, str], int] = {}
    for key, column in table.keys.items():
        if (m := NUMBERED.fullmatch(key)) and found.setdefault((int(m[2]), m[1]), column) != column:
            raise fault(table.path, None, f"two columns hold {m[1]}{int(m[2])}")
    numbers = {number for number, _ in found}
    first = min(1, *numbers) if numbers else 0
    wanted = range(first, first + len(numbers))
    for number, axis in ((number, axis) for number in wanted for axis in "xy"):
        if (number, axis) not in found:
            raise fault(table.path, None, f"the column {axis}{number} is missing")
    return {str(number): [found[number, "x"], found[number, "y"]] for number in wanted}


def _named(table: Table, taken: set[int]) -> dict[str, list[int]]:
    """`nose_x, nose_y` or `x_nose, y_nose`."""
    names, axes = dict[str, str](), dict[str, dict[str, int]]()
    for key, column in table.keys.items():
        if key != "image" and column not in taken and (m := NAMED.fullmatch(table.headings[column])):
            name = m["name"] or m["name2"]
            name = names.setdefault(_plain(name), name)
            axes.setdefault(name, {})[(m["axis"] or m["axis2"]).lower()] = column
    return {name: [pair["x"], pair["y"]] for name, pair in axes.items() if len(pair) == 2}


def _is_box(table: Table, corners: list[int], named: dict[str, list[int]]) -> bool:
    """Whether `x1, y1, x2, y2` are a box round the named points. If they are no box, they are the points."""
    values = table.numbers([*corners, *(column for pair in named.values() for column in pair)]).values
    low, high, points = np.split(values.reshape(len(values), len(named) + 2, 2), [1, 2], axis=1)
    if 2 * (high < low).any(axis=2).sum() > len(values):
        return False
    if 2 * ((points < low) | (points > high)).any(axis=2).sum() > np.isfinite(points[..., 0]).sum():
        headings = ", ".join(table.headings[column] for column in corners)
        cause = f"{headings} could be two points or a box; rename them, or the columns of {next(iter(named))}"
        raise fault(table.path, None, cause)
    return True


def _flags(table: Table, points: list[str]) -> tuple[list[int], NDArray[np.float64] | None]:
    """The columns such as `v0` or `nose_visible`, if every point has one and they hold flags."""
    families: dict[str, dict[str, int]] = {}
    for key, column in table.keys.items():
        if not NUMBERED.fullmatch(key) and (m := _FLAG.fullmatch(key)):
            families.setdefault(m["flag"] or m["flag2"], {})[_plain(m["name"] or m["name2"])] = column
    for family, found in families.items():
        if all(_plain(name) in found for name in points):
            columns = [found[_plain(name)] for name in points]
            cells = [[_WORDS.get(row[at].strip().lower(), row[at]) for at in columns] for row in table.rows]
            flags, faults = parse_numbers(cells, table.lines, table.path)
            if cells and 2 * (len(faults) + (np.abs(flags) > VISIBLE).any(axis=-1).sum()) <= len(cells):
                table.faults.update(faults)
                return columns, np.where(flags > 0, OCCLUDED, VISIBLE) if "occ" in family else flags
    return [], None


def _bare_layout(table: Table, box: BoxColumns | None) -> Layout:
    """Columns that are only counted: x and y in turn, each pair perhaps followed by its flag."""
    columns = [column for key, column in table.keys.items() if key.isdecimal()]
    if not columns:
        return Layout({}, box, [], None)
    values = table.numbers(columns).values
    thirds = values[:, 2::3]
    flagged = len(columns) % 3 == 0 and bool((np.isin(thirds, (0, 1, 2)) | np.isnan(thirds)).all())
    step = 3 if flagged else 2
    if len(columns) % step:
        raise fault(
            table.path, None, f"its {len(columns)} unnamed columns are not pairs; head them x0, y0 and so on"
        )
    points = {str(at // step): columns[at : at + 2] for at in range(0, len(columns), step)}
    return Layout(points, box, columns[2::3], thirds) if flagged else Layout(points, box, [], None)


def _plain(name: str) -> str:
    """A point's name without what may differ between its columns."""
    return re.sub(r"[-_.\s]+", "_", name.lower()).lstrip("0")
