"""A rectangle of a level's frame, as an image."""

import math
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.compiled import inlined
from landfit.fitting.geometry import Doubles, Floats, Pose, as_complex
from landfit.fitting.pixels.picture import Picture
from landfit.records import Shape

MAX_SIDE = 1024


class View(NamedTuple):
    values: Floats
    origin: Doubles
    """The frame position of the first pixel."""

    @classmethod
    def around(cls, picture: Picture, pose: Pose, points: Shape, reach: float) -> Self:
        """The grey levels within `reach` of the points' box."""
        flat = as_complex(points)
        left, top = math.floor(flat.real.min() - reach), math.floor(flat.imag.min() - reach)
        width, height = (
            min(math.ceil(side + reach) + 1, MAX_SIDE)
            for side in (flat.real.max() - left, flat.imag.max() - top)
        )
        return cls(
            picture.warp(pose, left, top, width, height).astype(np.float32), np.array([left, top], float)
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
