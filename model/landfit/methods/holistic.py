"""The holistic Active Orientation Model, in the form that Sagonas et al. (2013) annotated with.

Two inverse compositional solvers maximise the correlation of image and model.
With z the warped image's orientations, t the template, J the template's Jacobian with the appearance axes
projected out and H = J'J, the step is H^-1 (k J'z - J't), where k undoes the loss of correlation. Here t lies
in the span of the axes, so J't = 0 and k = t't / t'z. The shape prior is added to both sides.

We add three things to the paper's form: that prior, less weight for gradients too faint to have an angle,
and a rim of extra vertices, which puts the outline's edges inside the mesh.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import as_complex
from landfit.fitting.linear import principal_axes, subsample
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.pyramid import Pyramid, Window
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import compact, stored
from landfit.methods import Refinement
from landfit.methods.deformation import Deformation
from landfit.methods.warp import Mesh
from landfit.records import Doubles, Floats, Indices, Shape

FLAT = 3.0
"""A gradient of this many grey levels a pixel counts half as much as a strong one: its angle is noisy."""
NOISE = 6.0  # The weight of the shape prior against one pixel's residual.
DAMPING = 0.7  # The fraction of a project-out step that is taken.
MIN_CORRELATION = 0.7
"""The floor of t'z / t't. Far from the object it may be zero or negative, which would fling the shape."""


def orientations(mesh: Mesh, window: Window, points: Shape) -> Floats:
    """Warp, then take gradients: the cosine of each pixel's angle, followed by the sines."""
    seen = np.empty((2, len(mesh)), np.float32)
    _orient(mesh.sample(window, points), mesh.neighbours, FLAT, seen)
    return seen.ravel()


class Solver(ABC):
    """Holds what is computed once. `align` keeps its state to itself, so threads can share a solver."""

    def __init__(self, deformation: Deformation, mesh: Mesh):
        self.deformation, self.mesh = deformation, mesh
        self.prior = NOISE / deformation.variances
        moves = mesh.vertices(deformation.axes.reshape(len(self.prior), -1, 2))
        self.vertex_moves = np.ascontiguousarray(moves.transpose(1, 2, 0))

    @abstractmethod
    def step(self, seen: Floats, parameters: Doubles) -> Doubles:
        """The change of parameters that would warp the template onto what is seen."""

    def align(self, window: Window, points: Shape, steps: int) -> tuple[Shape, Floats]:
        """The points after some steps, and the orientations that the last step saw."""
        parameters = self.deformation.parameters(points)
        for _ in range(steps):
            points = self.deformation.points(parameters)
            seen = orientations(self.mesh, window, points)
            inverse = (-self.step(seen, parameters) @ self.deformation.axes).reshape(-1, 2)
            parameters = self.deformation.parameters(self.mesh.compose(points, inverse))
        return self.deformation.points(parameters), seen

    def jacobian(self, template: Floats, pixel_moves: Floats) -> Floats:
        """(2P, K): how a template changes with each parameter."""
        beside = template.reshape(2, -1)[:, self.mesh.neighbours]
        slopes = (beside[..., 1::2] - beside[..., ::2]) / 2
        changes = slopes[..., :1] * pixel_moves[:, 0] + slopes[..., 1:] * pixel_moves[:, 1]
        return np.asarray(changes, np.float32).reshape(len(template), -1)


class ProjectOut(Solver):
    """The template is fixed, so a step is one matrix product."""

    def __init__(self, deformation: Deformation, mesh: Mesh, axes: Floats, template: Floats):
        super().__init__(deformation, mesh)
        jacobian = self.jacobian(template, mesh.spread(self.vertex_moves))
        jacobian -= axes.T @ (axes @ jacobian)
        inverse = np.linalg.inv(jacobian.T @ jacobian + np.diag(self.prior))
        self.descent = (DAMPING * inverse).astype(np.float32) @ jacobian.T
        self.relaxation = inverse * self.prior
        self.template = template / (template @ template + 1e-6)

    def step(self, seen: Floats, parameters: Doubles) -> Doubles:
        correlation = max(float(self.template @ seen), MIN_CORRELATION)
        return self.descent @ seen / correlation + self.relaxation @ parameters


class Alternating(Solver):
    """Each step first takes the template that correlates best: the image's projection, for which k = 1."""

    def __init__(self, deformation: Deformation, mesh: Mesh, axes: Floats):
        super().__init__(deformation, mesh)
        self.axes, pixel_moves = axes, mesh.spread(self.vertex_moves)
        # The Jacobian is linear in the template, so its share along the axes can be tabulated.
        couplings = [axes @ self.jacobian(axis, pixel_moves) for axis in axes]
        self.couplings = np.array(couplings, np.float32).reshape(len(axes), len(axes) * len(self.prior))
        self.corners = mesh.triangles[mesh.owners]

    def step(self, seen: Floats, parameters: Doubles) -> Doubles:
        weights = self.axes @ seen
        template, moves = weights @ self.axes, self.vertex_moves.reshape(-1, len(parameters))
        hessian, pull = np.zeros((len(moves), len(moves)), np.float32), np.zeros(len(moves), np.float32)
        mesh = self.mesh
        _accumulate(template, seen - template, mesh.neighbours, self.corners, mesh.weights, hessian, pull)
        coupling = (weights @ self.couplings).reshape(len(weights), len(parameters))
        system = moves.T @ (hessian @ moves) - coupling.T @ coupling + np.diag(self.prior)
        return np.asarray(np.linalg.solve(system, pull @ moves + self.prior * parameters), np.float64)


