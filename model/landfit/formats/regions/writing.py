"""From instances to regions."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import numpy as np

from landfit.formats.common.instances import box_of
from landfit.formats.regions.tags import (
    BOX_LABEL,
    DEFAULT_TAGS,
    OCCLUDED,
    Point,
    Tags,
    on_image,
    vector_contours,
)
from landfit.records import Box, Instance, PointState, Scheme, Size


def to_regions(
    instances: Iterable[Instance],
    scheme: Scheme,
    size: Size,
    *,
    tags: Tags = DEFAULT_TAGS,
    meta: Mapping[str, Any] | None = None,
    boxes: bool = False,
) -> list[dict[str, Any]]:
    """The `result` of a prediction or an annotation, for an upright image of this width and height."""
    points: list[dict[str, Any]] = []
    rectangles = []  # They come last, or they would take the clicks meant for the points inside them.
    for index, instance in enumerate(instances):
        writer = _Writer(instance, quote(instance.id or str(index), safe=""), scheme, size, tags, meta or {})
        regions = list(writer.points())
        if boxes and (box := box_of(instance)):
            rectangles.append(writer.rectangle(box))
            regions = [{**region, "parentID": rectangles[-1]["id"]} for region in regions]
        points += regions
    return points + rectangles


@dataclass(frozen=True)
class _Writer:
    """Makes one instance's regions."""

    instance: Instance
    prefix: str
    scheme: Scheme
    size: Size
    tags: Tags
    meta: Mapping[str, Any]

    def points(self) -> Iterator[dict[str, Any]]:
        known = np.flatnonzero(self.instance.known).tolist()
        places = dict(zip(known, self._percent(self.instance.shape[known]), strict=True))
        hidden = set(np.flatnonzero(self.instance.states == PointState.OCCLUDED).tolist())
        radius = self._radius(list(places.values()))
        for tag, (points, closed) in (vector_contours(self.scheme) if self.tags.vectors else {}).items():
            if line := {self.scheme.points[point]: places.pop(point) for point in points if point in places}:
                marked = [self.scheme.points[point] for point in points if point in hidden]
                yield from self._vector(tag, line, closed, marked)
        for point, place in places.items():
            name = self.scheme.points[point]
            value = {**on_image(place), "width": radius, "keypointlabels": [name]}
            region = self._region(f"p{point}", "keypointlabels", self.tags.keypoints, value, {name: place})
            yield from self._with_choice(region, point in hidden)

    def rectangle(self, box: Box) -> dict[str, Any]:
        start, end = self._percent([box[:2], (box.x + box.width, box.y + box.height)])
        low, high = on_image(start), on_image(end)
        value = {
            **low,
            "width": high["x"] - low["x"],
            "height": high["y"] - low["y"],
            "rotation": 0,
            "rectanglelabels": [BOX_LABEL],
        }
        return self._region("box", "rectanglelabels", self.tags.box, value, {"start": start, "end": end})

    def _vector(
        self, tag: str, line: dict[str, Point], closed: bool, hidden: list[str]
    ) -> Iterator[dict[str, Any]]:
        ids = [f"{self.prefix}:{quote(name, safe='')}" for name in line]
        vertices = [
            {"id": id, **on_image(place), "prevPointId": previous, "isBezier": False}
            for id, previous, place in zip(ids, [None, *ids], line.values(), strict=False)
        ]
        value = {"closed": closed and len(line) > 2, "vectorlabels": [tag], "vertices": vertices}
        region = self._region(f"v_{tag}", "vectorlabels", tag, value, line)
        if 0 < len(hidden) < len(line):  # The choice marks a whole contour.
            region["meta"] = {**region.get("meta", {}), OCCLUDED: hidden}
        return self._with_choice(region, len(hidden) == len(line))

    def _region(
        self, what: str, kind: str, tag: str, value: dict[str, Any], places: dict[str, Point]
    ) -> dict[str, Any]:
        outside = {name: list(place) for name, place in places.items() if min(place) < 0 or max(place) > 100}
        meta = {**self.meta, "outside": outside} if outside else dict(self.meta)
        return {
            "id": f"{self.prefix}:{what}",
            "type": kind,
            "from_name": tag,
            "to_name": self.tags.image,
            "original_width": int(self.size[0]),
            "original_height": int(self.size[1]),
            "image_rotation": 0,
            "value": value,
            **({"meta": meta} if meta else {}),
        }

    def _with_choice(self, region: dict[str, Any], hidden: bool) -> Iterator[dict[str, Any]]:
        yield region
        if hidden and self.tags.occluded:
            value = {key: item for key, item in region["value"].items() if key != region["type"]}
            value["choices"] = [OCCLUDED]
            yield {**region, "type": "choices", "from_name": self.tags.occluded, "value": value}

    def _percent(self, pixels: Any) -> list[Point]:
        return [(x, y) for x, y in np.round((np.asarray(pixels) + 0.5) * 100 / self.size, 6).tolist()]

    def _radius(self, places: list[Point]) -> float:
        """In percent of the image's width: smaller for a small object, and for a dense scheme."""
        extent = max(x for x, _ in places) - min(x for x, _ in places) if places else 0
        return round(min(0.4, max(0.15, 0.07 * extent / math.sqrt(len(self.scheme)))), 2)
