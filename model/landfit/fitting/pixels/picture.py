"""A grey image that can be sampled at any pose and scale."""

import copy
import math
from collections.abc import Callable
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from landfit.errors import ImageError
from landfit.fitting.geometry import Doubles, Pixels, Pose
from landfit.fitting.pixels.warping import Frame, warp
from landfit.images import image_size, load_image

FIRST_DECODE = 640
"""A file is first decoded with at least this many pixels on its longer side, and finer only on demand."""
MAX_SIDE = 32_000
"""Up to here, single precision places a sample to a hundredth of a pixel."""
MAX_STEP = 1.6
"""A warp steps over at most this many pixels of the octave that it reads, which bounds aliasing."""


class Picture:
    """A pyramid whose octave k is the image reduced 2**k times, made when first needed."""

    def __init__(self, width: int, height: int, decode: Callable[[int], Pixels], first_octave: int = 0):
        if max(width, height) > MAX_SIDE:
            raise ImageError(
                f"An image to fit has at most {MAX_SIDE:,} pixels a side, not {width} x {height}."
            )
        self.width, self.height = width, height
        self._decode = decode
        self._first_octave = first_octave
        self._octaves: dict[int, Pixels] = {}
        self._axes = (1 + 0j, 1j)

    @classmethod
    def of(cls, image: Path | str | Pixels) -> Self:
        """The picture of an image file, or of 8-bit grey, RGB or RGBA pixels."""
        if isinstance(image, np.ndarray):
            grey = _grey(image)
            return cls(grey.shape[1], grey.shape[0], lambda _: grey)
        path = Path(image)
        width, height = image_size(path)
        first = min(max(int(math.log2(max(width, height) / FIRST_DECODE)), 0), 3)
        return cls(width, height, lambda octave: load_image(path, reduce=1 << octave), first)

    def transformed(self, matrix: Doubles) -> Self:
        """A view in which what lay at p lies at `p @ matrix`. The matrix should keep areas about the same."""
        (a, b), (c, d) = matrix.tolist()
        determinant = a * d - b * c
        view = copy.copy(self)
        view._axes = (self._source(complex(d, -b) / determinant), self._source(complex(-c, a) / determinant))
        return view

    def _source(self, point: complex) -> complex:
        return self._axes[0] * float(point.real) + self._axes[1] * float(point.imag)

    def octave(self, index: int) -> Pixels:
        if index not in self._octaves:
            self._octaves[index] = (
                self._decode(index) if index <= self._first_octave else _halved(self.octave(index - 1))
            )
        return self._octaves[index]

    def frame(self, pose: Pose) -> Frame:
        """The picture as seen from `pose`, in the octave that suits its scale."""
        octave = min(max(0, math.ceil(math.log2(pose.scale / MAX_STEP))), 16)
        shrink = 0.5**octave
        return Frame(
            self.octave(octave),
            self._source(pose.shift * shrink) + (shrink - 1) / 2 * (1 + 1j),
            self._source(pose.turn * shrink),
            self._source(pose.turn * shrink * 1j),
        )

    def warp(self, pose: Pose, left: float, top: float, width: int, height: int) -> Pixels:
        """Row r, column c shows the image at `pose` of (left + c, top + r)."""
        return warp(self.frame(pose), float(left), float(top), width, height)


def _grey(pixels: Pixels) -> Pixels:
    if pixels.dtype != np.uint8 or not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in _LAYOUTS:
        raise ImageError(f"An image array holds uint8 grey or RGB pixels, not {pixels.dtype} {pixels.shape}.")
    if pixels.shape[2:] in ((3,), (4,)):
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]))


_LAYOUTS = ((), (1,), (3,), (4,))


def _halved(pixels: Pixels) -> Pixels:
    height, width = pixels.shape
    odd = height % 2 or width % 2
    even = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE) if odd else pixels
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
