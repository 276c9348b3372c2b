"""The patches round the points, and how they change as the points move."""

from collections.abc import Sequence

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Floats
from landfit.fitting.linear import evenly
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import describe, describe_around
from landfit.fitting.pixels.orientations import CHANNELS, OrientationMap, map_around
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.records import Shape

GRID = 4
NUDGES = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]], float)
SLOPE_CROPS = 100
"""Enough for the mean slopes, which cost five times as much as a patch."""


def observe(crops: Sequence[Crop], shapes: ShapeModel, size: float) -> tuple[Floats, Floats, Floats]:
    """The mean patches with their slopes, each crop's difference from them, and each point's label count.

    A point that no crop has labelled is taken where the shape model put it.
    """
    trust = np.array([crop.trust for crop in crops])
    trust[:, ~trust.any(axis=0)] = 1
    trust *= trust.sum(axis=0) / (trust**2).sum(axis=0)  # They now sum to the effective number of labels.
    residuals = np.empty((len(crops), len(shapes.mean), GRID * GRID * CHANNELS), np.float32)
    template = np.zeros((len(shapes.mean), 3, residuals.shape[-1]), np.float32)
    shares, chosen = np.zeros_like(trust), evenly(range(len(crops)), SLOPE_CROPS)
    shares[chosen] = trust[chosen] + 1e-3
    for crop, share, patches in zip(crops, shares / shares.sum(axis=0), residuals, strict=True):
        pose = shapes.pose_of(crop.shape).zoomed(size)
        points = pose.undo(crop.shape)
        view = map_around(crop.picture.frame(pose), points, GRID, 1.0)
        patches[:] = describe(view, points, GRID)
        if share.any():
            template += sloped(view, points, 1.0, 1.0).reshape(template.shape) * share[:, None, None]
    counts = trust.sum(axis=0)
    template[:, 0] = np.einsum("cp,cpf->pf", trust / counts, residuals)
    residuals -= template[:, 0]
    residuals *= np.sqrt(trust)[..., None]
    return template, residuals, counts


@kernel
def sloped(view: OrientationMap, points: Shape, scale: float, share: float) -> Floats:
    """(3N, patch): each point's patch, then `share` of its central differences in x and in y."""
    nudged, half = describe_around(view, points, scale, NUDGES, GRID), np.float32(share / 2)
    rows = np.empty((3 * len(points), nudged.shape[1]), np.float32)
    for point in range(len(points)):
        own, seen = rows[3 * point : 3 * point + 3], nudged[5 * point : 5 * point + 5]
        for index in range(rows.shape[1]):
            own[0, index] = seen[0, index]
            own[1, index] = (seen[1, index] - seen[3, index]) * half
            own[2, index] = (seen[2, index] - seen[4, index]) * half
    return rows
