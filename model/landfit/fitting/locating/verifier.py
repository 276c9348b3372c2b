"""Tells a roughly fitted object from anything else, by how its patches correlate with the usual ones."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from landfit.fitting.geometry import spread_out
from landfit.fitting.linear import subsample
from landfit.fitting.locating.template import backgrounds
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import patches_at
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import compact, stored
from landfit.records import Floats, Indices, Shape

SIZE = 56  # The object's extent in frame pixels.
GRID = 4  # Cells along a patch's side.
POINTS = 48  # How many well-spread points' patches are compared.
MODES = 5  # Shape modes on which the expected patches depend.
PRIOR_COUNT = 40  # Shrinks the modes' effect on the patches toward 0, with the weight of this many crops.
FEW_POINTS = 16
LATTICE = np.stack(np.meshgrid(*[np.linspace(-0.36, 0.36, 4)] * 2), axis=-1).reshape(-1, 2)
"""Also looked at when there are few points, which alone would match too much by chance."""
UNTESTED = 0.38  # The correlation to expect of a new object when there is only one to learn from.


@stored("verifier", "points background whitening patterns modes typical")
class Verifier:
    points: Indices
    background: Floats
    whitening: Floats
    """Of background patches, so that what is common everywhere counts for little."""
    patterns: Floats
    """The mean patches, and how they change with each of the largest shape modes."""
    modes: Floats
    typical: float
    """The median correlation of a training object with the pattern of the others."""

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel) -> Self:
        points = spread_out(shapes.mean, POINTS)
        places = backgrounds(crops, shapes, 80)
        others = np.vstack([_compared(at, pose.apply(shapes.mean), shapes, points) for at, pose in places])
        variances, axes = np.linalg.eigh(np.cov(others.T))
        background = others.mean(axis=0)
        whitening = compact(axes / np.sqrt(variances + variances.mean() + 1e-6))
        chosen = subsample(crops, 200)
        seen = np.array([_compared(crop.pyramid, crop.shape, shapes, points) for crop in chosen])
        rows = ((seen - background) @ whitening).reshape(len(seen), -1)
        scenes, total = np.array([id(crop.scene) for crop in chosen]), rows.sum(axis=0)
        held_out = [
            _cosine(row, total - rows[scenes == scene].sum(axis=0))
            for row, scene in zip(rows, scenes, strict=True)
            if (scenes != scene).any()
        ]
        modes = shapes.projection(MODES)
        along = np.array([modes @ shapes.offset(crop.shape) for crop in chosen], np.float32)
        mean = total / len(rows)
        patterns = compact(np.vstack([mean, along.T @ (rows - mean) / (len(rows) + PRIOR_COUNT)]))
        return cls(points, background, whitening, patterns, modes, float(np.median(held_out or UNTESTED)))

    def correlation(self, pyramid: Pyramid, shape: Shape, shapes: ShapeModel) -> float:
        seen = (_compared(pyramid, shape, shapes, self.points) - self.background) @ self.whitening
        along = (self.modes @ shapes.offset(shape)).clip(-3, 3).astype(np.float32)
        return _cosine(seen.ravel(), self.patterns[0] + along @ self.patterns[1:])


def _compared(pyramid: Pyramid, shape: Shape, shapes: ShapeModel, points: Indices) -> Floats:
    pose, where = shapes.framed(shape, SIZE)
    sites = where[points] if len(points) >= FEW_POINTS else np.vstack([where[points], LATTICE * SIZE])
    return patches_at(pyramid, pose, sites, GRID)


def _cosine(first: Floats, second: Floats) -> float:
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-12))
