"""Sampling an image at any pose and scale: its pyramid, and affine warps of that."""

import copy
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from landfit.errors import ImageError
from landfit.fitting.compiled import inlined, kernel
from landfit.fitting.geometry import Pose, as_complex
from landfit.images import image_size, load_image
from landfit.records import Doubles, Floats, Pixels, Shape

FIRST_DECODE = 640
"""A file is first decoded with at least this many pixels on its longer side, and finer only on demand."""
MAX_SIDE = 32_000  # Up to here, single precision places a sample to a hundredth of a pixel.
MAX_STEP = 1.6
"""A warp steps over at most this many pixels of the octave that it reads, which bounds aliasing."""
MAX_FRAME_SIDE = 1024
CHANNELS = ((), (1,), (3,), (4,))  # What may follow an array's height and width.


class Frame(NamedTuple):
    """The place (x, y) lies at `origin + x * across + y * down` in `source`."""

    source: Pixels
    origin: complex
    across: complex
    down: complex


@kernel
def warp(frame: Frame, left: float, top: float, count: int, rows: int) -> Pixels:
    """Row r, column c is the frame at (left + c, top + r), bilinear, with the source's edges repeated.

    Only fetching a pixel's four neighbours is done one at a time.
    """
    source, origin, across, down = frame
    (height, width), flat, corner = source.shape, source.reshape(-1), origin + left * across + top * down
    warped = np.empty((rows, count), np.uint8)
    next_x, next_y = np.uint32(width > 1), np.uint32(width * (height > 1))
    last_x, last_y = np.float32(width - 1), np.float32(height - 1)
    last_column, last_row = np.int32(max(width - 2, 0)), np.int32(max(height - 2, 0))
    step_x, step_y, zero = np.float32(across.real), np.float32(across.imag), np.float32(0)
    rights, lows = np.empty(count, np.float32), np.empty(count, np.float32)
    places, neighbours = np.empty(count, np.uint32), np.empty(count, np.uint32)
    for row in range(rows):
        start = corner + row * down
        start_x, start_y = np.float32(start.real), np.float32(start.imag)
        for index in range(count):
            x = min(max(start_x + step_x * np.float32(np.int32(index)), zero), last_x)
            y = min(max(start_y + step_y * np.float32(np.int32(index)), zero), last_y)
            column = max(min(np.int32(x), last_column), np.int32(0))
            line = max(min(np.int32(y), last_row), np.int32(0))
            rights[index], lows[index] = x - np.float32(column), y - np.float32(line)
            places[index] = np.int32(line * np.int32(width)) + column
        for index in range(count):
            at = np.uint64(places[index])
            upper = np.uint32(flat[at]) | np.uint32(flat[at + next_x]) << 8
            lower = np.uint32(flat[at + next_y]) | np.uint32(flat[at + next_y + next_x]) << 8
            neighbours[index] = upper | lower << 16
        target = warped[row]
        for index in range(count):
            four = neighbours[index]
            first, second = np.float32(np.uint8(four)), np.float32(np.uint8(four >> 8))
            third, fourth = np.float32(np.uint8(four >> 16)), np.float32(np.uint8(four >> 24))
            above, below = first + (second - first) * rights[index], third + (fourth - third) * rights[index]
            target[index] = np.int32(above + (below - above) * lows[index] + np.float32(0.5))
    return warped


