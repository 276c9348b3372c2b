"""The stacked Active Shape Model of Milborrow and Nicolls: two searches in series, each over a pyramid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from landfit.fitting.linear import evenly
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.methods import Estimate
from landfit.methods.deformation import Deformation
from landfit.methods.stasm.profiles import Profiles, find_whiskers
from landfit.methods.view import View
from landfit.records import Shape

FIRST = (24.0, 40.0)
"""The first model has only 1-D profiles. Its result is the second model's start."""
SECOND = (30.0, 56.0, 100.0)
"""The second model has 2-D profiles, except where a point lies on a plain edge."""
SIZES = (*FIRST, *SECOND)
PLAIN_EDGE = 0.7
FEW_POINTS = 8
"""Among so few, no neighbour keeps a point from sliding along its edge, so it must see across too."""
SHAPE_MODES = 60
MAX_DEVIATIONS = 2.5
NOISES = (8.0, 4.0, 3.0, 2.0)
"""The variance assumed of the suggested points at each step: the shape model loosens as they settle."""
REACH = 16
MAX_CROPS = 400


@dataclass(frozen=True, eq=False)
class Level:
    deformation: Deformation
    profiles: tuple[Profiles, ...]

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, size: float) -> Self:
        deformation, examples = Deformation.of(shapes, size, SHAPE_MODES), []
        for crop in evenly(crops, MAX_CROPS):
            pose, points = deformation.framed(crop.shape)
            examples.append((View.around(crop.picture, pose, points, REACH), points))
        whiskers, plainness = find_whiskers(examples)
        square = ((plainness < PLAIN_EDGE) | (len(whiskers) <= FEW_POINTS)) & (size not in FIRST)
        profiles = (
            Profiles.train(examples, kind, np.flatnonzero(square == kind), whiskers[square == kind])
            for kind in np.unique(square).tolist()
        )
        return cls(deformation, tuple(profiles))

    def refine(self, picture: Picture, start: Shape, shapes: ShapeModel) -> Estimate:
        pose, points = self.deformation.framed(start)
        view, limits = (
            View.around(picture, pose, points, REACH),
            MAX_DEVIATIONS * self.deformation.variances**0.5,
        )
        suggested, misfit = np.empty_like(points), np.empty(len(points))
        for noise in NOISES:
            for each in self.profiles:
                suggested[each.indices], misfit[each.indices] = each.suggest(view, points)
            points = self.deformation.points(
                self.deformation.likeliest(suggested, noise).clip(-limits, limits)
            )
        return Estimate(pose.apply(points), misfit)
