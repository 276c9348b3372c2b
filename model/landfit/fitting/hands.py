"""Objects that come in two hands, as wings do, and objects that are their own mirror image, as faces are.

A fitter learns one hand. Labels of the other train as their mirror images, and are fitted as such.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.geometry import (
    aligned_to,
    as_complex,
    as_points,
    distances,
    extent,
    similarities,
    typical_shape,
)
from landfit.fitting.linear import known_mean, known_median, subsample
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pixels.reflection import mirror_correlation
from landfit.fitting.storage import stored
from landfit.fitting.threads import in_parallel
from landfit.records import Box, Indices, Labelled, Mask, Shape

CLEARLY = 0.7  # A shape is of the other hand if its mirror image leaves at most this share of its residual.
ASYMMETRY = 0.05
"""The mean distance of a symmetric layout from its mirror image, as a share of the extent, at most."""
USUAL_SPREAD = 0.06  # The least by which single shapes are taken to differ from their typical one.
TURNED = 0.1  # Objects have no upright if this share of them is turned by more than 60 degrees.
AXES = np.radians(np.arange(0, 180, 3))
MIN_SHAPES_TO_PAIR = 10
MIXED = 0.1  # With this share of labels of the other hand, a set has both.
MIRRORED_OBJECTS = 10
SYMMETRIC = 0.49
"""A `mirror_correlation` above that of wings and skulls, and below that of trilobites and mice from above."""


def reflected(shapes: Shape) -> Shape:
    return np.asarray(shapes * (-1, 1))


@stored("hands", "reference either")
class Hands:
    reference: Shape | None = None
    """A typical shape of the hand that is learned; None if the points' layout is symmetric."""
    either: bool = False
    """Whether to look for the other hand too. Points on one half of a symmetric object have no other."""

    @classmethod
    def of(cls, shapes: Shape) -> Self:
        """From (M, N, 2) shapes. The commoner hand is learned."""
        if not len(shapes) or shapes.shape[1] < 3:
            return cls()
        hands = cls(shapes[np.isfinite(shapes).sum(axis=(1, 2)).argmax()])
        for _ in range(2):
            other = hands.are_other(shapes)
            other = ~other if other.mean() > 0.5 else other
            alike = np.where(other[:, None, None], reflected(shapes), shapes)
            hands = cls(np.nan_to_num(typical_shape(alike)))
        reflection = _best_reflection(alike)
        return hands if reflection.gap > ASYMMETRY + reflection.chance else cls()

    def judged_on(self, objects: Sequence[Labelled]) -> Self:
        """With `either` set if the labels are of both hands, or the objects unlike their mirror images."""
        if self.reference is None:
            return self
        if self.overlooks(objects):
            return replace(self, either=True)
        sample = subsample(objects, MIRRORED_OBJECTS)
        found = in_parallel(
            lambda x: mirror_correlation(Pyramid.of(x.sample.image), x.instance.shape), sample
        )
        return replace(self, either=bool(np.quantile(found, 0.8) < SYMMETRIC))

    def overlooks(self, objects: Sequence[Labelled]) -> bool:
        """Whether the labels are of both hands, though only one is looked for."""
        shapes = np.array([each.instance.shape for each in objects])
        return not self.either and bool(self.are_other(shapes).mean() >= MIXED)

    def are_other(self, shapes: Shape) -> Mask:
        """For (..., N, 2) shapes. Any points after the reference's are passed over."""
        if self.reference is None:
            return np.zeros(shapes.shape[:-2], bool)
        shapes = shapes[..., : len(self.reference), :]
        own, other = (_residual(each, shapes) for each in (self.reference, reflected(self.reference)))
        return np.asarray(other < CLEARLY * own - 1e-6)

    def to_search(self, image: Pyramid) -> list["Hand"]:
        return [Hand(image, mirrored) for mirrored in (False, True)[: 1 + self.either]]

    def learned_shapes(self, shapes: Shape) -> Shape:
        """The shapes, with those of the other hand reflected."""
        return np.where(self.are_other(shapes)[..., None, None], reflected(shapes), shapes)

    def learned_crops(self, crops: Sequence[Crop]) -> list[Crop]:
        other = self.are_other(np.array([crop.shape for crop in crops]))
        return [crop.mirrored() if mirrored else crop for crop, mirrored in zip(crops, other, strict=True)]


class Hand(NamedTuple):
    """An image as a fitter looks at it: as it is, or in a mirror. Each method is its own inverse."""

    image: Pyramid
    mirrored: bool

    @property
    def pyramid(self) -> Pyramid:
        return self.image.mirrored() if self.mirrored else self.image

    def shape(self, shape: Shape) -> Shape:
        return reflected(shape) + np.array([self.image.width - 1, 0]) if self.mirrored else shape

    def box(self, box: Box) -> Box:
        return box._replace(x=self.image.width - 1 - box.x - box.width) if self.mirrored else box


def mirror_order(shapes: Shape) -> Indices | None:
    """Each point's counterpart, if (M, N, 2) shapes leave no doubt of it."""
    if len(shapes) < MIN_SHAPES_TO_PAIR or not np.isfinite(shapes).any(axis=0).all():
        return None
    order, gap, chance = _best_reflection(shapes)
    own = np.arange(len(order))
    return (
        order if gap <= ASYMMETRY + chance and (order[order] == own).all() and (order != own).any() else None
    )


class _Reflection(NamedTuple):
    order: Indices
    gap: float
    """The mean distance between the typical shape's points and their counterparts' mirror images."""
    chance: float
    """How much of that gap so few shapes would show by chance."""


def _best_reflection(shapes: Shape) -> _Reflection:
    """Its axis is upright, unless the objects lie at any angle.

    A fish from the side is no mirror image of itself, though its back and its belly may lie like one.
    """
    from scipy.optimize import linear_sum_assignment  # Slow to import, and only training needs it.

    typical = typical_shape(shapes)
    typical, shapes = typical[known := np.isfinite(typical[:, 0])], shapes[:, known]
    if len(typical) < 3 or not extent(typical):
        return _Reflection(np.arange(len(typical)), 0, 0)
    typical = (typical - typical.mean(axis=0)) / extent(typical)
    turned = (abs(np.angle(similarities(typical, shapes)[0])) > np.pi / 3).mean() >= TURNED
    points = as_complex(typical)

    def gaps(axis: float) -> Shape:
        return np.asarray(abs(points.conj()[:, None] * np.exp(2j * axis) - points))

    axis = min(
        AXES if turned else AXES[abs(AXES - np.pi / 2) < 0.5], key=lambda x: gaps(x).min(axis=1).mean()
    )
    rows, order = linear_sum_assignment(gaps(axis) ** 2)
    spread = known_median(known_mean(distances(aligned_to(typical, shapes), typical), axis=1))
    return _Reflection(order, gaps(axis)[rows, order].mean(), max(spread, USUAL_SPREAD) / len(shapes) ** 0.5)


def _residual(reference: Shape, shapes: Shape) -> Shape:
    turns, shifts = similarities(reference, shapes)
    return known_mean(distances(as_points(turns * as_complex(reference) + shifts), shapes), axis=-1)
