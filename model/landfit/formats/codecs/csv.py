"""Our own format: a row for each object, with `image`, any other columns, a box and `x0, y0, x1, ...`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from landfit.formats.common.instances import gather, unlabelled
from landfit.formats.common.paths import ImageFinder, exists
from landfit.formats.common.table import Table, escape, image_cell, number, read_table, render_table
from landfit.formats.common.text import fault
from landfit.images import is_image
from landfit.records import Box, Dataset, Instance, PointState, Sample, Scheme
from landfit.schemes import BUILT_IN, built_in_named, load_scheme

_BOX = ("box_x", "box_y", "box_w", "box_h")
_STATES = {"occluded_points": PointState.OCCLUDED, "unlabelled_points": PointState.UNLABELLED}
_OURS = ("image", "instance_id", "point_names", *_BOX, *_STATES)
_NUMBERED = re.compile(r"([xy])[_.]?(\d{1,9})")
_NAMED = re.compile(r"(?P<name>.+)[-_. ](?P<axis>[xy])|(?P<axis2>[xy])[-_. ](?P<name2>.+)", re.IGNORECASE)


def read(path: Path, scheme: Scheme | None) -> Dataset:
    table = read_table(path)
    points = _point_columns(table)
    if not points:
        raise fault(path, None, "it has no columns of points, such as x0 and y0")
    return Dataset(_scheme(table, list(points)), _samples(table, points, with_points=True))


def read_list(path: Path) -> tuple[Sample, ...]:
    """The images, fields and boxes of a table, without any points that it has."""
    table = read_table(path)
    return _samples(table, _point_columns(table), with_points=False)


def render(dataset: Dataset) -> str:
    count = len(dataset.scheme)
    rows = [
        (sample, instance, index)
        for sample in dataset
        for index, instance in enumerate(sample.instances or [unlabelled(count)])
    ]
    boxes = [[number(value) for value in each.box or [np.nan] * 4] for _, each, _ in rows]
    details = {
        "instance_id": [each.id * (each.id != str(index)) for _, each, index in rows],
        **{key: [box[index] for box in boxes] for index, key in enumerate(_BOX)},
        "score": ["" if each.score is None else number(each.score) for _, each, _ in rows],
        **{key: [_listed(each, state) for _, each, _ in rows] for key, state in _STATES.items()},
        "point_names": [_names_to_keep(dataset.scheme)] + [""] * (len(rows) - 1),
    }
    details = {key: cells for key, cells in details.items() if any(cells[: len(rows)])}
    columns = {"image": [image_cell(sample.name) for sample, _, _ in rows]}
    for key in dict.fromkeys(key for sample in dataset for key in sample.fields):
        taken = key.lower() in (*_OURS, *details) or _NUMBERED.fullmatch(key.lower())
        columns[f"{key}_field" if taken else key] = [sample.fields.get(key, "") for sample, _, _ in rows]
    columns |= details
    header = [*map(escape, columns), *(f"{axis}{index}" for index in range(count) for axis in "xy")]
    body = (
        [*map(escape, cells), *map(number, instance.shape.ravel().tolist())]
        for (_, instance, _), *cells in zip(rows, *columns.values(), strict=True)
    )
    return render_table([header]) + render_table(body)


def _listed(instance: Instance, state: PointState) -> str:
    return " ".join(map(str, np.flatnonzero(instance.states == state))) if instance.known.any() else ""


def _names_to_keep(scheme: Scheme) -> str:
    """Written once, in the first row: a built-in scheme's name, or else the points' names."""
    if scheme.points == Scheme.numbered(len(scheme)).points:
        return ""
    built_in = built_in_named(scheme.points)
    if built_in and built_in.points == scheme.points:
        return built_in.name
    return json.dumps(scheme.points, ensure_ascii=False)


def _point_columns(table: Table) -> dict[str, list[int]]:
    """Each point's x and y columns, by its number, or else by its name (`nose_x` or `x_nose`)."""
    axes: dict[str, dict[str, int]] = {}
    numbered = [(int(m[2]), m[1], at) for key, at in table.keys.items() if (m := _NUMBERED.fullmatch(key))]
    for index, axis, column in sorted(numbered):
        if axes.setdefault(str(index), {}).setdefault(axis, column) != column:
            raise fault(table.path, None, f"two columns hold {axis}{index}")
    if axes:
        first = min(1, int(next(iter(axes))))
        for index, axis in ((index, axis) for index in range(first, first + len(axes)) for axis in "xy"):
            if axis not in axes.get(str(index), ()):
                raise fault(table.path, None, f"the column {axis}{index} is missing")
    else:
        for key, column in table.keys.items():
            if key not in _BOX and (m := _NAMED.fullmatch(table.headings[column])):
                axes.setdefault(m["name"] or m["name2"], {})[(m["axis"] or m["axis2"]).lower()] = column
    return {name: [pair["x"], pair["y"]] for name, pair in axes.items() if len(pair) == 2}