class Pyramid:
    """An image whose octave k is the image reduced 2**k times, made when first needed."""

    def __init__(self, width: int, height: int, decode: Callable[[int, bool], Pixels], first_octave: int = 0):
        """`decode` gives an octave up to the first, in grey or, if its second argument is true, in colour."""
        if max(width, height) > MAX_SIDE:
            raise ImageError(
                f"An image to fit has at most {MAX_SIDE:,} pixels a side, not {width} x {height}."
            )
        self.width, self.height = width, height
        self.notes: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        """What each fitter has found here, and would be slow to find again."""
        self._decode = decode
        self._first_octave = first_octave
        self._octaves: dict[tuple[int, bool], Pixels] = {}
        self._origin, self._axes = 0j, (1 + 0j, 1j)

    @classmethod
    def of(cls, image: Path | str | Pixels) -> Self:
        """Of an image file, or of 8-bit grey, RGB or RGBA pixels."""
        if isinstance(image, np.ndarray):
            grey = _grey(image)
            return cls(grey.shape[1], grey.shape[0], lambda _, colour: _rgb(image) if colour else grey)
        path = Path(image)
        width, height = image_size(path)
        first = min(max(int(math.log2(max(width, height) / FIRST_DECODE)), 0), 3)
        return cls(width, height, lambda at, colour: load_image(path, colour=colour, reduce=1 << at), first)

    def transformed(self, matrix: Doubles) -> Self:
        """A copy in which what lay at p lies at `p @ matrix`. The matrix should keep areas about the same."""
        (a, b), (c, d) = matrix.tolist()
        determinant = a * d - b * c
        view = copy.copy(self)
        view._axes = (self._source(complex(d, -b) / determinant), self._source(complex(-c, a) / determinant))
        return view

    def mirrored(self) -> Self:
        """A copy in which what lay at x lies at `width - 1 - x`."""
        view = self.transformed(np.diag([-1.0, 1.0]))
        view._origin += self._source(self.width - 1)
        return view

    def _source(self, point: complex) -> complex:
        return self._axes[0] * float(point.real) + self._axes[1] * float(point.imag)

    def octave(self, index: int, colour: bool = False) -> Pixels:
        if (index, colour) not in self._octaves:
            decoded = index <= self._first_octave
            pixels = self._decode(index, colour) if decoded else _halved(self.octave(index - 1, colour))
            self._octaves[index, colour] = pixels
        return self._octaves[index, colour]

    def frame(self, pose: Pose, colour: bool = False) -> Frame:
        """The image as seen from `pose`, in the octave that suits its scale."""
        octave = min(max(0, math.ceil(math.log2(pose.scale / MAX_STEP))), 16)
        shrink = 0.5**octave
        return Frame(
            self.octave(octave, colour),
            (self._origin + self._source(pose.shift)) * shrink + (shrink - 1) / 2 * (1 + 1j),
            self._source(pose.turn * shrink),
            self._source(pose.turn * shrink * 1j),
        )

    def warp(self, pose: Pose, left: float, top: float, width: int, height: int) -> Pixels:
        """Row r, column c shows the image at `pose` of (left + c, top + r)."""
        return warp(self.frame(pose), float(left), float(top), width, height)


def _grey(pixels: Pixels) -> Pixels:
    if pixels.dtype != np.uint8 or not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in CHANNELS:
        raise ImageError(f"An image array holds uint8 grey or RGB pixels, not {pixels.dtype} {pixels.shape}.")
    if pixels.shape[2:] in ((3,), (4,)):
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]))


def _rgb(pixels: Pixels) -> Pixels:
    channels = np.atleast_3d(pixels)[..., :3]
    return np.ascontiguousarray(np.broadcast_to(channels, (*pixels.shape[:2], 3)))


def _halved(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    odd = height % 2 or width % 2
    even = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE) if odd else pixels
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


class Window(NamedTuple):
    """A rectangle of a level's frame, as an image."""

    values: Floats
    origin: Doubles
    """The frame position of the first pixel."""

    @classmethod
    def around(cls, pyramid: Pyramid, pose: Pose, points: Shape, reach: float) -> Self:
        """The grey levels within `reach` of the points' box."""
        flat = as_complex(points)
        left, top = math.floor(flat.real.min() - reach), math.floor(flat.imag.min() - reach)
        width, height = (
            min(math.ceil(side + reach) + 1, MAX_FRAME_SIDE)
            for side in (flat.real.max() - left, flat.imag.max() - top)
        )
        return cls(
            pyramid.warp(pose, left, top, width, height).astype(np.float32), np.array([left, top], float)
        )


@inlined
def bilinear(image: Floats, x: np.float32, y: np.float32) -> np.float32:
    """For kernels: the value at (x, y), or at the nearest edge."""
    x = min(max(x, np.float32(0)), np.float32(image.shape[1] - 1.001))
    y = min(max(y, np.float32(0)), np.float32(image.shape[0] - 1.001))
    column, row = np.uint32(x), np.uint32(y)
    right, down = x - np.float32(column), y - np.float32(row)
    upper = image[row, column] + right * (image[row, column + 1] - image[row, column])
    lower = image[row + 1, column] + right * (image[row + 1, column + 1] - image[row + 1, column])
    return np.float32(upper + down * (lower - upper))
