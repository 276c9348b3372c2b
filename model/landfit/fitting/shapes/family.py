"""A set of shapes as a Gaussian prior, which can lean toward the shapes most like a given one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Doubles, Floats
from landfit.fitting.linear import compact
from landfit.fitting.shapes.solver import Prior, inverse
from landfit.records import Shape

LOCALITY = 3.0
"""How fast an example's weight falls with its distance, measured in that of the nearest fifth."""
EVEN_SHARE = 0.2
"""The share of the weight that all examples keep, however far."""
KINSHIP = 0.45
"""A group's variance as a share of everyone's, until its shapes show otherwise."""
KINSHIP_WEIGHT = 1.5
AXIS_WEIGHT = 30
"""In shapes: the weight of that guess, and of the group's overall share against one axis's own."""
EXTRA_SHARE = 0.3
"""So much of the added covariance counts as what unrelated shapes would show."""
CHANCE = 3
"""A group's mean is within this many squared standard errors of everyone's by chance."""
MEMBERS = 0.7
"""A closely knit group's own shapes are repeated until they are this many for each of the others."""


@dataclass(frozen=True, eq=False)
class Family:
    centre: Shape
    axes: Floats
    """(K, 2N), orthonormal."""
    examples: Floats
    """(M, K): the shapes' offsets from the centre, along the axes."""
    extra: Doubles
    """(K, K): covariance that is added to the examples' own."""
    freedom: Doubles
    """For each point, the variance of its own noise."""

    def __post_init__(self) -> None:
        if self.extra.shape != (len(self.axes),) * 2 or self.axes.shape[1] != self.centre.size:
            raise ValueError("The family's arrays do not agree.")

    @classmethod
    def of(
        cls, mean: Shape, axes: Floats, offsets: Sequence[Doubles], generic: Doubles, freedom: Doubles
    ) -> Self:
        axes = compact(axes)
        along = generic @ axes.T
        return cls(
            mean,
            axes,
            compact(np.array(offsets) @ axes.T),
            along.T @ along + 1e-7 * np.eye(len(axes)),
            freedom,
        )

    @cached_property
    def overall(self) -> Prior:
        axes = np.ascontiguousarray(self.axes.T, np.float64).reshape(len(self.centre), 2, -1)
        return Prior(self.centre, axes, np.asarray(np.linalg.inv(self._covariance), np.float64), self.freedom)

    @cached_property
    def _covariance(self) -> Doubles:
        return np.asarray(self.examples.T @ self.examples / len(self.examples) + self.extra)

    def near(self, shape: Shape) -> Prior:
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
        """Up to `count` of the aligned shapes. A narrowed family's own members come first."""
        return self.centre + (self.examples[:count] @ self.axes).reshape(-1, *self.centre.shape)

    def oddness(self, shape: Shape) -> float:
        """An aligned shape's root mean square Mahalanobis distance along the axes."""
        along = self._along(shape)
        return float(np.sqrt(abs(along @ self.overall.precision @ along) / len(along)))

    def narrowed(self, shapes: Shape) -> Self:
        """The family of one group, from a few of its aligned shapes, as a random-effects model.

        The more alike they are along an axis, the narrower the others become. The centre moves to theirs
        along it by as much as they are alike, or by as much as they stand out from chance.
        """
        count, middle = len(shapes), shapes.mean(axis=0)
        own = (shapes - middle).reshape(count, -1) @ self.axes.T
        scatter = (own**2).sum(axis=0) / ((self.examples**2).mean(axis=0) + EXTRA_SHARE * np.diag(self.extra))
        overall = min((scatter.mean() + KINSHIP * KINSHIP_WEIGHT) / (count - 1 + KINSHIP_WEIGHT), 1)
        within = np.minimum((scatter + overall * AXIS_WEIGHT) / (count - 1 + AXIS_WEIGHT), 1)
        belief = count * (1 - within) / (count * (1 - within) + within)
        offset = (middle - self.centre).ravel()
        along = self.axes @ offset
        standing_out = (count - 1) * along**2 / np.diag(self._covariance) / CHANCE
        belief = np.maximum(belief, 1 - 1 / (standing_out + 1e-9))
        shift = (belief * along) @ self.axes + belief.mean() * (offset - along @ self.axes)
        others = self.examples * np.sqrt(within * (1 + belief / count))
        members = np.resize(
            own + (1 - belief) * along, (max(count, round(len(others) * MEMBERS * (1 - overall))), len(along))
        )
        return replace(
            self,
            centre=self.centre + shift.reshape(-1, 2),
            examples=np.vstack([members, others]).astype(np.float32),
            freedom=self.freedom * (1 + belief.mean()),
        )

    def transported(self, shapes: Shape, wider: Self) -> Shape:
        """Aligned shapes of a `wider` family as members of this one: a neutral face, with this group's smile.

        Each moves along the line between the two centres, until it is level with this one.
        """
        step = self.centre - wider.centre
        gauge = wider.overall.precision @ wider._along(self.centre) @ wider.axes
        length = gauge @ step.ravel() + 1e-12
        behind = (self.centre - shapes).reshape(len(shapes), -1) @ gauge / length
        return np.asarray(shapes + np.multiply.outer(behind, step))

    def _along(self, shape: Shape) -> Floats:
        return np.asarray(self.axes.dot((shape - self.centre).ravel().astype(np.float32)))


@kernel
def _weighted(overall: Prior, axes: Floats, examples: Floats, extra: Doubles, weights: Floats) -> Prior:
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
    return Prior(mean, overall.axes, inverse(covariance), overall.freedom)
