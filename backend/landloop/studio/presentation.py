"""Regions, made fit for the habits of Label Studio's editor that no config can change.

- A press within 10 pixels of a line, or anywhere inside a closed one, drags that whole contour.
- Chromium stacks the first region on top.
- A region has its label's colour whatever is ticked for it, and a vertex can't be ticked at all.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from landfit.formats.common.text import reading
from landfit.formats.regions import OCCLUDED, owner_of, read_regions, to_regions, vector_groups
from landfit.formats.regions.reading import Result
from landfit.formats.regions.tags import vertex_name
from landfit.records import Instance, PointState, Scheme, Shape
from landloop.loop.records import Size
from landloop.studio.client import Json
from landloop.studio.config import FRAME, FRAME_LABEL, EditorLayout

REACH = 0.014
"""Those 10 pixels, as a share of the longer side of an image that is shown whole."""
LARGEST_RADIUS, HIDDEN_GROWTH = 0.5, 2.2
"""Radii are percentages of the image's width."""
_NO_LINE = "gap"
"""As `prevPointId`. An empty one would be filled in."""
_BOX = ("x", "y", "width", "height")
_FRAMED = "framed"
"""In a contour's `meta`: its frames say which vertices are hidden, whatever the list there says."""


def present(
    instances: Sequence[Instance], scheme: Scheme, size: Size, layout: EditorLayout, meta: Json | None = None
) -> list[Json]:
    """The `result` of a prediction or an annotation."""
    regions = to_regions(instances, scheme, size, tags=layout.tags, meta=meta, boxes=layout.several)
    ticked = {each["id"] for each in regions if each["type"] == "choices"}
    keypoints = [each for each in regions if each["type"] == "keypointlabels"]
    contours = [each for each in regions if each["type"] == "vectorlabels"]
    rest = [each for each in regions if each["type"] not in ("keypointlabels", "vectorlabels")]
    _resize(keypoints, ticked, min((_room(each) for each in instances), default=0) / size[0] * 100)
    _cut_lines(contours, keypoints, scheme, size)
    keypoints.sort(key=lambda each: each["id"] in ticked)
    contours.sort(key=lambda each: np.ptp(_places(each, size), axis=0).prod())
    if layout.has_frames:
        rest = [each for each in rest if "vertices" not in each["value"]]
        rest[:0] = [frame for each in contours for frame in _frames(each, each["id"] in ticked, size)]
    return keypoints + contours + rest


def read_presented(
    regions: Sequence[Json], scheme: Scheme, size: Size | None, layout: EditorLayout
) -> Result:
    """What `present` made, with whatever an annotator did to it."""
    with reading("A region"):
        plain = [
            each | {"meta": each["meta"] | {OCCLUDED: []}} if _FRAMED in (each.get("meta") or ()) else each
            for each in regions
            if each.get("from_name") != FRAME
        ]
    read = read_regions(plain, scheme, size, tags=layout.tags)
    with reading("A frame"):
        for frame in (each for each in regions if each.get("from_name") == FRAME):
            _hide(read.instances, frame, scheme, size or (frame["original_width"], frame["original_height"]))
    return read


def _hide(instances: Sequence[Instance], frame: Json, scheme: Scheme, size: Size) -> None:
    """A frame of ours stands for its point until it is changed. Any other hides the points inside it."""
    box = np.array([frame["value"][key] for key in _BOX], np.float64)
    ours = (frame.get("meta") or {}).get("for", {})
    unchanged = bool(ours) and np.allclose(box, ours["box"], atol=1e-3)
    for instance in instances:
        if unchanged:
            inside = np.isin(scheme.points, ours["name"]) & (instance.id == owner_of(frame))
        else:
            places = np.clip((instance.shape + 0.5) * 100 / size, 0, 100)
            inside = np.asarray(((places >= box[:2]) & (places <= box[:2] + box[2:])).all(axis=1))
        instance.states[inside & instance.known] = PointState.OCCLUDED


def _room(instance: Instance) -> float:
    """The usual distance from a point to its nearest neighbour."""
    places = instance.shape[instance.known]
    return float(np.median(KDTree(places).query(places, 2)[0][:, 1])) if len(places) else math.inf


def _resize(keypoints: Sequence[Json], hidden: set[str], room: float) -> None:
    """Points that have room get larger, and hidden ones much larger."""
    for region in keypoints:
        radius = max(region["value"]["width"], min(LARGEST_RADIUS, room / 6))
        region["value"]["width"] = round(
            HIDDEN_GROWTH * max(radius, 0.3) if region["id"] in hidden else radius, 2
        )


def _cut_lines(contours: Sequence[Json], keypoints: Sequence[Json], scheme: Scheme, size: Size) -> None:
    """Close a contour by a line alone, and leave out the lines that pass the points of other regions.

    A line that bridges an absent point stays, since only on a line can it be put back.
    """
    places = [_places(each, size) for each in (*contours, *keypoints)] if contours else []
    groups = vector_groups(scheme)
    for index, contour in enumerate(contours):
        vertices, own = contour["value"]["vertices"], places[index]
        others = np.concatenate([np.empty((0, 2)), *places[:index], *places[index + 1 :]])
        if contour["value"]["closed"]:
            contour["value"]["closed"], vertices[0]["prevPointId"] = False, vertices[-1]["id"]
        names = [scheme.points[point] for point in groups[contour["from_name"]]]
        clearance = _distances(others, np.roll(own, 1, axis=0), own).min(axis=0, initial=np.inf)
        for at, vertex in enumerate(vertices):
            bridges = vertex_name(vertices[at - 1]) != names[names.index(vertex_name(vertex)) - 1]
            if vertex["prevPointId"] and clearance[at] < REACH * max(size) and not bridges:
                vertex["prevPointId"] = _NO_LINE


def _frames(contour: Json, all_hidden: bool, size: Size) -> list[Json]:
    """One round each hidden vertex."""
    meta, frames = contour.get("meta", {}), {}
    shared = {key: contour[key] for key in ("to_name", "original_width", "original_height", "image_rotation")}
    reach = np.divide(REACH * max(size) * 50, size)
    for vertex in contour["value"]["vertices"]:
        if (name := vertex_name(vertex)) in meta.get(OCCLUDED, ()) or all_hidden:
            low, high = np.clip(np.add([-reach, reach], (vertex["x"], vertex["y"])), 0, 100).round(3)
            box = [*low.tolist(), *(high - low).tolist()]
            frames[name] = shared | {
                "id": f"{vertex['id']}:frame",
                "type": "rectanglelabels",
                "from_name": FRAME,
                "value": dict(zip(_BOX, box, strict=True), rotation=0, rectanglelabels=[FRAME_LABEL]),
                "meta": {"for": {"box": box, "name": name}},
            }
    if frames:
        contour["meta"] = meta | {OCCLUDED: list(frames), _FRAMED: True}
    return list(frames.values())


def _places(region: Json, size: Size) -> Shape:
    """Of a keypoint or of a contour's vertices: (N, 2), in pixels from the image's corner."""
    points = region["value"].get("vertices", [region["value"]])
    return np.array([(each["x"], each["y"]) for each in points], np.float64) * size / 100


def _distances(points: Shape, starts: Shape, ends: Shape) -> NDArray[np.float64]:
    """From each of P points to each of L lines between two others: (P, L)."""
    steps, offsets = ends - starts, points[:, None] - starts
    along = np.clip((offsets * steps).sum(axis=2) / np.maximum((steps**2).sum(axis=1), 1e-9), 0, 1)
    return np.asarray(np.linalg.norm(offsets - along[..., None] * steps, axis=2))
