"""Our own format: a row for each object, with `image`, any other columns, a box and `x0, y0, x1, ...`."""

import json
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

import numpy as np

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble, assemble_list
from landfit.formats.common.columns import BOX, NAMED, NUMBERED, Layout, find_layout
from landfit.formats.common.coordinates import OCCLUDED, Convention, off_markers
from landfit.formats.common.instances import confidences, object_ids, unlabelled
from landfit.formats.common.numbers import is_missing, listed, number, score_in, scores_in
from landfit.formats.common.paths import clean_name
from landfit.formats.common.report import POINTS_UNUSED
from landfit.formats.common.table import Table, escape, image_cell, read_table, render_table
from landfit.formats.common.text import fault
from landfit.formats.common.tracings import curves_cell, with_curves_in
from landfit.images import is_image
from landfit.records import Dataset, Instance, PointState, Sample, Scheme
from landfit.schemes import BUILT_IN, built_in_named, load_scheme

_STATES = {"occluded_points": PointState.OCCLUDED, "unlabelled_points": PointState.UNLABELLED}
_OURS = ("image", "instance_id", "point_names", "point_curves", "point_confidences", *BOX, *_STATES)


def read(file: AnnotationFile) -> Dataset:
    table = read_table(file.path)
    layout = find_layout(table)
    if not layout.points:
        raise fault(file.path, None, "it has no columns of points, such as x0 and y0")
    scheme, occludes = _scheme(table, list(layout.points)), "occluded_points" in table.keys
    scheme = with_curves_in(scheme, table.texts("point_curves"), file.path)
    return assemble(
        file, _records(file, table, layout, with_points=True), scheme, Convention(occludes=occludes)
    )


def read_list(file: AnnotationFile) -> tuple[Sample, ...]:
    """The images, fields and boxes of a table, without any points that it has."""
    table = read_table(file.path)
    layout = find_layout(table)
    file.report.add(POINTS_UNUSED, file.name, bool(layout.points))
    return assemble_list(file, list(_records(file, table, layout, with_points=False)))


def render(dataset: Dataset) -> str:
    count = len(dataset.scheme)
    rows = [(sample, each) for sample in dataset for each in sample.instances or [unlabelled(count)]]
    boxes = [[number(value) for value in each.box or [np.nan] * 4] for _, each in rows]
    keys = list(dict.fromkeys(key for sample in dataset for key in sample.fields))
    details = {
        "instance_id": [id for ids in object_ids(dataset.samples) or () for id in ids or [""]],
        **{key: [box[index] for box in boxes] for index, key in enumerate(BOX)},
        "score": ["" if each.score is None else number(each.score) for _, each in rows],
        "point_confidences": [listed(confidences(each)) for _, each in rows],
        **{key: [_listed(each, state) for _, each in rows] for key, state in _STATES.items()},
        "point_names": [_names_to_keep(dataset.scheme, keys)] + [""] * (len(rows) - 1),
        "point_curves": [curves_cell(dataset.scheme)] + [""] * (len(rows) - 1),
    }
    details = {key: cells for key, cells in details.items() if any(cells[: len(rows)])}
    columns = {"image": [image_cell(sample.name) for sample, _ in rows]}
    for key in keys:
        taken = key.lower() in (*_OURS, *details) or NUMBERED.fullmatch(key.lower())
        columns[f"{key}_field" if taken else key] = [sample.fields.get(key, "") for sample, _ in rows]
    columns |= details
    header = [*map(escape, columns), *(f"{axis}{index}" for index in range(count) for axis in "xy")]
    body = (
        [*map(escape, cells), *map(number, off_markers(instance.shape).ravel().tolist())]
        for (_, instance), *cells in zip(rows, *columns.values(), strict=True)
    )
    return render_table([header]) + render_table(body)


def _listed(instance: Instance, state: PointState) -> str:
    points = np.flatnonzero(instance.states == state.value).tolist()
    return " ".join(map(str, points)) if points and instance.known.any() else ""


def _names_to_keep(scheme: Scheme, fields: list[str]) -> str:
    """Written once, in the first row: a built-in scheme's name, or else the points' names.

    Numbers need no names, unless fields such as `gaze_x` could be taken for the points.
    """
    if scheme.points == Scheme.numbered(len(scheme)).points and not any(map(NAMED.fullmatch, fields)):
        return ""
    built_in = built_in_named(scheme.points)
    if built_in and built_in.points == scheme.points:
        return built_in.name
    return json.dumps(scheme.points, ensure_ascii=False)


