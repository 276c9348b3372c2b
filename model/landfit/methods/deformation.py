"""The shared shape model, cut down to its largest modes and drawn in one level's frame."""

from functools import cached_property
from typing import Self

import numpy as np

from landfit.fitting.geometry import Pose, pose_modes, pose_projection
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import stored
from landfit.records import Complexes, Doubles, Shape

ITERATIONS = 4  # Of subspace iteration.
POSE_AXES = 4
POSE_SPREAD = 0.1
"""How far a point is expected to move by a change of pose within one level, as a share of the extent."""


@stored("deformation", "mean axes variances")
class Deformation:
    """Shapes `mean + parameters @ axes`, in frame pixels, with a Gaussian prior on the parameters."""

    mean: Shape
    axes: Doubles
    """(K, 2N), orthonormal. The first four scale, turn and shift; the others are modes, largest first."""
    variances: Doubles

    @classmethod
    def of(cls, shapes: ShapeModel, size: float, modes: int) -> Self:
        """Subspace iteration finds the largest modes without decomposing a dense scheme's covariance."""
        width = shapes.mean.size
        basis = np.random.default_rng(0).normal(size=(width, min(2 * modes, width - POSE_AXES)))
        for _ in range(ITERATIONS):
            spanned = np.linalg.qr(np.hstack([pose_modes(shapes.mean).T, shapes.covariance @ basis]))[0]
            pose, basis = spanned[:, :POSE_AXES], spanned[:, POSE_AXES:]
        variances, axes = np.linalg.eigh(basis.T @ shapes.covariance @ basis)
        return cls(
            shapes.mean * size,
            np.vstack([pose.T, (basis @ axes).T[::-1][:modes]]),
            np.r_[np.full(POSE_AXES, len(shapes.mean) * POSE_SPREAD**2), variances[::-1][:modes]] * size**2,
        )

    def framed(self, shape: Shape) -> tuple[Pose, Shape]:
        """The pose from the frame to the image in which `shape` lies, and the shape in that frame."""
        pose = Pose.projected(self._pose_projection, shape)
        return pose, pose.undo(shape)

    @cached_property
    def _pose_projection(self) -> Complexes:
        return pose_projection(self.mean)

    def parameters(self, points: Shape) -> Doubles:
        return self.axes @ (points - self.mean).ravel()

    def points(self, parameters: Doubles) -> Shape:
        return self.mean + (parameters @ self.axes).reshape(-1, 2)

    def map_estimate(self, points: Shape, noise: float) -> Doubles:
        """The most probable parameters, given points whose coordinates err with variance `noise`."""
        return self.parameters(points) * self.variances / (self.variances + noise)
