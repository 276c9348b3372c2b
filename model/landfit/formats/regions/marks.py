"""Regions as marks in pixels: the points and boxes that were drawn, and how they were tied together."""

import cmath
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from landfit.formats.common import coordinates
from landfit.formats.common.grouping import Mark, Spot
from landfit.formats.common.loose_points import CONFIDENCE, KIND, SCORE
from landfit.formats.regions.tags import (
    OCCLUDED,
    Point,
    Region,
    Tags,
    fill_gaps,
    on_image,
    vector_contours,
    vertex_name,
)
from landfit.records import MAX_COORDINATE, Box, Scheme, Size
from landfit.schemes import BUILT_IN, load_scheme

BOX_TYPES = ("rectanglelabels", "rectangle")
_UNMOVED_PIXELS = 0.01
_NO_LABEL = "point"


class Drawing(NamedTuple):
    marks: list[Mark]
    relations: list[tuple[str, str]]
    unread: Counter[str]
    """What gave no mark, by kind."""


def owner_of(region: Region) -> str | None:
    """The id of the instance for which we made this region; None for one drawn by hand."""
    owner, colon, _ = str(region.get("id", "")).partition(":")
    return unquote(owner) if colon else None


def labels_in(regions: Sequence[Region]) -> Iterator[str]:
    """The name of each point."""
    labels = _separate_labels(regions)
    for region in regions:
        if region.get("type") in ("keypointlabels", "keypoint"):
            yield str(_labels(region, labels)[0])
        elif region.get("type") == "vectorlabels":
            yield from filter(None, map(vertex_name, region["value"]["vertices"]))


def read_marks(regions: Sequence[Region], scheme: Scheme | None, size: Size | None, tags: Tags) -> Drawing:
    """Without a size, each region's own is used. The scheme names the vertices that were added by hand."""
    marks, relations, unread = drawing = Drawing([], [], Counter())
    known, labels = set(scheme.points if scheme else ()), _separate_labels(regions)
    hidden = {
        region["id"]
        for region in regions
        if region.get("from_name") == tags.occluded and OCCLUDED in region["value"].get("choices", ())
    }
    for region in regions:
        kind, id = region.get("type"), region.get("id")
        mark = Mark(str(id or ""), {}, None, str(region.get("parentID") or ""), owner_of(region) or "", {})
        if kind in ("keypointlabels", "keypoint"):
            names = _labels(region, labels)
            name = names[0] if len(names) == 1 else next((each for each in names if each in known), names[0])
            mark.points = _spots(region, [(str(name), region["value"])], size, id in hidden, unread)
        elif kind == "vectorlabels":
            mark.points = _spots(region, _vertices(region, scheme, unread), size, id in hidden, unread)
        elif kind in BOX_TYPES and region.get("from_name") == tags.box:
            mark.box = _box(region, size)
            mark.details[KIND] = str(
                next(iter(region["value"].get("rectanglelabels") or labels.get(id, [""])))
            )
        elif kind == "relation":
            relations.append((str(region.get("from_id")), str(region.get("to_id"))))
        elif kind != "labels" and region.get("from_name") not in (tags.occluded, "verdict"):
            unread["Results of other kinds left out"] += 1
        if mark.group and region.get("score") is not None:
            mark.details[SCORE] = str(region["score"])
        if mark.points or mark.box:
            marks.append(mark)
    return drawing


def _separate_labels(regions: Sequence[Region]) -> dict[Any, list[str]]:
    """By region, what a `Labels` tag beside a plain `KeyPoint` or `Rectangle` calls it."""
    labelled = (region for region in regions if region.get("type") == "labels")
    return {each.get("id"): each["value"]["labels"] for each in labelled if each["value"].get("labels")}


def _labels(region: Region, separate: dict[Any, list[str]]) -> list[str]:
    value = region["value"]
    return value.get("keypointlabels") or value.get("labels") or separate.get(region.get("id")) or [_NO_LABEL]


def _vertices(region: Region, scheme: Scheme | None, unread: Counter[str]) -> list[tuple[str, Any]]:
    vertices = region["value"]["vertices"]
    names = list(map(vertex_name, vertices))
    if not all(names):
        built_in = (each for each in map(load_scheme, BUILT_IN) if set(names) - {""} <= set(each.points))
        scheme = scheme or (next(built_in, None) if any(names) else None)
        if scheme and (contour := vector_contours(scheme).get(region["from_name"])):
            index = {name: point for point, name in enumerate(scheme.points)}
            points = fill_gaps([index.get(name) for name in names], vertices, *contour)
            names = [
                name if at is None else scheme.points[at] for name, at in zip(names, points, strict=True)
            ]
        if count := names.count(""):
            unread["Vertices left out, as no scheme (--scheme) has a point for them"] += count
    return [(name, vertex) for name, vertex in zip(names, vertices, strict=True) if name]


def _spots(
    region: Region, named: list[tuple[str, Any]], size: Size | None, hidden: bool, unread: Counter[str]
) -> dict[str, Spot]:
    scale, meta, spots = _scale(region, size), region.get("meta") or {}, dict[str, Spot]()
    for name, value in named:
        if (x := value.get("x")) is None or (y := value.get("y")) is None or math.isnan(float(x)):
            unread["Points with no position, read as absent"] += 1
        elif x == y and x and x in coordinates.MARKERS:  # In the editor, 0 0 is the image's corner.
            unread[coordinates.MARKED] += 1
        else:
            flag = coordinates.OCCLUDED if hidden or name in meta.get(OCCLUDED, ()) else coordinates.VISIBLE
            x, y = _pixels(
                float(x), float(y), scale, meta["outside"].get(name) if "outside" in meta else None
            )
            spots[name] = (x, y, flag, float(meta[CONFIDENCE])) if CONFIDENCE in meta else (x, y, flag)
    return spots


def _box(region: Region, size: Size | None) -> Box:
    value, scale, outside = (
        region["value"],
        _scale(region, size),
        (region.get("meta") or {}).get("outside", {}),
    )
    x, y, width, height = (float(value[key]) for key in ("x", "y", "width", "height"))
    start = complex(*_pixels(x, y, scale, outside.get("start")))
    sides = complex(*_pixels(x + width, y + height, scale, outside.get("end"))) - start
    turn = cmath.rect(1, math.radians(float(value.get("rotation") or 0)))
    if not cmath.isfinite(turn):
        raise ValueError("its rotation is not a number")
    corners = [start + turn * side for side in (0, sides.real, sides.imag * 1j, sides)]
    xs, ys = [each.real for each in corners], [each.imag for each in corners]
    return Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


def _scale(region: Region, size: Size | None) -> Point:
    """Pixels for each percent."""
    width, height = size or (float(region["original_width"]), float(region["original_height"]))
    if not (width > 0 and height > 0):
        raise ValueError("its image has no size")
    return width / 100, height / 100


def _pixels(x: float, y: float, scale: Point, outside: Sequence[float] | None) -> Point:
    """`outside` is the true place of a point that was sent on the edge. It holds until the point is moved."""
    if outside:
        sent = on_image(true := [float(each) for each in outside])
        if math.hypot((x - sent["x"]) * scale[0], (y - sent["y"]) * scale[1]) <= _UNMOVED_PIXELS:
            x, y = true
    place = x * scale[0] - 0.5, y * scale[1] - 0.5
    if not math.hypot(*place) < MAX_COORDINATE:
        raise ValueError(f"{x}, {y} is not a position")
    return place
