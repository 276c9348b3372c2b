"""The part-based Active Orientation Model.

Appearance is a Gaussian over the orientation histograms round every point: a full covariance for each
point, plus a few principal components that all points share. Fitting alternates, as in Tzimiropoulos et
al., "Generic Active Appearance Models Revisited" (2012), between those components and a Gauss-Newton step
of the shape.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import detail
from landfit.fitting.linear import principal_axes, subsample
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import (
    CHANNELS,
    OrientationMap,
    crowding,
    describe,
    describe_around,
    map_around,
)
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.shapes.solver import Gaussian, map_estimate
from landfit.fitting.storage import compact, stored
from landfit.methods import Refinement
from landfit.records import Doubles, Floats, Shape

SIZES = (36.0, 70.0, 130.0, 220.0)
ROUGH_LEVELS = 2
ROUGH_SIZE = 100
"""Levels below this size serve only when there is no initialiser; they are small, and take more steps."""
FEATURES = 48  # Principal components kept of each patch.
COMPONENTS = 20  # Appearance components that all points share.
MAX_CROPS = 1000
STEPS = 2  # Gauss-Newton steps at each level.
ROUGH_STEPS = 10
SLACK = 6.0  # How far points may move within a level, in frame pixels.
RIDGE = 0.25  # On each point's covariance, as a fraction of the mean variance.
TEMPERATURE = 1.2  # Divides the image's weight against the shape prior.
BLEND = 0.6
"""The AOM's share in the final shape. It grows for a dense shape, of which the initialiser sees only part."""
SUMMARY_SCALE = np.array([250, 500, 500, 500], np.float32)[:, None]
"""What fills the range of a byte, for a summary's mean and for each of its components."""
SHARED_VARIANCE = 0.4
"""The prior guess of the fraction of appearance variance that a group's members have in common."""
PRIOR_COUNT = 2  # That guess counts as this many images.
SIGNAL = 0.3  # The share of a principal component's variance that recurs in new images.

OWN_SLOPES = 0.2  # The image's own slopes have this share in the Jacobian, and the model's the rest.

GRID = 4  # Cells along a patch's side.
STENCIL = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]], float)
SLOPE_CROPS = 100  # Enough for the mean slopes, which cost five times as much as a patch.


class LevelArrays(NamedTuple):
    """A level, as the kernel takes it."""

    size: float
    basis: Floats
    expected: Floats
    """Added to what is seen, this gives the residual and the Jacobian."""
    whitening: Floats
    variations: Floats
    gain: Floats
    """Turns a residual's products with the variations into their MAP coefficients."""
    usual: Floats
    weight: float


