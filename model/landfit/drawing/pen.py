"""Lines, points and captions on RGB pixels. They are smooth, and placed to a fraction of a pixel."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress, repeat

import cv2
import numpy as np
from numpy.typing import NDArray

from landfit.drawing.colours import nth_colour, point_colours
from landfit.formats.common.point_names import edges
from landfit.records import Box, Dataset, Instance, Pixels, PointState, Shape
from landfit.text import printable

DOUBTFUL = 0.5
"""A point of less confidence is drawn as a ring, and an object with a lower score has dashed lines."""
LONGEST_CAPTION = 60
_SHIFT = 4  # OpenCV takes fixed-point coordinates, with this many bits after the point.
_FARTHEST = 30_000  # Beyond this, they overflow.
_DARK, _WHITE = "#101418", "#ffffff"
_CROSS = np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])


def strokes(pixels: Pixels, lines: Shape, colour: str, width: float) -> None:
    """(lines, points, 2). A line with a missing point is left out."""
    if len(lines := lines[np.isfinite(lines).all(axis=(1, 2))]):
        cv2.polylines(
            pixels, list(_fixed(lines)), False, _rgb(colour), max(1, round(width)), cv2.LINE_AA, _SHIFT
        )


def dots(
    pixels: Pixels, points: Shape, colours: Iterable[str], radius: float, outline: int = cv2.FILLED
) -> None:
    """A missing point is left out."""
    for centre, colour in zip(_fixed(points).tolist(), colours, strict=False):
        cv2.circle(pixels, centre, round(radius * 2**_SHIFT), _rgb(colour), outline, cv2.LINE_AA, _SHIFT)


def _fixed(points: Shape) -> NDArray[np.int32]:
    """What is missing goes far outside the picture."""
    return np.asarray(np.rint(np.fmin(np.fmax(points, -_FARTHEST), _FARTHEST) * 2**_SHIFT), np.int32)


def caption(pixels: Pixels, text: str, place: Sequence[float], colour: str = _WHITE) -> None:
    """On a dark plate whose bottom left corner is at `place`, or as near as the picture allows."""
    text, scale = printable(text)[-LONGEST_CAPTION:], max(0.4, min(pixels.shape[:2]) / 1100)
    font, weight = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(1.5 * scale))
    (width, height), below = cv2.getTextSize(text, font, scale, weight)
    x = int(max(0, min(place[0], pixels.shape[1] - width - 6)))
    y = int(min(max(place[1], height + below + 4), pixels.shape[0]))
    cv2.rectangle(pixels, (x, y - height - below - 4), (x + width + 5, y), _rgb(_DARK), cv2.FILLED)
    cv2.putText(pixels, text, (x + 3, y - below - 1), font, scale, _rgb(colour), weight, cv2.LINE_AA)


def _rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


class Pen:
    """Draws a dataset's objects: each in its id's colour or, where they have no ids, by their parts."""

    def __init__(self, dataset: Dataset) -> None:
        ids = dict.fromkeys(each.id for sample in dataset for each in sample.instances if each.id)
        self._colours = {id: nth_colour(number) for number, id in enumerate(ids)} if len(ids) > 1 else {}
        self._by_point = point_colours(dataset.scheme)
        self._edges: dict[str, list[tuple[int, int]]] = {}
        for start, end in edges(dataset.scheme):
            self._edges.setdefault(self._by_point[start], []).append((start, end))

    def draw(
        self, pixels: Pixels, instances: Sequence[Instance], placing: Callable[[Shape], Shape] = np.asarray
    ) -> None:
        """`placing` takes an image's points to their places in `pixels`."""
        for instance in (each for each in instances if each.known.any()):
            shape, own = placing(instance.shape), self._colours.get(instance.id)
            box, confidence = Box.around(shape), instance.overall_confidence
            doubtful = confidence is not None and confidence < DOUBTFUL
            unit = max(1, min(pixels.shape[:2]) / 500)
            radius = float(np.clip(max(box[2:]) / np.sqrt(len(shape)) / 12, 1.5 * unit, 3 * unit))
            for colour, pairs in self._edges.items():
                lines = shape[np.array(pairs)]
                dashes = lines + 0.3 * (lines[:, ::-1] - lines)
                strokes(pixels, dashes if doubtful else lines, own or colour, radius / 2.5)
            _points(pixels, instance, shape, [own] * len(shape) if own else self._by_point, radius)
            if text := " ".join([instance.id] * bool(own) + [f"{confidence or 0:.2f}"] * doubtful):
                caption(pixels, text, (box.x, box.y - 3 * radius), own or _WHITE)


def _points(pixels: Pixels, instance: Instance, shape: Shape, colours: list[str], radius: float) -> None:
    hidden = instance.states == PointState.OCCLUDED
    unsure = (instance.confidence < DOUBTFUL) & ~hidden
    plain = np.flatnonzero(instance.known & ~hidden & ~unsure).tolist()
    dots(pixels, shape[plain], repeat(_DARK), radius + 1)
    dots(pixels, shape[plain], (colours[point] for point in plain), radius)
    dots(pixels, shape[unsure], compress(colours, unsure), radius + 2, outline=max(1, round(radius / 2.5)))
    for point in np.flatnonzero(hidden):
        strokes(pixels, shape[point] + 1.3 * radius * _CROSS, colours[point], radius / 2)
