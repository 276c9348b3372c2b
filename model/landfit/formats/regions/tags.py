"""The tags and units that reading and writing share.

Points are keypoint regions, or the vertices of one vector region for each contour, which is quicker to edit.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias
from urllib.parse import unquote

from landfit.records import Scheme

BOX_LABEL = "object"
OCCLUDED = "occluded"
"""The value of the per-region choice."""
OVERRULES = "overrules"
"""In the `meta` of the editor's regions: the ids of the annotations that it showed, with spaces between."""

Region: TypeAlias = Mapping[str, Any]
Point: TypeAlias = tuple[float, float]
_OTHER_TAGS = ("image", "kp", "occluded", "box", "verdict")


@dataclass(frozen=True)
class Tags:
    """The names of the labelling config's tags."""

    image: str = "image"
    keypoints: str = "kp"
    occluded: str = "occluded"
    """Empty when the config has no such tag."""
    box: str = "box"
    vectors: bool = False
    """Whether contours are sent as the VectorLabels tags of `vector_groups`."""


DEFAULT_TAGS = Tags()


def on_image(place: Sequence[float]) -> dict[str, float]:
    """The nearest place inside the image, in percent."""
    x, y = place
    if 0 <= x <= 100 and 0 <= y <= 100:
        return {"x": x, "y": y}
    return {"x": min(max(x, 0.0), 100.0), "y": min(max(y, 0.0), 100.0)}


def vector_contours(scheme: Scheme) -> dict[str, tuple[tuple[int, ...], bool]]:
    """By tag name, each vector's points and whether it is closed. A shared point is in its first contour."""
    vectors: dict[str, tuple[tuple[int, ...], bool]] = {}
    sent: set[int] = set()
    for contour in scheme.contours:
        points = tuple(point for point in dict.fromkeys(contour.points) if point not in sent)
        if len(points) >= 2:
            tag = re.sub(r"\W", "_", contour.name)
            while tag in vectors or tag in _OTHER_TAGS:
                tag += "_line"
            vectors[tag] = points, contour.closed and len(points) == len(contour.points) > 2
            sent.update(points)
    return vectors


def vector_groups(scheme: Scheme) -> dict[str, tuple[int, ...]]:
    """Each VectorLabels tag's name, which is also its one label, and its points. The rest are keypoints."""
    return {tag: points for tag, (points, _) in vector_contours(scheme).items()}


def vertex_name(vertex: Mapping[str, Any]) -> str:
    """The name of the point in a vertex's id; empty for a vertex added by hand."""
    return unquote(str(vertex.get("id")).partition(":")[2])


def fill_gaps(
    matched: Sequence[int | None], vertices: Sequence[Mapping[str, Any]], points: Sequence[int], closed: bool
) -> list[int | None]:
    """Give points to the added vertices (None in `matched`) that plainly replace deleted ones.

    That is when, between two of our vertices or after the last, as many were added as are missing.
    """
    place = {point: index for index, point in enumerate(points)}
    anchors = [(at, place[point]) for at, point in enumerate(matched) if point in place]
    if closed and anchors:
        anchors.append((anchors[0][0] + len(matched), anchors[0][1] + len(points)))
    else:
        anchors = [(-1, -1), *anchors, (len(matched), len(points))]

    def added_in_line(at: int) -> bool:
        follows = at == 0 or vertices[at].get("prevPointId") in (None, vertices[at - 1].get("id"))
        return matched[at] is None and follows

    filled = list(matched)
    for (start, first), (end, last) in pairwise(anchors):
        added = [at % len(matched) for at in range(start + 1, end)]
        missing = [points[index % len(points)] for index in range(first + 1, last)]
        if len(added) == len(missing) and all(map(added_in_line, added)) and not set(missing) & set(matched):
            for at, point in zip(added, missing, strict=True):
                filled[at] = point
    return filled


def overruled_by(regions: Iterable[Region]) -> set[int]:
    """The ids of the annotations that a correction from Landloop's editor replaces."""
    metas = (region.get("meta") for region in regions)
    named = (str(meta.get(OVERRULES, "")) for meta in metas if isinstance(meta, dict))
    return {int(each) for ids in named for each in ids.split() if each.isdecimal()}
