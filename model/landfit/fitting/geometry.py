"""Similarity transforms and other measures of shapes."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.linear import known_mean, known_median
from landfit.records import Box, Complexes, Doubles, Fit, Indices, Shape

DENSE = 100  # A shape of more points than this is dense.


def as_complex(points: Shape) -> Complexes:
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def as_points(numbers: NDArray[np.complexfloating]) -> Shape:
    return np.ascontiguousarray(numbers, np.complex128)[..., None].view(np.float64)


class Pose(NamedTuple):
    """The similarity transform `turn * z + shift` of points z = x + iy, from a frame to an image."""

    turn: complex
    shift: complex

    @classmethod
    def between(cls, source: Shape, target: Shape) -> Self:
        """The least-squares (Procrustes) alignment of `source` onto `target`, by the points that both have.

        It is only a shift if those points have no extent, and the identity if there is none.
        """
        turn, shift = similarities(source, target)
        return cls(turn.item(), shift.item())

    @classmethod
    def projected(cls, projection: Complexes, shape: Shape) -> Self:
        """The quick form of `between`, from a mean's `pose_projection`."""
        turn, shift = projection.dot(as_complex(shape)).tolist()
        return cls(turn if abs(turn) > 1e-12 else 1, shift)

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


def similarities(source: Shape, targets: Shape) -> tuple[Complexes, Complexes]:
    """`Pose.between` one shape and each of (..., N, 2) `targets`: the turns and the shifts, as (..., 1)."""
    start, end = as_complex(source), as_complex(targets)
    shared = np.isfinite(start + end)
    share = shared / shared.sum(axis=-1, keepdims=True).clip(1)
    start, end = np.where(shared, start, 0), np.where(shared, end, 0)
    origin, centre = ((share * each).sum(axis=-1, keepdims=True) for each in (start, end))
    start = (start - origin) * shared
    products, energies = ((start.conj() * each).sum(axis=-1, keepdims=True) for each in (end, start))
    turns = np.divide(products, energies, out=np.ones_like(products), where=abs(products) > 1e-12)
    return turns, centre - turns * origin


def aligned_to(reference: Shape, shapes: Shape) -> Shape:
    """(..., N, 2) shapes, each moved into the frame of `reference`."""
    turns, shifts = similarities(reference, shapes)
    return as_points((as_complex(shapes) - shifts) / turns)


def procrustes_mean(shapes: Shape) -> Shape:
    """Generalised Procrustes analysis (Gower, 1975): centred, of extent 1, and at the shapes' mean angle.

    A point that no shape has is NaN.
    """
    mean = shapes[np.isfinite(shapes).sum(axis=(1, 2)).argmax()]
    for _ in range(4):
        previous, mean = mean, known_mean(aligned_to(mean, shapes), axis=0)
        mean = (mean - np.nanmean(mean, axis=0)) / extent(mean)
    turns, _ = similarities(previous, shapes)
    mean = Pose(np.exp(1j * np.angle((turns / abs(turns)).sum())), 0).apply(mean)
    return mean / extent(mean)


def typical_shape(shapes: Doubles) -> Shape:
    """The median of the aligned shapes, at their usual angle and size, centred on (0, 0)."""
    typical: Shape = shapes[np.isfinite(shapes).sum(axis=(1, 2)).argmax()]
    sample = shapes[:: 1 + len(shapes) // 500]
    for _ in range(2):
        turns, _ = similarities(typical, sample)
        typical = Pose(complex(turns.mean()), 0).apply(known_median(aligned_to(typical, sample)))
    return typical - middle(typical)


def pose_projection(mean: Shape) -> Complexes:
    """(2, N). `Pose.between` a fixed mean and a complete shape is linear: this gives its turn and shift."""
    return np.asarray(np.linalg.pinv(np.c_[as_complex(mean), np.ones(len(mean))]), complex)


def pose_modes(mean: Shape) -> Doubles:
    """(4, 2N): how a shape moves when it is scaled, turned and shifted by one unit."""
    points = as_complex(mean)
    return as_points(np.array([points, 1j * points, 1 + 0 * points, 1j + 0 * points])).reshape(4, -1)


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
    """Farthest-point sampling: up to `count` points, each as far as can be from those before it."""
    chosen = [0]
    gaps = distances(shape, shape[0])
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, distances(shape, shape[chosen[-1]]))
    return np.sort(chosen)


def overlap(first: Shape, second: Shape) -> bool:
    """Whether two shapes lie too close to be two objects."""
    return bool(np.hypot(*middle(first) - middle(second)) < 0.6 * max(extent(first), extent(second)))


def distinct(fits: Iterable[Fit]) -> list[Fit]:
    """Without those that overlap an earlier one."""
    kept: list[tuple[Fit, Shape]] = []
    for fit in fits:
        place = corners(fit.box) if fit.box else fit.shape
        if not any(overlap(place, other) for _, other in kept):
            kept.append((fit, place))
    return [fit for fit, _ in kept]


def corners(box: Box) -> Shape:
    """Its top left and bottom right."""
    return np.array([[box.x, box.y], [box.x + box.width, box.y + box.height]])
