"""A sheet's cells: a crop of an image, and the lines and dots that show its shapes as SVG path data."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from landfit.drawing.colours import point_colours
from landfit.drawing.pen import DOUBTFUL
from landfit.drawing.windows import MARGIN, Window, close_up, cut_out, jpeg, reduction, whole_image
from landfit.images import image_size, load_image
from landfit.metrics import object_size
from landfit.records import Fit, Instance, PointState, Scheme, Shape
from landloop.loop.reviews import unplaced

DOUBTFUL_ERROR = 0.06
"""A point is doubtful when its expected error is more than this share of the object's size."""
MOST_DOUBTFUL = 6
DENSE = 100
"""A scheme with more points gets finer dots."""
LARGEST_SIDE = 900
"""Enough for the magnifier."""
LONG_CONTOUR, LONG_STEP = 0.5, 0.14
"""Lines would hide an eyelid, so a close-up has them only for a contour that spans this share of it, or whose
points are that far apart."""
INSET_SIDE = 640
INSET_SHARE = 0.3
"""Of a cell's side; see sheet.css."""
_CORNERS = {"bottom right": (1, 1), "bottom left": (0, 1), "top right": (1, 0), "top left": (0, 0)}
LEAST_LIGHTNESS, LEAST_GAMMA = 0.5, 0.35
"""A darker crop's median is lifted towards this lightness, by a gamma no stronger than that."""


class View(NamedTuple):
    """One cell of a sheet. The paths are in the window's pixels."""

    window: Window
    caption: str
    inset: str
    """The corner for a small copy of the whole image, as in "bottom left"; empty if the cell shows it all."""
    lacking: str
    """The names of the points that have no place, and so can't be drawn."""
    coloured: list[tuple[str, str]]
    """The points of a scheme without contours, each in its colour, so that a swap shows."""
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
        window = close_up(shown[0].shape, size)
        return [_view(shown, scheme, window, inset=_inset_corner(shown[0].shape, window, size))]
    return [
        _view(shown, scheme, whole_image(size), "whole image", every_line=True),
        *(
            _view([instance], scheme, close_up(instance.shape, size), f"{number} of {len(shown)}")
            for number, instance in enumerate(shown, 1)
        ),
    ]


def crop(image: Path, window: Window) -> bytes:
    x, y, side = window
    out = min(LARGEST_SIDE, side // reduction(side, LARGEST_SIDE))
    cropped = cut_out(image, window, out)
    edges = (np.array([(0, 0), image_size(image)]) - (x, y)) * out / side
    (left, top), (right, bottom) = np.clip(edges, 0, out).round().astype(int)
    if left < right and top < bottom:
        cropped[top:bottom, left:right] = _with_shadows_lifted(cropped[top:bottom, left:right])
    return jpeg(cropped)


def thumbnail(image: Path, size: tuple[int, int]) -> bytes:
    pixels = Image.fromarray(load_image(image, colour=True, reduce=reduction(max(size), INSET_SIDE)))
    pixels.thumbnail((INSET_SIDE, INSET_SIDE), Image.Resampling.BILINEAR)
    return jpeg(_with_shadows_lifted(np.asarray(pixels)))


def _with_shadows_lifted(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A gamma for dark photos, then mild local equalisation (CLAHE) for the dark side of a bright one."""
    median = np.clip(np.median(pixels[::4, ::4].mean(axis=2)) / 255, 0.01, LEAST_LIGHTNESS)
    gamma = max(LEAST_GAMMA, math.log(LEAST_LIGHTNESS) / math.log(median))
    lifted = cv2.LUT(pixels, np.round(np.linspace(0, 1, 256) ** gamma * 255).astype(np.uint8))
    colours = cv2.cvtColor(lifted, cv2.COLOR_RGB2YCrCb)
    equalised = cv2.createCLAHE(clipLimit=1.5, tileGridSize=(3, 3)).apply(colours[..., 0])
    colours[..., 0] = np.maximum(colours[..., 0], equalised)
    return np.asarray(cv2.cvtColor(colours, cv2.COLOR_YCrCb2RGB), np.uint8)


def doubtful_points(instance: Instance, scheme: Scheme) -> NDArray[np.intp]:
    """The few points that the model is least sure of, if it is unsure of any."""
    if not isinstance(instance, Fit) or instance.uncertainty is None:
        stated = np.where(instance.known & ~instance.placed, instance.confidence, np.nan)
        least = np.argsort(stated)[:MOST_DOUBTFUL]
        return least[stated[least] < DOUBTFUL]
    errors = np.where(instance.known & ~instance.placed, np.nan_to_num(instance.uncertainty), 0)
    worst = np.argsort(-errors)[:MOST_DOUBTFUL]
    return worst[errors[worst] > DOUBTFUL_ERROR * object_size(instance.shape, scheme)]


def _inset_corner(shape: Shape, window: Window, size: tuple[int, int]) -> str:
    """The first corner that is clear of the points, or else the clearest."""
    start = np.array(window[:2])
    seen = np.minimum(start + window.side, size) - np.maximum(start, 0)
    if (seen > np.multiply(size, 0.8)).all():
        return ""
    places = (shape - start) / window.side
    inset = np.multiply(size, INSET_SHARE / max(size))

    def clearance(corner: str) -> float:
        return float(np.nanmin((np.abs(places - _CORNERS[corner]) - inset).max(axis=1)))

    return max(_CORNERS, key=lambda corner: min(clearance(corner), MARGIN / 2))


def _is_coarse(steps: NDArray[np.float64]) -> bool:
    """`steps` is (N, 2, 2): the ends of each piece of a contour, in shares of the window."""
    span, lengths = np.ptp(steps, axis=(0, 1)).max(), np.linalg.norm(steps[:, 1] - steps[:, 0], axis=1)
    return bool(span >= LONG_CONTOUR or lengths.mean() >= LONG_STEP)


def _view(
    instances: Sequence[Instance],
    scheme: Scheme,
    window: Window,
    caption: str = "",
    *,
    inset: str = "",
    every_line: bool = False,
) -> View:
    joined = np.zeros(len(scheme), bool)
    joined[[point for contour in scheme.contours for point in contour.points]] = True
    paths = dict.fromkeys(View._fields[View._fields.index("lines") :], "")
    colours, coloured = point_colours(scheme), []
    for instance in instances:
        places = [f"{x:.1f} {y:.1f}" for x, y in (instance.shape + 0.5 - window[:2]).tolist()]
        known = instance.known
        for contour in scheme.contours:
            pairs = pairwise(contour.points + contour.points[:1] * contour.closed)
            steps = [(start, end) for start, end in pairs if known[start] and known[end]]
            if steps and (every_line or _is_coarse(instance.shape[np.array(steps)] / window.side)):
                paths["lines"] += "".join(f"M{places[start]}L{places[end]}" for start, end in steps)
        occluded = instance.states == PointState.OCCLUDED
        plain = known & ~occluded & ~instance.placed
        if not scheme.contours:
            coloured += [(colours[point], f"M{places[point]}h0") for point in np.flatnonzero(known)]
        for name, points in {
            "dots": np.flatnonzero(plain & joined),
            "loose": np.flatnonzero(plain & ~joined),
            "placed": np.flatnonzero(known & ~occluded & instance.placed),
            "occluded": np.flatnonzero(occluded),
            "doubtful": doubtful_points(instance, scheme),
        }.items():
            paths[name] += "".join(f"M{places[point]}h0" for point in points)
    return View(window, caption, inset, unplaced(instances, scheme, absent_too=True), coloured, **paths)
