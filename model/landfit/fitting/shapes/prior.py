"""A Gaussian prior on aligned shapes, which can be weighted toward similar shapes or adapted to a group."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.shapes.solver import Gaussian, inverse
from landfit.fitting.storage import compact, stored
from landfit.records import Doubles, Floats, Shape

LOCALITY = 3.0  # How fast an example's weight falls with its distance, measured in that of the nearest fifth.
EVEN_SHARE = 0.2  # The share of the weight that all examples keep, however far.
WITHIN_GROUP = 0.45
"""The prior guess of the variance within a group, such as one person, as a fraction of the total."""
PRIOR_COUNT = 1.5  # That guess counts as this many shapes.
AXIS_WEIGHT = 30  # For one axis's fraction, the fraction over all axes counts as this many shapes.
EXTRA_SHARE = 0.3  # So much of the added covariance counts as what unrelated shapes would show.
CHANCE = 3  # The squared z-score up to which a group's mean differs from the overall mean by chance.
MEMBERS = 0.7
"""A closely knit group's own shapes are repeated until they are this many for each of the others."""


@stored("prior", "centre axes examples extra noise")
class ShapePrior:
    centre: Shape
    axes: Floats
    """(K, 2N), orthonormal."""
    examples: Floats
    """(M, K): the shapes' offsets from the centre, along the axes."""
    extra: Doubles
    """(K, K): generic covariance, for pose and smooth deformation, that is added to the examples' own."""
    noise: Doubles
    """For each point, the variance of its own noise."""

    def __post_init__(self) -> None:
        if self.extra.shape != (len(self.axes),) * 2 or self.axes.shape[1] != self.centre.size:
            raise ValueError("The shape prior's arrays do not agree.")

    @classmethod
    def of(
        cls, mean: Shape, axes: Floats, offsets: Sequence[Doubles], generic: Doubles, noise: Doubles
    ) -> Self:
        axes = compact(axes)
        along, examples = generic @ axes.T, compact(np.array(offsets) @ axes.T)
        return cls(mean, axes, examples, along.T @ along + 1e-7 * np.eye(len(axes)), noise)

    @cached_property
    def overall(self) -> Gaussian:
        axes = np.ascontiguousarray(self.axes.T, np.float64).reshape(len(self.centre), 2, -1)
        return Gaussian(self.centre, axes, np.linalg.inv(self._covariance).astype(float), self.noise)

    @cached_property
    def _covariance(self) -> Doubles:
        return np.asarray(self.examples.T @ self.examples / len(self.examples) + self.extra)

    def near(self, shape: Shape) -> Gaussian:
        """The prior of the examples that resemble an aligned shape, such as those in the same pose."""
        along = self._along(shape)
        gaps = self._lengths - self.examples.dot(2 * along) + along.dot(along)
        typical = abs(np.partition(gaps, len(gaps) // 5)[len(gaps) // 5]) + 1e-9
        weights = np.exp(np.maximum((gaps.min() - gaps) * (LOCALITY / typical), -20))
        weights = weights * ((1 - EVEN_SHARE) / weights.sum()) + EVEN_SHARE / len(weights)
        return _weighted(self.overall, self.axes, self.examples, self.extra, weights)

    @cached_property
    def _lengths(self) -> Floats:
        return np.asarray((self.examples**2).sum(axis=1))

    def varied(self, count: int) -> Shape:
        """Up to `count` of the aligned shapes. After `for_group`, the group's own come first."""
        return self.centre + (self.examples[:count] @ self.axes).reshape(-1, *self.centre.shape)

    def mahalanobis(self, shape: Shape) -> float:
        """An aligned shape's root mean square Mahalanobis distance along the axes."""
        along = self._along(shape)
        return float(np.sqrt(abs(along @ self.overall.precision @ along) / len(along)))

    def for_group(self, shapes: Shape) -> Self:
        """The prior of one group, from a few of its aligned shapes, as a random-effects model.

        The more alike they are along an axis, the narrower the others become. The centre moves to theirs
        along it by as much as they are alike, or by as much as they stand out from chance.
        """
        count, middle = len(shapes), shapes.mean(axis=0)
        own = (shapes - middle).reshape(count, -1) @ self.axes.T
        scatter = (own**2).sum(axis=0) / ((self.examples**2).mean(axis=0) + EXTRA_SHARE * np.diag(self.extra))
        overall = min((scatter.mean() + WITHIN_GROUP * PRIOR_COUNT) / (count - 1 + PRIOR_COUNT), 1)
        within = np.minimum((scatter + overall * AXIS_WEIGHT) / (count - 1 + AXIS_WEIGHT), 1)
        shrinkage = count * (1 - within) / (count * (1 - within) + within)
        offset = (middle - self.centre).ravel()
        along = self.axes @ offset
        standing_out = (count - 1) * along**2 / np.diag(self._covariance) / CHANCE
        shrinkage = np.maximum(shrinkage, 1 - 1 / (standing_out + 1e-9))
        shift = (shrinkage * along) @ self.axes + shrinkage.mean() * (offset - along @ self.axes)
        others = self.examples * np.sqrt(within * (1 + shrinkage / count))
        repeated = max(count, round(len(others) * MEMBERS * (1 - overall)))
        members = np.resize(own + (1 - shrinkage) * along, (repeated, len(along)))
        return replace(
            self,
            centre=self.centre + shift.reshape(-1, 2),
            examples=np.vstack([members, others]).astype(np.float32),
            noise=self.noise * (1 + shrinkage.mean()),
        )

    def transported(self, shapes: Shape, wider: Self) -> Shape:
        """Aligned shapes from a `wider` prior as members of this one, as a neutral face gains a smile.

        Each moves along the line between the two centres, until it is level with this one.
        """
        step = self.centre - wider.centre
        projection = wider.overall.precision @ wider._along(self.centre) @ wider.axes
        length = projection @ step.ravel() + 1e-12
        behind = (self.centre - shapes).reshape(len(shapes), -1) @ projection / length
        return np.asarray(shapes + np.multiply.outer(behind, step))

    def _along(self, shape: Shape) -> Floats:
        return np.asarray(self.axes.dot((shape - self.centre).ravel().astype(np.float32)))


@kernel
def _weighted(overall: Gaussian, axes: Floats, examples: Floats, extra: Doubles, weights: Floats) -> Gaussian:
    """The prior of the examples under `weights`, which sum to 1."""
    (count, size), mean, covariance = examples.shape, overall.mean.copy(), extra.copy()
    middle, spread = weights @ examples, np.empty((count, size), np.float32)
    for row in range(count):
        root = np.sqrt(weights[row])
        for column in range(size):
            spread[row, column] = (examples[row, column] - middle[column]) * root
    scatter = spread.T @ spread
    for row in range(size):
        for column in range(size):
            covariance[row, column] += scatter[row, column]
    for index, shift in enumerate(middle @ axes):
        mean[index // 2, index % 2] += shift
    return Gaussian(mean, overall.axes, inverse(covariance), overall.noise)
