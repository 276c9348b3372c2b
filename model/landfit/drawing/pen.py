"""Lines, points and captions on RGB pixels. They are smooth, and placed to a fraction of a pixel."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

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
_RING = np.array([(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 17)])


def strokes(pixels: Pixels, lines: Shape, colour: str, width: float) -> None:
    """(lines, points, 2). A line with a missing point is left out."""
    if len(lines := lines[np.isfinite(lines).all(axis=(1, 2))]):
        fixed = np.rint(lines.clip(-_FARTHEST, _FARTHEST) * 2**_SHIFT).astype(np.int32)
        cv2.polylines(pixels, list(fixed), False, _rgb(colour), max(1, round(width)), cv2.LINE_AA, _SHIFT)


def dots(pixels: Pixels, points: Shape, colour: str, radius: float) -> None:
    strokes(pixels, np.stack([points, points], axis=1), colour, 2 * radius)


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
        self._by_point = np.array(point_colours(dataset.scheme))
        self._edges = np.array(edges(dataset.scheme), np.intp).reshape(-1, 2)

    def draw(
        self, pixels: Pixels, instances: Sequence[Instance], placing: Callable[[Shape], Shape] = np.asarray
    ) -> None:
        """`placing` takes an image's points to their places in `pixels`."""
        for instance in (each for each in instances if each.known.any()):
            shape, own = placing(instance.shape), self._colours.get(instance.id)
            box, sureness = Box.around(shape), instance.sureness
            doubtful = sureness is not None and sureness < DOUBTFUL
            unit = max(1, min(pixels.shape[:2]) / 500)
            radius = float(np.clip(max(box[2:]) / np.sqrt(len(shape)) / 12, 1.5 * unit, 3 * unit))
            colours = np.full(len(shape), own) if own else self._by_point
            self._contours(pixels, shape, colours, radius / 2.5, dashed=doubtful)
            _points(pixels, instance, shape, colours, radius)
            if text := " ".join([instance.id] * bool(own) + [f"{sureness or 0:.2f}"] * doubtful):
                caption(pixels, text, (box.x, box.y - 3 * radius), own or _WHITE)

    def _contours(
        self, pixels: Pixels, shape: Shape, colours: np.ndarray, width: float, *, dashed: bool
    ) -> None:
        lines, line_colours = shape[self._edges], colours[self._edges[:, 0]]
        if dashed:
            lines = lines + 0.3 * (lines[:, ::-1] - lines)
        for colour in dict.fromkeys(line_colours.tolist()):
            strokes(pixels, lines[line_colours == colour], colour, width)


def _points(pixels: Pixels, instance: Instance, shape: Shape, colours: np.ndarray, radius: float) -> None:
    hidden = instance.states == PointState.OCCLUDED
    unsure = (instance.confidence < DOUBTFUL) & ~hidden
    dots(pixels, shape[~hidden & ~unsure], _DARK, radius + 1)
    for colour in dict.fromkeys(colours.tolist()):
        own = colours == colour
        dots(pixels, shape[own & ~hidden & ~unsure], colour, radius)
        if (own & (hidden | unsure)).any():
            crosses = (shape[own & hidden, None, None] + 1.3 * radius * _CROSS).reshape(-1, 2, 2)
            for marks in (crosses, shape[own & unsure, None] + (radius + 1.5) * _RING):
                strokes(pixels, marks, colour, radius / 2)
