"""Tells a roughly fitted object from anything else, by how its patches correlate with the usual ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from landfit.fitting.geometry import Floats, Indices, spread_out
from landfit.fitting.linear import compact, evenly
from landfit.fitting.locating.template import backgrounds
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import patches_at
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.records import Shape

SIZE = 56
GRID = 4
POINTS = 48
MODES = 5
CAUTION = 40
"""With this many crops, half of what they say of the modes' effect is believed."""
FEW_POINTS = 16
LATTICE = np.stack(np.meshgrid(*[np.linspace(-0.36, 0.36, 4)] * 2), axis=-1).reshape(-1, 2)
"""Also looked at when there are few points, which alone would match too much by chance."""
UNTESTED = 0.38
"""The correlation to expect of a new object when there is only one to learn from."""


@dataclass(frozen=True, eq=False)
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
        others = np.concatenate(
            [_patches(at, pose.apply(shapes.mean), shapes, points) for at, pose in places]
        )
        variances, axes = np.linalg.eigh(np.cov(others.T))
        background, whitening = (
            others.mean(axis=0),
            compact(axes / np.sqrt(variances + variances.mean() + 1e-6)),
        )
        chosen = evenly(crops, 200)
        seen = np.array([_patches(crop.picture, crop.shape, shapes, points) for crop in chosen])
        rows = ((seen - background) @ whitening).reshape(len(seen), -1)
        scenes, total = np.array([id(crop.scene) for crop in chosen]), rows.sum(axis=0)
        held_out = [
            _cosine(row, total - rows[scenes == scene].sum(axis=0))
            for row, scene in zip(rows, scenes, strict=True)
            if (scenes != scene).any()
        ]
        modes = shapes.gauges(MODES)
        along = np.array(
            [modes @ (shapes.aligned(crop.shape) - shapes.mean).ravel() for crop in chosen], np.float32
        )
        mean = total / len(rows)
        patterns = compact(np.vstack([mean, along.T @ (rows - mean) / (len(rows) + CAUTION)]))
        return cls(points, background, whitening, patterns, modes, float(np.median(held_out or UNTESTED)))

    def correlation(self, picture: Picture, shape: Shape, shapes: ShapeModel) -> float:
        seen = (_patches(picture, shape, shapes, self.points) - self.background) @ self.whitening
        along = (self.modes @ (shapes.aligned(shape) - shapes.mean).ravel()).clip(-3, 3).astype(np.float32)
        return _cosine(seen.ravel(), self.patterns[0] + along @ self.patterns[1:])


def _patches(picture: Picture, shape: Shape, shapes: ShapeModel, points: Indices) -> Floats:
    pose = shapes.pose_of(shape).zoomed(SIZE)
    where = pose.undo(shape[points])
    if len(points) < FEW_POINTS:
        where = np.vstack([where, LATTICE * SIZE])
    return patches_at(picture.frame(pose), where, GRID)


def _cosine(first: Floats, second: Floats) -> float:
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-12))