@stored("aom_level", "size basis template whitening variations usual weight blend")
class Level:
    size: float
    basis: Floats
    """Reduces a patch to FEATURES numbers."""
    template: Floats
    """(N, 3, FEATURES): each point's mean, and how that changes per pixel in x and in y."""
    whitening: Floats
    """(N, FEATURES, FEATURES)."""
    variations: Floats
    """(K, N * FEATURES): principal components of the whitened patches, each a standard deviation long."""
    usual: Floats
    """Each point's expected squared residual."""
    weight: float
    """How much the image counts against the shape prior: less where patches overlap."""
    blend: float
    """This level's share in the final shape, against the initialiser's."""

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, size: float) -> Self:
        features, most = (FEATURES // 2, MAX_CROPS // 10) if size < ROUGH_SIZE else (FEATURES, MAX_CROPS)
        size *= 1 if size < ROUGH_SIZE else detail(shapes.mean)
        template, residuals, counts = observe(subsample(crops, most), shapes, size)
        sample = np.array(subsample(residuals, 100))
        rows = [sample / np.float32(len(sample) ** 0.5), template[:, 1:]]
        basis = compact(principal_axes(np.vstack([x.reshape(-1, x.shape[-1]) for x in rows]), features)[0].T)
        reduced = (residuals @ basis).swapaxes(0, 1)
        scatter = reduced.mT @ reduced
        pooled = scatter.sum(axis=0) / counts.sum()
        # With few crops, each point's covariance is shrunk toward the pooled one, and that by a ridge.
        covariance = (scatter + features * pooled) / (counts[:, None, None] + features)
        floor = (RIDGE * np.trace(pooled) + 0.1 / len(residuals) ** 2) / features
        whitening = compact(np.linalg.inv(np.linalg.cholesky(covariance + floor * np.eye(len(pooled)))).mT)
        whitened = (reduced @ whitening).swapaxes(0, 1)
        usual = ((whitened**2).sum(axis=(0, 2)) + 2 * features) / (counts + 1)
        weight = float(crowding(shapes.mean * size, GRID).mean() ** -0.5 / TEMPERATURE)
        axes, variances = principal_axes(whitened.reshape(len(whitened), -1), COMPONENTS)
        variations = compact(axes * np.sqrt(variances)[:, None])
        template, blend = compact(template @ basis), BLEND * detail(shapes.mean)
        return cls(size, basis, template, whitening, variations, compact(usual), weight, blend)

    @cached_property
    def _arrays(self) -> LevelArrays:
        count, _, features = self.template.shape
        found = [each.shape for each in (self.whitening, self.usual)] + [self.basis.shape[1:]]
        if found != [(count, features, features), (count,), (features,)]:
            raise ValueError("The level's arrays do not agree.")
        gram = self.variations @ self.variations.T
        gain = np.linalg.inv(gram + np.eye(len(gram)) / SIGNAL).astype(np.float32)
        expected = self.template * np.array([-1, 1 - OWN_SLOPES, 1 - OWN_SLOPES], np.float32)[:, None]
        return LevelArrays(
            self.size, self.basis, expected, self.whitening, self.variations, gain, self.usual, self.weight
        )

    def refine(self, pyramid: Pyramid, start: Shape, shapes: ShapeModel) -> Refinement:
        pose = shapes.pose_of(start)
        points, steps = pose.undo(start), ROUGH_STEPS if self.size < ROUGH_SIZE else STEPS
        hog = map_around(pyramid.frame(pose.zoomed(self.size)), points * self.size, GRID, SLACK)
        points, misfit = align(self._arrays, hog, shapes.prior.near(points), points, steps)
        return Refinement(pose.apply(points), misfit, self.blend)

    def summarise(self, crops: Sequence[Crop], shapes: ShapeModel) -> NDArray[np.int8]:
        """(N, rows, patch): the crops' mean, and the largest ways in which they differ from it."""
        template, residuals, _ = observe(subsample(crops, MAX_CROPS), shapes, self.size)
        axes, variances = principal_axes(residuals.reshape(len(residuals), -1), len(SUMMARY_SCALE) - 1)
        modes = (axes * np.sqrt(variances)[:, None]).reshape(-1, *residuals.shape[1:]).swapaxes(0, 1)
        rows = np.concatenate([template[:, :1], modes], axis=1)
        return np.asarray(np.rint(rows * SUMMARY_SCALE[: rows.shape[1]]).clip(-127, 127), np.int8)

    def adapted(self, summary: NDArray[np.int8], count: int) -> Self:
        """Move the mean toward the group's by as much as the group stands out from chance."""
        rows = (summary / SUMMARY_SCALE[: summary.shape[1]]) @ self.basis
        rows[:, 0] -= self.template[:, 0]
        whitened = rows @ self.whitening
        apart = float(((whitened[:, 0] ** 2).sum(axis=1) / self.usual).mean())
        # By chance alone the group's mean would be 1 / count away; the rest is what its members share.
        shared = (apart * count - 1 + SHARED_VARIANCE * PRIOR_COUNT) / (count - 1 + PRIOR_COUNT)
        shared = min(max(shared, 0), 0.8)
        template = self.template.copy()
        template[:, 0] += rows[:, 0] * (count * shared / (count * shared + 1 - shared))
        variations = np.vstack([self.variations, whitened[:, 1:].swapaxes(0, 1).reshape(-1, rows[:, 0].size)])
        return replace(self, template=template, variations=variations)


@kernel
def align(
    level: LevelArrays, hog: OrientationMap, prior: Gaussian, points: Shape, steps: int
) -> tuple[Shape, Doubles]:
    (count, _, features), size = level.expected.shape, level.size
    if count != len(points):
        raise ValueError("The level is for another shape.")
    whitened, expected = np.empty((3, count, features), np.float32), level.expected.ravel()
    misfit, terms = np.empty(count), np.empty((count, 5))
    for _ in range(steps):
        seen = sloped(hog, points, level.size, OWN_SLOPES) @ level.basis
        flat = seen.ravel()
        for index in range(len(flat)):
            flat[index] += expected[index]
        for row in range(len(seen)):  # So few rows are quicker one by one.
            np.dot(seen[row], level.whitening[row // 3], whitened[row % 3, row // 3])
        coefficients = level.variations @ whitened[0].ravel() @ level.gain
        explained = (coefficients @ level.variations).reshape(count, -1)
        total = 0.0
        for point in range(count):
            squares = xx = xy = yy = x = y = np.float32(0)
            for index in range(features):
                residual = whitened[0, point, index] - explained[point, index]
                across, down = whitened[1, point, index], whitened[2, point, index]
                squares, x, y = squares + residual * residual, x - across * residual, y - down * residual
                xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
            misfit[point], term = squares / level.usual[point] + 1e-3, terms[point]
            term[0], term[1], term[2], term[3], term[4] = xx * size, xy * size, yy * size, x, y
            total += misfit[point]
        for point in range(count):
            for column in range(5):
                terms[point, column] *= level.size * level.weight * np.sqrt(total / count / misfit[point])
        points = map_estimate(prior, points, terms)
    return points, misfit


def observe(crops: Sequence[Crop], shapes: ShapeModel, size: float) -> tuple[Floats, Floats, Floats]:
    """The mean patches with their slopes, each crop's difference from them, and each point's label count.

    A point that no crop has labelled is taken where the shape model put it.
    """
    weights = np.array([crop.weights for crop in crops])
    weights[:, ~weights.any(axis=0)] = 1
    weights *= weights.sum(axis=0) / (weights**2).sum(axis=0)  # They now sum to Kish's effective count.
    residuals = np.empty((len(crops), len(shapes.mean), GRID * GRID * CHANNELS), np.float32)
    template = np.zeros((len(shapes.mean), 3, residuals.shape[-1]), np.float32)
    shares, chosen = np.zeros_like(weights), subsample(range(len(crops)), SLOPE_CROPS)
    shares[chosen] = weights[chosen] + 1e-3
    for crop, share, patches in zip(crops, shares / shares.sum(axis=0), residuals, strict=True):
        pose, points = shapes.framed(crop.shape, size)
        hog = map_around(crop.pyramid.frame(pose), points, GRID, 1.0)
        patches[:] = describe(hog, points, GRID)
        if share.any():
            template += sloped(hog, points, 1.0, 1.0).reshape(template.shape) * share[:, None, None]
    counts = weights.sum(axis=0)
    template[:, 0] = np.einsum("cp,cpf->pf", weights / counts, residuals)
    residuals -= template[:, 0]
    residuals *= np.sqrt(weights)[..., None]
    return template, residuals, counts


@kernel
def sloped(hog: OrientationMap, points: Shape, scale: float, share: float) -> Floats:
    """(3N, patch): each point's patch, then `share` of its central differences in x and in y."""
    around, half = describe_around(hog, points, scale, STENCIL, GRID), np.float32(share / 2)
    rows = np.empty((3 * len(points), around.shape[1]), np.float32)
    for point in range(len(points)):
        own, seen = rows[3 * point : 3 * point + 3], around[5 * point : 5 * point + 5]
        for index in range(rows.shape[1]):
            own[0, index] = seen[0, index]
            own[1, index] = (seen[1, index] - seen[3, index]) * half
            own[2, index] = (seen[2, index] - seen[4, index]) * half
    return rows
