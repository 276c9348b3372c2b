"""The part-based Active Orientation Model.

Appearance is a Gaussian over the orientation histograms round every point: a full covariance for each
point, plus a few principal components that all points share. Fitting alternates, as in Tzimiropoulos et
al., "Generic Active Appearance Models Revisited" (2012), between those components and a Gauss-Newton step
of the shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.geometry import Floats, detail
from landfit.fitting.linear import compact, evenly, principal_axes
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import crowding
from landfit.fitting.pixels.orientations import map_around
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.methods import Estimate
from landfit.methods.aom.alignment import OWN_SLOPES, Look, align
from landfit.methods.aom.patches import GRID, observe
from landfit.records import Shape

SIZES = (36.0, 70.0, 130.0, 220.0)
ROUGH_LEVELS = 2
ROUGH_SIZE = 100
"""Levels below this size serve only when there is no initialiser; they are small, and take more steps."""
FEATURES = 48
COMPONENTS = 20
MAX_CROPS = 1000
STEPS = 2
ROUGH_STEPS = 10
SLACK = 6.0
RIDGE = 0.25
TEMPERATURE = 1.2
TRUST = 0.6
"""It grows with a shape's detail, since the initialiser looks at only some of a dense shape's points."""
SUMMARY_SCALE = np.array([250, 500, 500, 500], np.float32)[:, None]
"""What fills the range of a byte, for a summary's mean and for each of its components."""
KINSHIP = 0.4
"""The share of a group's appearance that its members have in common, until its images show otherwise."""
KINSHIP_WEIGHT = 2
SIGNAL = 0.3
"""The share of a principal component's variance that recurs in new images."""


@dataclass(frozen=True, eq=False)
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
    trust: float = TRUST

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, size: float) -> Self:
        features, most = (FEATURES // 2, MAX_CROPS // 10) if size < ROUGH_SIZE else (FEATURES, MAX_CROPS)
        size *= 1 if size < ROUGH_SIZE else detail(shapes.mean)
        template, residuals, counts = observe(evenly(crops, most), shapes, size)
        sample = np.array(evenly(residuals, 100))
        rows = [sample / np.float32(len(sample) ** 0.5), template[:, 1:]]
        basis = compact(principal_axes(np.vstack([x.reshape(-1, x.shape[-1]) for x in rows]), features)[0].T)
        reduced = (residuals @ basis).swapaxes(0, 1)
        scatter = reduced.mT @ reduced
        pooled = scatter.sum(axis=0) / counts.sum()
        # With few crops, each point leans on the covariance of all points, and that on a plain ridge.
        covariance = (scatter + features * pooled) / (counts[:, None, None] + features)
        floor = (RIDGE * np.trace(pooled) + 0.1 / len(residuals) ** 2) / features
        whitening = compact(np.linalg.inv(np.linalg.cholesky(covariance + floor * np.eye(len(pooled)))).mT)
        whitened = (reduced @ whitening).swapaxes(0, 1)
        usual = ((whitened**2).sum(axis=(0, 2)) + 2 * features) / (counts + 1)
        weight = float(crowding(shapes.mean * size, GRID).mean() ** -0.5 / TEMPERATURE)
        axes, variances = principal_axes(whitened.reshape(len(whitened), -1), COMPONENTS)
        variations = compact(axes * np.sqrt(variances)[:, None])
        return cls(
            size,
            basis,
            compact(template @ basis),
            whitening,
            variations,
            compact(usual),
            weight,
            TRUST * detail(shapes.mean),
        )

    @cached_property
    def _look(self) -> Look:
        count, _, features = self.template.shape
        found = [each.shape for each in (self.whitening, self.usual)] + [self.basis.shape[1:]]
        if found != [(count, features, features), (count,), (features,)]:
            raise ValueError("The level's arrays do not agree.")
        gram = self.variations @ self.variations.T
        gain = np.linalg.inv(gram + np.eye(len(gram)) / SIGNAL).astype(np.float32)
        expected = self.template * np.array([-1, 1 - OWN_SLOPES, 1 - OWN_SLOPES], np.float32)[:, None]
        return Look(
            self.size, self.basis, expected, self.whitening, self.variations, gain, self.usual, self.weight
        )

    def refine(self, picture: Picture, start: Shape, shapes: ShapeModel) -> Estimate:
        pose = shapes.pose_of(start)
        points, steps = pose.undo(start), ROUGH_STEPS if self.size < ROUGH_SIZE else STEPS
        view = map_around(picture.frame(pose.zoomed(self.size)), points * self.size, GRID, SLACK)
        points, misfit = align(self._look, view, shapes.family.near(points), points, steps)
        return Estimate(pose.apply(points), misfit, self.trust)

    def summarise(self, crops: Sequence[Crop], shapes: ShapeModel) -> NDArray[np.int8]:
        """(N, rows, patch): the crops' mean, and the largest ways in which they differ from it."""
        template, residuals, _ = observe(evenly(crops, MAX_CROPS), shapes, self.size)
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
        shared = (apart * count - 1 + KINSHIP * KINSHIP_WEIGHT) / (count - 1 + KINSHIP_WEIGHT)
        shared = min(max(shared, 0), 0.8)
        template = self.template.copy()
        template[:, 0] += rows[:, 0] * (count * shared / (count * shared + 1 - shared))
        variations = np.vstack([self.variations, whitened[:, 1:].swapaxes(0, 1).reshape(-1, rows[:, 0].size)])
        return replace(self, template=template, variations=variations)
