"""Another fitter's points, as a start for the deformable model and as evidence that holds it."""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from landfit.fitting.geometry import Pose, distances
from landfit.fitting.shapes.pins import Pins
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.shapes.solver import isotropic_terms, map_estimate
from landfit.records import Doubles, Shape

FREEDOM = 4.0  # A point's own noise grows by this many times what the prior can't explain of its guide.


class Guide(NamedTuple):
    shape: Shape
    """NaN where it says nothing."""
    variances: Doubles
    """In square pixels."""
    size: float
    """The object's, for a shape of one point."""

    def terms(self, points: Shape, pose: Pose) -> Doubles:
        """As information terms for aligned points."""
        return isotropic_terms(points, pose.undo(self.shape), pose.scale**2 / self.variances)

    def pose(self, shapes: ShapeModel) -> Pose:
        lone = np.isfinite(self.shape[:, 0]).sum() < 2
        return Pose.between(shapes.mean * (self.size if lone else 1), self.shape).moved(
            self.size if lone else 1
        )

    def smoothed(self, shapes: ShapeModel, held: "Held" = ()) -> Shape:
        """The most probable complete shape."""
        pose = self.pose(shapes)
        return pose.apply(
            map_estimate(shapes.prior.overall, shapes.mean, held_terms((self, *held), shapes.mean, pose))
        )

    def loosened(self, shapes: ShapeModel) -> ShapeModel:
        """The shape model, with a point freed from it where the guide is sure of a place that it never saw.

        This is one step toward a prior with heavy tails, which limbs need.
        """
        excess = np.nan_to_num(distances(self.smoothed(shapes), self.shape) ** 2 - self.variances).clip(0)
        noise = shapes.prior.noise + FREEDOM * excess / self.pose(shapes).scale ** 2
        return replace(shapes, prior=replace(shapes.prior, noise=noise))


Held: TypeAlias = tuple[Pins | Guide, ...]
"""What is known of a shape besides the image."""


def held_terms(held: Held, points: Shape, pose: Pose) -> Doubles:
    return sum((each.terms(points, pose) for each in held), np.zeros((len(points), 5)))
