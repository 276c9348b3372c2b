"""A last linear step that removes what is predictable in a model's own errors.

The prior shrinks unusual shapes, and no one patch shows how a contour's points are spaced along it. Both
can be learned from the fits to the training images, but only when these are so many that the model errs
on them much as it does on new ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from landfit.fitting.geometry import Floats, Indices, spread_out
from landfit.fitting.linear import compact, principal_axes, ridge
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import patches_at
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.records import Shape

MIN_CROPS = 800
MAX_CROPS = 1600
SIZE = 90
GRID = 4
POINTS = 48
FEATURES = 24
MODES = 30
MODE_WEIGHT = 5.0
RANK = 32
RIDGE = 12.0
MAX_ERROR = 0.06
"""Larger errors, as shares of the extent, are failures that no small step mends."""


@dataclass(frozen=True, eq=False)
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
        points, modes = spread_out(shapes.mean, POINTS), compact(shapes.gauges(MODES) * MODE_WEIGHT)
        seen, aligned, errors = [], [], []
        for crop, fit in zip(crops, fits, strict=True):
            pose = shapes.pose_of(fit)
            seen.append(_patches(crop.picture, fit, shapes, points))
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

    def applied(self, picture: Picture, shape: Shape, shapes: ShapeModel) -> Shape:
        pose = shapes.pose_of(shape)
        aligned = pose.undo(shape)
        seen = _patches(picture, shape, shapes, self.points) @ self.basis
        features = np.append(seen, self.modes @ aligned.ravel()) - self.centre
        return pose.apply(aligned + (features @ self.weights @ self.axes + self.bias).reshape(-1, 2))


def _patches(picture: Picture, shape: Shape, shapes: ShapeModel, points: Indices) -> Floats:
    pose = shapes.pose_of(shape).zoomed(SIZE)
    where = pose.undo(shape[points])
    return patches_at(picture.frame(pose), where, GRID)
