"""The Constrained Local Model, fitted by regularised landmark mean-shift (Saragih et al., 2011)."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Pose
from landfit.fitting.linear import subsample
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import patches_at
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import stored
from landfit.methods import Refinement
from landfit.methods.deformation import Deformation
from landfit.records import Doubles, Floats, Shape

SIZES = (30.0, 56.0, 100.0, 160.0)
SHAPE_MODES = 80
GRID = 4  # Cells along a patch's side.
TICKS = np.linspace(-6, 6, 9, dtype=np.float64)
"""Where an expert is asked, across and down, in frame pixels from its point."""
WINDOW = np.stack(np.meshgrid(TICKS, TICKS), axis=-1).reshape(-1, 2)
MAX_CROPS = 400
SCATTER_CROPS = 100  # So many give the covariance of the patches round a point, which is the costly part.
SHRINKAGE = 0.5  # Ridge on each expert's covariance, as a multiple of its mean diagonal.
SHARPNESS = 1.3  # Scales the experts' log odds.
SEARCHES = 2  # Response maps computed at each level.
BANDWIDTHS = (3.0, 3.0, 2.0, 2.0, 1.2, 1.2)
"""The kernel narrows from step to step, so that the fit settles on broad peaks before sharp ones."""
STIFFNESS = 0.7  # The variance assumed of a point's mean shift, as a multiple of the kernel's.
TYPICAL_MISFIT = 1.3  # A good fit's negative log density.


@stored("clm_level", "deformation experts")
class Level:
    deformation: Deformation
    experts: Floats
    """(N, D): for each point, the linear discriminant between its patch and the patches round it."""

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, size: float) -> Self:
        deformation, chosen = Deformation.of(shapes, size, SHAPE_MODES), subsample(crops, MAX_CROPS)
        contrast: Floats = np.zeros((), np.float32)
        scatter: Floats = np.zeros((), np.float32)
        scattered = subsample(chosen, SCATTER_CROPS)
        for crop in chosen:
            patches = patches_at(crop.pyramid, *deformation.framed(crop.shape), GRID, WINDOW)
            patches = patches.reshape(len(crop.shape), len(WINDOW), -1)
            patches -= patches.mean(axis=1, keepdims=True)
            contrast = contrast + patches[:, len(WINDOW) // 2] / np.float32(len(chosen))
            if crop in scattered:
                scatter = scatter + patches.mT @ patches / (len(scattered) * len(WINDOW))
        ridge = SHRINKAGE * scatter.diagonal(axis1=1, axis2=2).mean() + 1e-6
        experts = np.linalg.solve(scatter + ridge * np.eye(scatter.shape[1]), contrast[..., None])[..., 0]
        return cls(deformation, SHARPNESS * experts.astype(np.float32))

    def responses(self, pyramid: Pyramid, pose: Pose, points: Shape) -> Floats:
        """(N, places): the probability that each point lies at each place of its window."""
        patches = patches_at(pyramid, pose, points, GRID, WINDOW).reshape(len(points), len(WINDOW), -1)
        odds = (patches @ self.experts[..., None])[..., 0]
        odds = np.exp(odds - odds.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def refine(self, pyramid: Pyramid, start: Shape, shapes: ShapeModel) -> Refinement:
        shape = start
        for _ in range(SEARCHES):
            pose, centres = self.deformation.framed(shape)
            points, density = settle(self.deformation, centres, self.responses(pyramid, pose, centres))
            shape = pose.apply(points)
        return Refinement(shape, -np.log(density.clip(max=1)) / TYPICAL_MISFIT)


def settle(deformation: Deformation, centres: Shape, responses: Floats) -> tuple[Shape, Doubles]:
    """Alternate each point's mean shift with the MAP shape. Also gives the responses' density there."""
    points, modes, density = centres, np.empty_like(centres), np.empty(len(centres))
    for bandwidth in BANDWIDTHS:
        _mean_shift(responses, TICKS, points - centres, bandwidth, modes, density)
        points = deformation.points(deformation.map_estimate(centres + modes, STIFFNESS * bandwidth**2))
    return points, density


@kernel
def _mean_shift(
    responses: Floats, ticks: Doubles, places: Shape, bandwidth: float, shifted: Shape, density: Doubles
) -> None:
    """The mean of each window, weighted by its responses and by a Gaussian round the point's place in it."""
    across, down = np.empty(len(ticks)), np.empty(len(ticks))
    for point in range(len(places)):
        x, y = places[point, 0], places[point, 1]
        for index, tick in enumerate(ticks):
            across[index] = np.exp(-0.5 * ((tick - x) / bandwidth) ** 2)
            down[index] = np.exp(-0.5 * ((tick - y) / bandwidth) ** 2)
        total, moment_x, moment_y = 1e-12, 0.0, 0.0
        for row in range(len(ticks)):
            for column in range(len(ticks)):
                weight = responses[point, row * len(ticks) + column] * down[row] * across[column]
                total += weight
                moment_x += weight * (ticks[column] - x)
                moment_y += weight * (ticks[row] - y)
        shifted[point, 0], shifted[point, 1] = x + moment_x / total, y + moment_y / total
        density[point] = total
