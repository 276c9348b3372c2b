"""A point distribution model: Gaussian, in a frame where the mean is centred, upright and of extent 1."""

from functools import cached_property

import numpy as np

from landfit.fitting.geometry import (
    Pose,
    aligned_to,
    closeness,
    corners,
    detail,
    extent,
    middle,
    pose_modes,
    pose_projection,
    procrustes_mean,
)
from landfit.fitting.linear import known_median, principal_axes, subsample
from landfit.fitting.shapes.prior import ShapePrior
from landfit.fitting.shapes.solver import isotropic_terms, map_estimate
from landfit.fitting.storage import compact, stored
from landfit.records import Box, Complexes, Doubles, Floats, Mask, Shape

MAX_MODES = 80  # Principal components of the training shapes.
MAX_AXES = 64  # Dimensions of the solver's prior, which spans those and the generic modes.
MAX_EXAMPLES = 800  # Training shapes that the prior keeps.
SMOOTH_REACH = 0.15
SMOOTH_SPREAD = 0.035
"""The length scale and size of generic smooth deformation, which frees a model of few shapes from them."""
POINT_SPREAD = 0.004
"""The least standard deviation of a point's own noise. Like the others, a fraction of the extent."""
WINSOR = 12  # A squared residual counts as at most this many medians, which 1 in 4,000 Gaussian ones pass.
POSE_SPREAD = 0.3  # The standard deviation of scale, turn and shift: large, so that pose is nearly free.


@stored("shape_model", "mean modes count prior")
class ShapeModel:
    mean: Shape
    modes: Floats
    """(K, 2N) orthogonal directions, largest first, each one standard deviation long. x and y alternate."""
    count: int
    """How many shapes it was learned from."""
    prior: ShapePrior
    """The same shapes as a prior for the solver."""

    @classmethod
    def train(cls, shapes: Shape, earlier: Shape | None = None) -> "ShapeModel":
        """Learn from (M, N, 2) shapes that may lack points. Each point must be known in at least one.

        With an `earlier` mean the frame stays as it was, for the sake of what was trained in it.
        """
        known = np.isfinite(shapes[..., 0])
        mean = procrustes_mean(shapes)
        if earlier is not None:
            mean = Pose.between(earlier, mean).undo(mean)
        generic = _generic_modes(mean, len(shapes))

        def learn(offsets: Doubles) -> ShapeModel:
            axes, variances = principal_axes(offsets, MAX_MODES)
            modes = compact(axes * np.sqrt(variances)[:, None])
            axes, _ = principal_axes(np.vstack([modes, generic]), round(MAX_AXES * detail(mean)), floor=1e-9)
            noise = _label_noise(offsets, generic, known)
            noise = np.maximum((noise + noise.mean()) / 4, POINT_SPREAD**2)
            prior = ShapePrior.of(mean, axes, subsample(offsets, MAX_EXAMPLES), generic, noise)
            return cls(mean, modes, len(shapes), prior)

        def offsets(whole: Shape) -> Doubles:
            return (aligned_to(mean, whole) - mean).reshape(len(whole), -1)

        model = learn(offsets(shapes) if known.all() else np.zeros((1, mean.size)))
        for _ in range(0 if known.all() else 3):
            model = learn(offsets(np.array([model.completed(each) for each in shapes])))
        return model

    @cached_property
    def covariance(self) -> Doubles:
        """(2N, 2N): the learned modes, plus smooth and independent deformation, plus a nearly free pose."""
        modes = np.vstack([self.modes, _generic_modes(self.mean, self.count)])
        return np.asarray(modes.T @ modes + POINT_SPREAD**2 * np.eye(self.mean.size))

    @cached_property
    def variability(self) -> Doubles:
        """Each point's root mean square distance from its mean place: small for a nose, large for a paw."""
        return np.asarray(
            np.sqrt((self.modes**2).sum(axis=0).reshape(-1, 2).sum(axis=1) + 2 * self.prior.noise)
        )

    def projection(self, count: int) -> Floats:
        """Rows that measure an offset from the mean along the largest modes, in standard deviations."""
        largest = self.modes[:count]
        return compact(largest / (largest**2).sum(axis=1, keepdims=True))

    def pose_of(self, shape: Shape) -> Pose:
        """The pose that lays the mean over a complete shape."""
        return Pose.projected(self._pose_projection, shape)

    @cached_property
    def _pose_projection(self) -> Complexes:
        return pose_projection(self.mean)

    def framed(self, shape: Shape, size: float) -> tuple[Pose, Shape]:
        """The pose of the frame in which the mean's extent is `size` pixels, and the shape in that frame."""
        pose = self.pose_of(shape).zoomed(size)
        return pose, pose.undo(shape)

    def aligned(self, shape: Shape) -> Shape:
        return self.pose_of(shape).undo(shape)

    def offset(self, shape: Shape) -> Doubles:
        """(2N,): the aligned shape less the mean."""
        return (self.aligned(shape) - self.mean).ravel()

    def shifted_right(self, shape: Shape, amount: float) -> Shape:
        """A complete shape, moved to its own right by a fraction of its extent."""
        return Pose(1, self.pose_of(shape).turn * amount).apply(shape)

    def pose_in(self, box: Box) -> Pose:
        """The upright pose whose mean shape has the centre and extent of a box."""
        size = extent(corners(box))
        return Pose(size, complex(*(middle(corners(box)) - size * middle(self.mean))))

    def completed(self, shape: Shape) -> Shape:
        """The shape with each missing point at its conditional mean. It needs two points that are apart."""
        known = np.isfinite(shape[:, 0])
        if known.all():
            return shape
        pose = Pose.between(self.mean, shape)
        terms = isotropic_terms(self.mean, pose.undo(shape), POINT_SPREAD**-2)
        return np.where(known[:, None], shape, pose.apply(map_estimate(self.prior.overall, self.mean, terms)))


def _label_noise(offsets: Doubles, generic: Doubles, known: Mask) -> Doubles:
    """For each point, the variance of what the other points cannot predict of its label.

    The earlier shapes make the model, and the later ones test it. The residuals are winsorised, since a slip
    that looks like a possible shape would otherwise lower every score.
    """
    half = min(len(offsets) // 2, 200)
    tested = slice(half, 2 * half + 1)
    modes = np.vstack([offsets[:half] / np.sqrt(half or 1), generic])
    # Woodbury's identity gives rows of the precision, up to a scale that cancels.
    solved = np.linalg.solve(modes @ modes.T + POINT_SPREAD**2 * np.eye(len(modes)), modes)
    surprises = (offsets[tested] - (offsets[tested] @ modes.T) @ solved) / (1 - (modes * solved).sum(axis=0))
    squares = (surprises**2).reshape(len(surprises), -1, 2).mean(axis=2)
    squares = np.where(known[tested], squares, np.nan)
    squares = np.minimum(squares, WINSOR * np.maximum(known_median(squares), POINT_SPREAD**2))
    return np.asarray((np.nansum(squares, axis=0) + 3 * POINT_SPREAD**2) / (known[tested].sum(axis=0) + 3))


def _generic_modes(mean: Shape, count: int) -> Doubles:
    """Changes of pose, and smooth deformations that fade as the number of shapes grows."""
    energies, fields = np.linalg.eigh(closeness(mean, mean, SMOOTH_REACH * detail(mean)))
    smooth = (fields * np.sqrt(energies.clip(0))).T[-MAX_AXES:] * SMOOTH_SPREAD / detail(mean) / count**0.25
    return np.vstack([np.kron(smooth, np.eye(2)), POSE_SPREAD * pose_modes(mean)])
