"""The holistic Active Orientation Model, in the form that Sagonas et al. (2013) annotated with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.geometry import Floats, as_complex
from landfit.fitting.linear import compact, evenly, principal_axes
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.methods import Estimate
from landfit.methods.deformation import Deformation
from landfit.methods.holistic.solvers import Alternating, ProjectOut, Solver, orientations
from landfit.methods.view import View
from landfit.methods.warp import Mesh
from landfit.records import Shape


class Plan(NamedTuple):
    shape_modes: int
    appearance_modes: int
    project_out_steps: int
    alternating_steps: int


PLANS = {24.0: Plan(8, 6, 10, 0), 44.0: Plan(20, 12, 8, 0), 80.0: Plan(40, 30, 4, 1)}
"""Project-out steps are cheap, so they do the travelling. An alternating step knows this object's look."""
SIZES = tuple(PLANS)
MARGIN = 0.08
"""How far the mesh reaches past the outline, as a share of the extent."""
REACH = 0.28
MAX_CROPS = 600
OWN_MODES = 4
"""How many axes a person or a subset adds."""
DOUBT = 4
"""With this many images, their mean counts as much as the project's."""
TYPICAL_MISFIT = 0.35


@dataclass(frozen=True, eq=False)
class Level:
    size: float
    deformation: Deformation
    mesh: Mesh
    axes: Floats
    """(M, 2P): the uncentred principal axes of the shape-free orientations."""
    mean: Floats
    project_out_steps: int
    alternating_steps: int

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, size: float) -> Self:
        plan = PLANS[size]
        deformation = Deformation.of(shapes, size, plan.shape_modes)
        mesh = Mesh.over(deformation.mean, MARGIN * size + 1)
        seen = _observe(crops, deformation, mesh, size)
        axes, mean = compact(principal_axes(seen, plan.appearance_modes)[0]), compact(seen.mean(axis=0))
        return cls(size, deformation, mesh, axes, mean, plan.project_out_steps, plan.alternating_steps)

    @cached_property
    def project_out(self) -> Solver:
        return ProjectOut(self.deformation, self.mesh, self.axes, self.axes @ self.mean @ self.axes)

    @cached_property
    def alternating(self) -> Solver:
        return Alternating(self.deformation, self.mesh, self.axes)

    def refine(self, picture: Picture, start: Shape, shapes: ShapeModel) -> Estimate:
        pose, points = self.deformation.framed(start)
        view = View.around(picture, pose, points, REACH * self.size)
        points, seen = self.project_out.align(view, points, self.project_out_steps)
        if self.alternating_steps:
            points, seen = self.alternating.align(view, points, self.alternating_steps)
        cosine, sine = ((seen - self.axes @ seen @ self.axes) ** 2).reshape(2, -1)
        return Estimate(pose.apply(points), self.mesh.near_points(cosine + sine) / TYPICAL_MISFIT)

    def summarise(self, crops: Sequence[Crop], shapes: ShapeModel) -> Floats:
        """(rows, 2, P): the pixels' places, since another model has another mesh; the mean; a few axes."""
        seen = _observe(crops, self.deformation, self.mesh, self.size)
        rows = np.vstack([self.mesh.places.T.ravel(), seen.mean(axis=0), principal_axes(seen, OWN_MODES)[0]])
        return compact(rows.reshape(len(rows), 2, -1))

    def adapted(self, summary: Floats, count: int) -> Self:
        _, ours, theirs = np.intersect1d(
            as_complex(self.mesh.places), as_complex(summary[0].T.astype(np.float64)), return_indices=True
        )
        own = np.zeros((len(summary) - 1, 2, len(self.mesh)), np.float32)
        own[..., ours] = summary[1:, :, theirs]
        rows = own.reshape(len(own), -1)
        mean = (count * rows[0] + DOUBT * self.mean) / (count + DOUBT)
        spanning = np.vstack([self.axes, rows[1:]])
        return replace(self, axes=principal_axes(spanning, len(spanning))[0], mean=mean)


def _observe(crops: Sequence[Crop], deformation: Deformation, mesh: Mesh, size: float) -> Floats:
    rows = []
    for crop in evenly(crops, MAX_CROPS):
        pose, points = deformation.framed(crop.shape)
        rows.append(orientations(mesh, View.around(crop.picture, pose, points, REACH * size), points))
    return np.array(rows)
