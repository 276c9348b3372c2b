"""What a scheme's mirror pairs add to training, besides mirrored copies."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.geometry import Doubles, Floats, Indices
from landfit.fitting.linear import evenly
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import describe_around, mirrored
from landfit.fitting.pixels.orientations import map_around
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.records import Shape

TOLERANCE = 0.005
SIZE = 220.0
GRID = 3
SHIFTS = np.linspace(-0.024, 0.024, 7)
"""The leans that are tried."""
MIN_CROPS, MAX_CROPS = 5, 150
RESAMPLES = 50
CHANCE = 1.5
"""A lean of fewer standard errors than this is none, and a larger one is shrunk."""


class Symmetry(NamedTuple):
    """The mean shape is its own mirror image in x, with its points in `order`."""

    order: Indices

    @classmethod
    def of(cls, mean: Shape, order: Indices | None) -> Self | None:
        """None for objects with no steady upright, whose mirrored copies lie at other angles."""
        if order is None or abs(cls(order).reflected(mean) - mean).max() > TOLERANCE:
            return None
        return cls(order)

    def reflected(self, shapes: Doubles | Floats) -> Doubles:
        return np.asarray(shapes[..., self.order, :] * (-1, 1), np.float64)

    def one_side(self, mean: Shape) -> Indices:
        """The points on the axis, and the left one of each pair."""
        return np.flatnonzero(mean[:, 0] <= mean[self.order, 0])

    def lean(self, crops: Sequence[Crop], shapes: ShapeModel) -> float:
        """How far labels lie to the right of what they mark, as a share of the extent.

        Coordinates that count from 1 lean by a pixel. Mirrored copies lean the other way, so a model that
        ignored this would miss every label by that much.
        """
        if len(crops) < MIN_CROPS:
            return 0.0
        curves = np.array([self._asymmetry(crop, shapes) for crop in evenly(crops, MAX_CROPS)])
        draws = np.random.default_rng(0).integers(len(curves), size=(RESAMPLES, len(curves)))
        lean, error = _lowest(curves), float(np.std([_lowest(curves[draw]) for draw in draws]))
        return lean - (CHANCE * error) ** 2 / lean if abs(lean) > CHANCE * error else 0.0

    def _asymmetry(self, crop: Crop, shapes: ShapeModel) -> Doubles:
        """For each of SHIFTS, how unlike each point's patch is to the mirror image of its partner's."""
        pose = shapes.pose_of(crop.shape).zoomed(SIZE)
        points, side = pose.undo(crop.shape), self.one_side(shapes.mean)
        view = map_around(crop.picture.frame(pose), points, GRID, SHIFTS[-1] * SIZE)
        patches = describe_around(view, points, 1.0, np.outer(SHIFTS, (-SIZE, 0)), GRID)
        patches = patches.reshape(len(points), len(SHIFTS), -1)
        unlike = ((patches[side] - mirrored(patches[self.order[side]], GRID)) ** 2).sum(axis=2)
        return np.asarray(np.log(unlike + 0.01).sum(axis=0), np.float64)


def _lowest(curves: Doubles) -> float:
    """The shift at the bottom of the curves' sum; 0 if that is not among the inner ones."""
    total = curves.sum(axis=0)
    best = int(total.argmin())
    if best in (0, len(total) - 1):
        return 0.0
    before, least, after = total[best - 1 : best + 2]
    return float(
        SHIFTS[best] + (SHIFTS[1] - SHIFTS[0]) * (before - after) / (2 * (before + after - 2 * least))
    )
