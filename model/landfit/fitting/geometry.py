"""Similarity transforms and other measures of shapes."""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from landfit.records import Shape

Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Pixels: TypeAlias = NDArray[np.uint8]

DENSE = 100
"""A shape of more points than this is dense."""


def as_complex(points: Shape) -> NDArray[np.complex128]:
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def as_points(numbers: NDArray[np.complexfloating]) -> Shape:
    return np.ascontiguousarray(numbers, np.complex128)[..., None].view(np.float64)


class Pose(NamedTuple):
    """The similarity transform `turn * z + shift` of points z = x + iy, from a frame to an image."""

    turn: complex
    shift: complex

    @classmethod
    def between(cls, source: Shape, target: Shape) -> Self:
        """The pose that brings `source` closest to `target`; only a shift if either has no extent."""
        start, end = as_complex(source), as_complex(target)
        origin, centre = complex(start.sum()) / len(start), complex(end.sum()) / len(end)
        start = start - origin
        product = complex(np.vdot(start, end))
        turn = product / float(np.vdot(start, start).real) if abs(product) > 1e-12 else 1
        return cls(complex(turn), complex(centre - turn * origin))

    @property
    def scale(self) -> float:
        return abs(self.turn)

    def apply(self, points: Shape) -> Shape:
        return as_points(as_complex(points) * self.turn + self.shift)

    def undo(self, points: Shape) -> Shape:
        return as_points((as_complex(points) - self.shift) / self.turn)

    def zoomed(self, size: float) -> "Pose":
        """The pose of the same frame, measured in units `size` times as small."""
        return Pose(self.turn / size, self.shift)

    def moved(self, turn: complex, shift: complex = 0) -> "Pose":
        """This pose after the frame itself is turned and shifted."""
        return Pose(self.turn * turn, self.shift + self.turn * shift)


def extent(shape: Shape) -> float:
    """A shape's size: the side of a square as large as its box, but at least half the box's longer side."""
    width, height = (np.fmax.reduce(shape) - np.fmin.reduce(shape)).tolist()
    return float(max((width * height) ** 0.5, width / 2, height / 2))


def detail(shape: Shape) -> float:
    """From 1 to 1.4: a shape of many points marks finer things, so it is given more pixels and modes."""
    return float(min(max(len(shape) / DENSE, 1) ** 0.5, 1.4))


def middle(shape: Shape) -> Doubles:
    """The centre of a shape's box."""
    return np.asarray((np.fmax.reduce(shape) + np.fmin.reduce(shape)) / 2, np.float64)


def distances(first: Shape, second: Shape) -> Doubles:
    return np.asarray(np.abs(as_complex(first) - as_complex(second)), np.float64)


def closeness(first: Shape, second: Shape, reach: float) -> Doubles:
    """The Gaussian kernel between each point of `first` and each of `second`."""
    return np.asarray(np.exp(-0.5 * (distances(first[:, None], second[None]) / reach) ** 2), np.float64)


def spread_out(shape: Shape, count: int) -> Indices:
    """Up to `count` points, each as far as can be from those chosen before it."""
    chosen = [0]
    gaps = distances(shape, shape[0])
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, distances(shape, shape[chosen[-1]]))
    return np.sort(chosen)