def _scheme(table: Table, headings: list[str]) -> Scheme:
    if written := set(table.texts("point_names")) - {""}:
        cell = written.pop()
        names = load_scheme(cell).points if cell in BUILT_IN else json.loads(cell)
        if written or len(names) != len(headings):
            raise fault(table.path, None, f"point_names must hold one list of {len(headings)} names")
        return Scheme.named(map(str, names))
    if all(map(str.isdecimal, headings)):
        return Scheme.numbered(len(headings))
    return Scheme.named(headings)


def _scores(table: Table) -> list[float | None] | None:
    """The `score` column, unless it is something of the user's own."""
    try:
        scores = [float(cell.replace(",", ".")) if cell else None for cell in table.texts("score")]
    except ValueError:
        return None
    return scores if all(score is None or 0 <= score <= 1 for score in scores) else None


def _instances(table: Table, points: dict[str, list[int]]) -> Iterator[Instance | None]:
    box_columns = [table.keys[key] for key in _BOX if key in table.keys]
    if 0 < len(box_columns) < 4:
        raise fault(table.path, None, f"a box needs all of the columns {', '.join(_BOX)}")
    values = table.numbers([*box_columns, *(column for pair in points.values() for column in pair)])
    scores = _scores(table) or [None] * len(values)
    ids = table.texts("instance_id")
    listed = {key: table.texts(key) for key in _STATES if points}
    position = {name: index for index, name in enumerate(points)}
    for row, line in enumerate(table.lines):
        sides, shape = values[row, : len(box_columns)], values[row, len(box_columns) :].reshape(-1, 2)
        box = None if np.isnan(sides).all() else Box(*sides.tolist())
        if box and not (np.isfinite(sides).all() and min(box.width, box.height) >= 0):
            raise fault(table.path, line, "a box needs all four numbers, and a size that is not negative")
        missing = np.isnan(shape)
        for index in np.flatnonzero(missing[:, 0] != missing[:, 1]):
            raise fault(table.path, line, f"point {list(points)[index]} has only one of x and y")
        if missing.all():
            yield unlabelled(len(points), box, ids[row]) if box else None
            continue
        instance = Instance.from_shape(
            shape, placed=scores[row] is None, id=ids[row], box=box, score=scores[row]
        )
        for key, cells in listed.items():
            for name in cells[row].split():
                if name not in position:
                    raise fault(table.path, line, f"{key} lists {name!r}, which is not a point")
                if missing[position[name], 0] == (_STATES[key] == PointState.UNLABELLED):
                    instance.states[position[name]] = _STATES[key]
        yield instance


def _samples(table: Table, points: dict[str, list[int]], *, with_points: bool) -> tuple[Sample, ...]:
    used = {column for pair in points.values() for column in pair}
    ours = _OURS if _scores(table) is None else (*_OURS, "score")
    fields = table.fields(used | {table.keys[key] for key in ours if key in table.keys})
    finder, images = ImageFinder(table.path), table.texts("image")
    samples = gather(
        finder.sample(images[row], filter(None, [instance]), fields[row])
        for row, instance in enumerate(_instances(table, points if with_points else {}))
    )
    # A row of totals or means would otherwise pass for a shape.
    if (
        samples
        and any(map(is_image, images))
        and not (is_image(images[-1]) or exists(finder.find(images[-1])))
    ):
        raise fault(table.path, table.lines[-1], f"{images[-1][:40]!r} is not the name of an image")
    return samples
