"""A Gaussian model of shapes, in a frame where the mean shape is centred, upright and of extent 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.geometry import (
    Doubles,
    Floats,
    Mask,
    Pose,
    as_complex,
    as_points,
    closeness,
    detail,
    extent,
    middle,
)
from landfit.fitting.linear import compact, evenly, principal_axes
from landfit.fitting.shapes.family import Family
from landfit.fitting.shapes.solver import likeliest, pulls
from landfit.records import Box, Shape

MAX_MODES = 80
MAX_AXES = 64
MAX_EXAMPLES = 800
SMOOTH_REACH = 0.15
SMOOTH_SPREAD = 0.035
"""Smooth deformation, added so that a few shapes don't confine the model to their own modes."""
POINT_SPREAD = 0.004
"""The least freedom that each point has of its own."""
POSE_SPREAD = 0.3


@dataclass(frozen=True, eq=False)
class ShapeModel:
    mean: Shape
    modes: Floats
    """(K, 2N) orthogonal directions, largest first, each one standard deviation long. x and y alternate."""
    count: int
    """How many shapes it was learned from."""
    family: Family
    """The same shapes as a prior for the solver."""

    @classmethod
    def train(cls, shapes: Shape, earlier: Shape | None = None) -> "ShapeModel":
        """Learn from (M, N, 2) shapes that may lack points. Each point must be known in at least one.

        With an `earlier` mean the frame stays as it was, for the sake of what was trained in it.
        """
        known = np.isfinite(shapes[..., 0])
        mean = _procrustes_mean(shapes, known)
        if earlier is not None:
            mean = Pose.between(earlier, mean).undo(mean)
        generic = _generic_modes(mean, len(shapes))

        def learn(offsets: Doubles) -> ShapeModel:
            axes, variances = principal_axes(offsets, MAX_MODES)
            modes = compact(axes * np.sqrt(variances)[:, None])
            axes, _ = principal_axes(np.vstack([modes, generic]), round(MAX_AXES * detail(mean)), floor=1e-9)
            noise = _label_noise(offsets, generic, known)
            freedom = np.maximum((noise + noise.mean()) / 4, POINT_SPREAD**2)
            return cls(
                mean,
                modes,
                len(shapes),
                Family.of(mean, axes, evenly(offsets, MAX_EXAMPLES), generic, freedom),
            )

        def offsets(whole: Shape) -> Doubles:
            return (_aligned(whole, mean)[0] - mean).reshape(len(whole), -1)

        model = learn(offsets(shapes) if known.all() else np.zeros((1, mean.size)))
        for _ in range(0 if known.all() else 3):
            model = learn(offsets(np.array([model.completed(each) for each in shapes])))
        return model

    @cached_property
    def pose_modes(self) -> Doubles:
        """(4, 2N): how the mean moves when it is scaled, turned and shifted by one unit."""
        return _pose_modes(self.mean)

    @cached_property
    def covariance(self) -> Doubles:
        """(2N, 2N): the learned modes, plus smooth and independent deformation, plus a nearly free pose."""
        modes = np.vstack([self.modes, _generic_modes(self.mean, self.count)])
        return np.asarray(modes.T @ modes + POINT_SPREAD**2 * np.eye(self.mean.size))

    @cached_property
    def precision(self) -> Doubles:
        return np.asarray(np.linalg.inv(self.covariance), np.float64)

    def gauges(self, count: int) -> Floats:
        """Rows that measure an offset from the mean along the largest modes, in standard deviations."""
        largest = self.modes[:count]
        return compact(largest / (largest**2).sum(axis=1, keepdims=True))

    def pose_of(self, shape: Shape) -> Pose:
        """The pose that lays the mean over a complete shape."""
        turn, shift = self._pose_gauge.dot(as_complex(shape)).tolist()
        return Pose(turn if abs(turn) > 1e-12 else 1, shift)

    @cached_property
    def _pose_gauge(self) -> NDArray[np.complex128]:
        """(2, N): `Pose.between` the mean and a shape is linear in the shape."""
        return np.asarray(np.linalg.pinv(np.c_[as_complex(self.mean), np.ones(len(self.mean))]), complex)

    def aligned(self, shape: Shape) -> Shape:
        return self.pose_of(shape).undo(shape)

    def leaning(self, shape: Shape, lean: float) -> Shape:
        """A complete shape, moved to its own right by a share of its extent."""
        return Pose(1, self.pose_of(shape).turn * lean).apply(shape)

    def pose_in(self, box: Box) -> Pose:
        """The upright pose whose mean shape has the centre and extent of a box."""
        corners = np.array([[box.x, box.y], [box.x + box.width, box.y + box.height]])
        size = extent(corners)
        return Pose(size, complex(*(middle(corners) - size * middle(self.mean))))

    def completed(self, shape: Shape) -> Shape:
        """The shape with each missing point at its likeliest place. It needs two points that are apart."""
        known = np.isfinite(shape[:, 0])
        if known.all():
            return shape
        pose = Pose.between(self.mean[known], shape[known])
        guess = likeliest(
            self.family.overall, self.mean, pulls(self.mean, pose.undo(shape), POINT_SPREAD**-2)
        )
        return np.where(known[:, None], shape, pose.apply(guess))


