"""A last step, by reduced-rank ridge regression, that removes what is predictable in a model's own errors.

The prior shrinks unusual shapes, and no one patch shows how a contour's points are spaced along it. Both
can be learned from the fits to the training images, but only when these are so many that the model errs
on them much as it does on new ones.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from landfit.fitting.geometry import spread_out
from landfit.fitting.linear import principal_axes, ridge
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import patches_at
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import compact, stored
from landfit.records import Floats, Indices, Shape

MIN_CROPS = 800  # Mirrored copies count.
MAX_CROPS = 1600
SIZE = 90  # The object's extent in frame pixels.
GRID = 4  # Cells along a patch's side.
POINTS = 48  # How many well-spread points' patches are read.
FEATURES = 24  # Principal components kept of each patch.
MODES = 30  # Shape modes that join the patches as inputs.
MODE_WEIGHT = 5.0  # Their scale against a whitened patch feature's.
RANK = 32  # Of the reduced-rank regression.
RIDGE = 12.0  # As `linear.ridge` takes it.
MAX_ERROR = 0.06  # Larger errors, as shares of the extent, are failures that no small step mends.


@stored("correction", "points basis modes centre weights axes bias")
class Correction:
    points: Indices
    basis: Floats
    modes: Floats
    centre: Floats
    weights: Floats
    """From centred features to coefficients of the axes."""
    axes: Floats
    bias: Floats

    @classmethod
    def train(cls, crops: Sequence[Crop], fits: Sequence[Shape], shapes: ShapeModel) -> Self:
        points, modes = spread_out(shapes.mean, POINTS), compact(shapes.projection(MODES) * MODE_WEIGHT)
        seen, aligned, errors = [], [], []
        for crop, fit in zip(crops, fits, strict=True):
            pose = shapes.pose_of(fit)
            seen.append(patches_at(crop.pyramid, pose.zoomed(SIZE), pose.undo(fit[points]) * SIZE, GRID))
            aligned.append(pose.undo(fit).ravel())
            errors.append(((pose.undo(crop.shape) - pose.undo(fit)) * crop.known[:, None]).ravel())
        patches, targets = np.array(seen), np.array(errors, np.float32).clip(-MAX_ERROR, MAX_ERROR)
        sample = patches[:100] - patches.mean(axis=0)
        axes, variances = principal_axes(sample.reshape(-1, patches.shape[-1]), FEATURES)
        basis = compact(axes.T / np.sqrt(variances))
        features = np.hstack(
            [(patches @ basis).reshape(len(patches), -1), np.array(aligned, np.float32) @ modes.T]
        )
        centre, bias = features.mean(axis=0), targets.mean(axis=0)
        weights = ridge(features - centre, targets - bias, RIDGE)
        axes, _ = principal_axes((features - centre) @ weights, RANK)
        return cls(points, basis, modes, centre, weights @ axes.T, compact(axes), bias)

    def applied(self, pyramid: Pyramid, shape: Shape, shapes: ShapeModel) -> Shape:
        pose = shapes.pose_of(shape)
        aligned = pose.undo(shape)
        seen = patches_at(pyramid, pose.zoomed(SIZE), aligned[self.points] * SIZE, GRID) @ self.basis
        features = np.append(seen, self.modes @ aligned.ravel()) - self.centre
        return pose.apply(aligned + (features @ self.weights @ self.axes + self.bias).reshape(-1, 2))
