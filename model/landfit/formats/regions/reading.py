"""From regions to instances, with whatever an annotator added, moved or deleted."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote

import numpy as np

from landfit.formats.common.instances import unlabelled
from landfit.formats.common.text import reading
from landfit.formats.regions.tags import (
    DEFAULT_TAGS,
    OCCLUDED,
    Point,
    Region,
    Size,
    Tags,
    fill_gaps,
    on_image,
    vector_contours,
    vertex_name,
)
from landfit.records import MAX_COORDINATE, Box, Instance, PointState, Scheme

_UNMOVED_PIXELS = 0.01

_Marks: TypeAlias = dict[int, tuple[Point, bool]]
"""By point, its place in pixels and whether it is occluded."""


def from_regions(
    regions: Iterable[Region],
    scheme: Scheme,
    size: Size | None = None,
    *,
    tags: Tags = DEFAULT_TAGS,
) -> tuple[Instance, ...]:
    """The instances in a `result`, in either layout. A point with no region is absent."""
    with reading("A region"):
        return _gather(list(regions), scheme, size, tags)


def owner_of(region: Region) -> str | None:
    """The id of the instance for which we made this region; None for one drawn by hand."""
    owner, colon, _ = str(region.get("id", "")).partition(":")
    return unquote(owner) if colon else None


@dataclass
class _Object:
    box: Box | None = None
    marks: _Marks = field(default_factory=dict)

    def claim(self, marks: _Marks) -> tuple[bool, bool, float]:
        """Least for the object that hand-added marks belong to: nearby, lacking them, and then nearest."""
        x, y, width, height = self.box or Box.around(np.array([place for place, _ in self.marks.values()]))
        place = np.mean([place for place, _ in marks.values()], axis=0)
        distance = math.dist(place, (x + width / 2, y + height / 2)) / max(width, height, 1)
        return distance > 1, not self.marks.keys().isdisjoint(marks), distance

    def instance(self, id: str, count: int) -> Instance:
        if not self.marks:
            return unlabelled(count, self.box, id)
        shape = np.full((count, 2), np.nan)
        shape[list(self.marks)] = [place for place, _ in self.marks.values()]
        instance = Instance.from_shape(shape, id=id, box=self.box)
        instance.states[[point for point, (_, hidden) in self.marks.items() if hidden]] = PointState.OCCLUDED
        return instance


def _gather(regions: list[Region], scheme: Scheme, size: Size | None, tags: Tags) -> tuple[Instance, ...]:
    objects = defaultdict[str, _Object](_Object)
    owners = {}
    for index, region in enumerate(regions):
        if region.get("type") in ("rectanglelabels", "rectangle") and region.get("from_name") == tags.box:
            owner = owners[region.get("id")] = owner_of(region) or str(region.get("id", f"box{index}"))
            objects[owner] = _Object(_Reader.of(region, size).box())
    present = {region.get("id") for region in regions}
    loose = []
    for region, marks in _marks(regions, scheme, size, tags):
        parent = region.get("parentID")
        if parent and parent not in present:
            continue  # Its box was deleted.
        if id := (parent and owners.get(parent)) or owner_of(region):
            objects[id].marks.update(marks)
        else:
            loose.append(marks)
    for marks in loose:
        candidates = list(objects.values()) or [objects["0"]]
        claims = [each.claim(marks) for each in candidates] if len(candidates) > 1 else [(False, False, 0.0)]
        candidates[claims.index(min(claims))].marks.update(marks)
    return tuple(found.instance(id, len(scheme)) for id, found in objects.items())


def _marks(
    regions: list[Region], scheme: Scheme, size: Size | None, tags: Tags
) -> Iterator[tuple[Region, _Marks]]:
    """Each region that holds points of the scheme, with those points."""
    index = {name: point for point, name in enumerate(scheme.points)}
    vectors = vector_contours(scheme)
    hidden = {
        region["id"]
        for region in regions
        if region.get("from_name") == tags.occluded and OCCLUDED in region["value"].get("choices", ())
    }
    for region in regions:
        if region.get("type") == "keypointlabels":
            spots = [region["value"]]
            points = [next((index[name] for name in spots[0]["keypointlabels"] if name in index), None)]
        elif region.get("type") == "vectorlabels":
            spots = region["value"]["vertices"]
            points = [index.get(vertex_name(spot)) for spot in spots]
            if region["from_name"] in vectors:
                points = fill_gaps(points, spots, *vectors[region["from_name"]])
        else:
            continue
        listed = (region.get("meta") or {}).get(OCCLUDED, ())
        marks = {
            point: (
                _Reader.of(region, size).pixels(scheme.points[point], float(spot["x"]), float(spot["y"])),
                region.get("id") in hidden or scheme.points[point] in listed,
            )
            for point, spot in zip(points, spots, strict=True)
            if point is not None
        }
        if marks:
            yield region, marks


class _Reader(NamedTuple):
    """Turns one region's percentages into pixels."""

    region: Region
    x_scale: float
    y_scale: float

    @classmethod
    def of(cls, region: Region, size: Size | None) -> "_Reader":
        width, height = size or (float(region["original_width"]), float(region["original_height"]))
        if not min(width, height) > 0:
            raise ValueError("its image has no size")
        return cls(region, width / 100, height / 100)

    def pixels(self, name: str, x: float, y: float) -> Point:
        if true := (self.region.get("meta") or {}).get("outside", {}).get(name):
            true = [float(each) for each in true]
            sent = on_image(true)
            if math.hypot((x - sent["x"]) * self.x_scale, (y - sent["y"]) * self.y_scale) <= _UNMOVED_PIXELS:
                x, y = true
        place = x * self.x_scale - 0.5, y * self.y_scale - 0.5
        if not math.hypot(*place) < MAX_COORDINATE:
            raise ValueError(f"{x}, {y} is not a position")
        return place

    def box(self) -> Box:
        value = self.region["value"]
        x, y, width, height = (float(value[key]) for key in ("x", "y", "width", "height"))
        start, end = complex(*self.pixels("start", x, y)), complex(*self.pixels("end", x + width, y + height))
        sides, turn = end - start, cmath.rect(1, math.radians(float(value.get("rotation") or 0)))
        if not cmath.isfinite(turn):
            raise ValueError("its rotation is not a number")
        corners = start + turn * np.array([0, sides.real, sides.imag * 1j, sides])
        return Box.around(np.column_stack([corners.real, corners.imag]))
