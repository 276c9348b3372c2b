"""A sheet's cells: a crop of an image, and the lines and dots that show its shapes as SVG path data."""

import io
import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from landfit.images import load_image
from landfit.metrics import object_size
from landfit.records import Fit, Instance, PointState, Scheme, Shape

MARGIN = 0.1
"""On each side of an object, as a share of its longer side."""
LEAST_SIDE = 32
DOUBTFUL_ERROR = 0.06
"""A point is doubtful when its expected error is more than this share of the object's size."""
MOST_DOUBTFUL = 6
DENSE = 100
"""A scheme with more points gets finer dots."""
LARGEST_SIDE = 900
"""Enough for the magnifier."""
BEYOND_THE_EDGE = (24, 28, 36)


class Window(NamedTuple):
    """A square of an image, measured from the outer corner of its first pixel. It may overhang."""

    x: int
    y: int
    side: int


class View(NamedTuple):
    """One cell of a sheet. The paths are in the window's pixels."""

    window: Window
    caption: str
    lines: str
    dots: str
    loose: str
    """Points on no contour."""
    placed: str
    occluded: str
    doubtful: str


def views(instances: Sequence[Instance], scheme: Scheme, size: tuple[int, int], several: bool) -> list[View]:
    """A close-up of each object. Where there may be several, the whole image first, to show any missed."""
    shown = [instance for instance in instances if instance.known.any()]
    if len(shown) == 1 and not several:
        return [_view(shown, scheme, close_up(shown[0].shape, size), "")]
    whole = Window((size[0] - max(size)) // 2, (size[1] - max(size)) // 2, max(size))
    return [
        _view(shown, scheme, whole, "whole image"),
        *(
            _view([instance], scheme, close_up(instance.shape, size), f"{number} of {len(shown)}")
            for number, instance in enumerate(shown, 1)
        ),
    ]


def close_up(shape: Shape, size: tuple[int, int]) -> Window:
    """Points far outside the image don't widen it."""
    near = np.clip(shape + 0.5, np.multiply(size, -0.25), np.multiply(size, 1.25))
    low, high = np.nanmin(near, axis=0), np.nanmax(near, axis=0)
    extent = float(max(high - low)) or min(size) / 4
    side = max(LEAST_SIDE, math.ceil(extent * (1 + 2 * MARGIN)))
    x, y = np.round((low + high - side) / 2).astype(int).tolist()
    return Window(x, y, side)


def crop(image: Path, window: Window) -> bytes:
    x, y, side = window
    reduce = max(each for each in (1, 2, 4, 8) if each == 1 or side / each >= LARGEST_SIDE * 0.6)
    pixels = Image.fromarray(load_image(image, colour=True, reduce=reduce))
    extent = [edge / reduce for edge in (x, y, x + side, y + side)]
    out = min(LARGEST_SIDE, side // reduce)
    cropped = pixels.transform(
        (out, out), Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR, fillcolor=BEYOND_THE_EDGE
    )
    stream = io.BytesIO()
    cropped.save(stream, "JPEG", quality=90)
    return stream.getvalue()


def doubtful_points(instance: Instance, scheme: Scheme) -> NDArray[np.intp]:
    """The few points that the model is least sure of, if it is unsure of any."""
    if not isinstance(instance, Fit) or instance.uncertainty is None:
        return np.empty(0, np.intp)
    errors = np.where(instance.known & ~instance.placed, np.nan_to_num(instance.uncertainty), 0)
    worst = np.argsort(-errors)[:MOST_DOUBTFUL]
    return worst[errors[worst] > DOUBTFUL_ERROR * object_size(instance.shape, scheme)]


def _view(instances: Sequence[Instance], scheme: Scheme, window: Window, caption: str) -> View:
    joined = np.zeros(len(scheme), bool)
    joined[[point for contour in scheme.contours for point in contour.points]] = True
    paths = dict.fromkeys(View._fields[2:], "")
    for instance in instances:
        places = [f"{x:.1f} {y:.1f}" for x, y in (instance.shape + 0.5 - window[:2]).tolist()]
        known = instance.known
        for contour in scheme.contours:
            for start, end in pairwise(contour.points + contour.points[:1] * contour.closed):
                paths["lines"] += f"M{places[start]}L{places[end]}" if known[start] and known[end] else ""
        occluded = instance.states == PointState.OCCLUDED
        plain = known & ~occluded & ~instance.placed
        for name, points in {
            "dots": np.flatnonzero(plain & joined),
            "loose": np.flatnonzero(plain & ~joined),
            "placed": np.flatnonzero(known & ~occluded & instance.placed),
            "occluded": np.flatnonzero(occluded),
            "doubtful": doubtful_points(instance, scheme),
        }.items():
            paths[name] += "".join(f"M{places[point]}h0" for point in points)
    return View(window, caption, **paths)