def _label_noise(offsets: Doubles, generic: Doubles, known: Mask) -> Doubles:
    """For each point, the variance of what the other points cannot predict of its label.

    The earlier shapes make the model, and the later ones test it.
    """
    half = min(len(offsets) // 2, 200)
    tested = slice(half, 2 * half + 1)
    modes = np.vstack([offsets[:half] / np.sqrt(half or 1), generic])
    # Woodbury's identity gives rows of the precision, up to a scale that cancels.
    solved = np.linalg.solve(modes @ modes.T + POINT_SPREAD**2 * np.eye(len(modes)), modes)
    surprises = (offsets[tested] - (offsets[tested] @ modes.T) @ solved) / (1 - (modes * solved).sum(axis=0))
    squares = (surprises**2).reshape(len(surprises), -1, 2).mean(axis=2) * known[tested]
    return np.asarray((squares.sum(axis=0) + 3 * POINT_SPREAD**2) / (known[tested].sum(axis=0) + 3))


def _pose_modes(mean: Shape) -> Doubles:
    points = as_complex(mean)
    return as_points(np.array([points, 1j * points, 1 + 0 * points, 1j + 0 * points])).reshape(4, -1)


def _generic_modes(mean: Shape, count: int) -> Doubles:
    """Changes of pose, and smooth deformations that fade as the number of shapes grows."""
    energies, fields = np.linalg.eigh(closeness(mean, mean, SMOOTH_REACH * detail(mean)))
    smooth = (fields * np.sqrt(energies.clip(0))).T[-MAX_AXES:] * SMOOTH_SPREAD / detail(mean) / count**0.25
    return np.vstack([np.kron(smooth, np.eye(2)), POSE_SPREAD * _pose_modes(mean)])


def _procrustes_mean(shapes: Shape, known: Mask) -> Shape:
    """The mean after alignment, turned as the shapes are on average."""
    mean = shapes[known.sum(axis=1).argmax()]
    for _ in range(4):
        aligned, turns = _aligned(shapes, mean)
        mean = np.nanmean(aligned, axis=0)
        mean = (mean - mean.mean(axis=0)) / extent(mean)
    mean = Pose(np.exp(1j * np.angle((turns / abs(turns)).sum())), 0).apply(mean)
    return mean / extent(mean)


def _aligned(shapes: Shape, mean: Shape) -> tuple[Shape, NDArray[np.complex128]]:
    """Many shapes in the mean's frame, and their turns: `Pose.between`, on the points that both have."""
    points, reference = as_complex(shapes), as_complex(mean)
    shared = np.isfinite(points) & np.isfinite(reference)
    share = shared / shared.sum(axis=1, keepdims=True).clip(1)
    start, end = np.where(shared, reference, 0), np.where(shared, points, 0)
    origin, centre = ((share * each).sum(axis=1, keepdims=True) for each in (start, end))
    start = (start - origin) * shared
    products, energies = ((start.conj() * each).sum(axis=1, keepdims=True) for each in (end, start))
    turns = np.divide(products, energies, out=np.ones_like(products), where=abs(products) > 1e-12)
    return as_points((points - centre) / turns + origin), turns