@kernel
def _orient(texture: Floats, neighbours: Indices, flat: float, seen: Floats) -> None:
    cosines, sines, floor = seen[0], seen[1], np.float32(4 * flat * flat)
    for pixel in range(len(texture)):
        cosines[pixel] = texture[np.uint64(neighbours[pixel, 1])] - texture[np.uint64(neighbours[pixel, 0])]
        sines[pixel] = texture[np.uint64(neighbours[pixel, 3])] - texture[np.uint64(neighbours[pixel, 2])]
    for pixel in range(len(texture)):
        shrink = np.float32(1) / np.sqrt(
            cosines[pixel] * cosines[pixel] + sines[pixel] * sines[pixel] + floor
        )
        cosines[pixel] *= shrink
        sines[pixel] *= shrink


@kernel
def _accumulate(
    template: Floats,
    residual: Floats,
    neighbours: Indices,
    corners: Indices,
    weights: Floats,
    hessian: Floats,
    pull: Floats,
) -> None:
    """Sum J'J and J'residual over the pixels, with J taken by the vertices' coordinates: six to a pixel."""
    count, half = len(corners), np.float32(0.5)
    for pixel in range(count):
        xx = xy = yy = along_x = along_y = np.float32(0)
        for start in (0, count):
            dx = half * (template[start + neighbours[pixel, 1]] - template[start + neighbours[pixel, 0]])
            dy = half * (template[start + neighbours[pixel, 3]] - template[start + neighbours[pixel, 2]])
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            along_x, along_y = along_x + dx * residual[start + pixel], along_y + dy * residual[start + pixel]
        for first in range(3):
            x, y = np.uint64(2 * corners[pixel, first]), np.uint64(2 * corners[pixel, first] + 1)
            pull[x] += weights[pixel, first] * along_x
            pull[y] += weights[pixel, first] * along_y
            for second in range(3):
                u, v = np.uint64(2 * corners[pixel, second]), np.uint64(2 * corners[pixel, second] + 1)
                share = weights[pixel, first] * weights[pixel, second]
                hessian[x, u] += share * xx
                hessian[x, v] += share * xy
                hessian[y, u] += share * xy
                hessian[y, v] += share * yy


class LevelSettings(NamedTuple):
    shape_modes: int
    appearance_modes: int
    project_out_steps: int
    alternating_steps: int


SETTINGS = {
    24.0: LevelSettings(8, 6, 10, 0),
    44.0: LevelSettings(20, 12, 8, 0),
    80.0: LevelSettings(40, 30, 4, 1),
}
"""Project-out steps are cheap, so they do the travelling. An alternating step knows this object's look."""
SIZES = tuple(SETTINGS)
MARGIN = 0.08  # How far the mesh reaches past the outline, as a share of the extent.
REACH = 0.28  # The surroundings that are read, as a fraction of the extent.
MAX_CROPS = 600
OWN_MODES = 4  # How many axes a person or a subset adds.
PRIOR_COUNT = 4  # With this many images, their mean counts as much as the project's.
TYPICAL_MISFIT = 0.35  # A good fit's mean squared residual.


@stored("aom-holistic_level", "size deformation mesh axes mean project_out_steps alternating_steps")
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
        plan = SETTINGS[size]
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

    def refine(self, pyramid: Pyramid, start: Shape, shapes: ShapeModel) -> Refinement:
        pose, points = self.deformation.framed(start)
        window = Window.around(pyramid, pose, points, REACH * self.size)
        points, seen = self.project_out.align(window, points, self.project_out_steps)
        if self.alternating_steps:
            points, seen = self.alternating.align(window, points, self.alternating_steps)
        cosine, sine = ((seen - self.axes @ seen @ self.axes) ** 2).reshape(2, -1)
        return Refinement(pose.apply(points), self.mesh.near_points(cosine + sine) / TYPICAL_MISFIT)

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
        mean = (count * rows[0] + PRIOR_COUNT * self.mean) / (count + PRIOR_COUNT)
        spanning = np.vstack([self.axes, rows[1:]])
        return replace(self, axes=principal_axes(spanning, len(spanning))[0], mean=mean)


def _observe(crops: Sequence[Crop], deformation: Deformation, mesh: Mesh, size: float) -> Floats:
    rows = []
    for crop in subsample(crops, MAX_CROPS):
        pose, points = deformation.framed(crop.shape)
        rows.append(orientations(mesh, Window.around(crop.pyramid, pose, points, REACH * size), points))
    return np.array(rows)