def _scheme(table: Table, headings: list[str]) -> Scheme:
    if written := set(table.texts("point_names")) - {""}:
        lists = set()
        for cell in written:
            with suppress(ValueError, TypeError):
                lists.add(load_scheme(cell).points if cell in BUILT_IN else tuple(map(str, json.loads(cell))))
        if len(lists) == 1 and len(names := lists.pop()) == len(headings):
            return Scheme.named(names)
        raise fault(table.path, None, f"point_names must hold one list of {len(headings)} names")
    if all(map(str.isdecimal, headings)):
        return Scheme.numbered(len(headings))
    return Scheme.named(headings)


def _scores(table: Table, faults: Container[int]) -> list[float | None] | None:
    """The `score` column, unless it is something of the user's own."""
    if "score" not in table.keys:
        return None
    cells = [
        "" if line in faults else cell for line, cell in zip(table.lines, table.texts("score"), strict=True)
    ]
    scores = list(map(score_in, cells))
    return scores if all(s is not None or is_missing(c) for s, c in zip(scores, cells, strict=True)) else None


def _records(file: AnnotationFile, table: Table, layout: Layout, *, with_points: bool) -> Iterator[Record]:
    box_columns = layout.box.columns if layout.box else []
    point_columns = [column for pair in layout.points.values() for column in pair]
    values, faults = table.numbers(box_columns + point_columns * with_points)
    boxes = values[:, : len(box_columns)]
    if layout.box and layout.box.corners:
        boxes[:, 2:] -= boxes[:, :2]
    points = np.full((len(values), len(layout.points) * with_points, 3), np.nan)
    points[..., :2] = values[:, len(box_columns) :].reshape(points[..., :2].shape)
    if layout.flags is not None and with_points:
        points[..., 2] = layout.flags
    has_box = np.asarray(~np.isnan(boxes).all(axis=1))
    has_points = np.asarray(~np.isnan(points[..., :2]).all(axis=(1, 2)))

    images, ids = table.texts("image"), table.texts("instance_id")
    faults |= table.faults | _not_images(file, table, images)
    scores = _scores(table, faults)
    ours = {table.keys[key] for key in (*_OURS, *["score"] * bool(scores)) if key in table.keys}
    fields = table.fields(ours | {*box_columns, *point_columns, *layout.flag_columns})
    for line in sorted(faults):
        file.leave_out(f"{file.name}:{line}", faults[line])
    position = {name: index for index, name in enumerate(layout.points)}
    sure = table.texts("point_confidences")
    numbered = {key: table.texts(key) for key in _STATES if key in table.keys and with_points}
    for row, line in enumerate(table.lines):
        if line in faults:
            continue
        with file.record(source := f"{file.name}:{line}"):
            states = {key: _points_in(cells[row], key, position) for key, cells in numbered.items()}
            if occluded := states.get("occluded_points"):
                points[row, occluded, 2] = OCCLUDED
            yield Record(
                source,
                images[row],
                fields[row],
                points[row] if has_box[row] or has_points[row] else None,
                boxes[row].tolist() if has_box[row] else None,
                scores[row] if scores and has_points[row] else None,
                ids[row],
                unlabelled=states.get("unlabelled_points", ()),
                confidences=scores_in(sure[row]),
            )


def _points_in(cell: str, key: str, position: dict[str, int]) -> list[int]:
    names = [re.sub(r"(?<=\d)[.,]0+$", "", name) for name in cell.split()]  # pandas saves 3 as 3.0.
    if unknown := [name for name in names if name not in position]:
        raise ValueError(f"{key} lists {unknown[0]!r}, which is not a point")
    return [position[name] for name in names]


def _not_images(file: AnnotationFile, table: Table, names: list[str]) -> dict[int, str]:
    """The rows of totals or means, which would otherwise pass for shapes."""
    odd = {
        line: (clean_name(name),)
        for line, name in zip(table.lines, names, strict=True)
        if name and not is_image(name) and not PurePosixPath(name).suffix
    }
    if not any(map(is_image, names)):
        return {}
    found = file.finder.find(odd.values())
    return {
        line: f"{name[0][:40]!r} is not the name of an image"
        for line, name in odd.items()
        if name not in found
    }
