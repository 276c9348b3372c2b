"""The search: a fixed linear map from the texture's residual to a better set of parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from landfit.fitting.geometry import Doubles, Floats
from landfit.fitting.linear import compact, evenly
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.methods import Estimate
from landfit.methods.aam.appearance import Appearance, evenly_lit
from landfit.methods.deformation import POSE_AXES, Deformation
from landfit.methods.view import View
from landfit.records import Shape

MODES = {20.0: (6, 6), 32.0: (12, 12), 56.0: (24, 24), 96.0: (40, 40)}
"""For each size, how many modes of shape and of texture."""
SIZES = tuple(MODES)
MAX_CROPS = 600
DISPLACED_CROPS = 100
DISPLACEMENT = 0.7
"""The root mean square move of the points, in pixels, over which the Jacobian is measured."""
NOISE = 8.0
"""The weight of the prior against one pixel's residual."""
SHIFTS = 1.8 * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
"""The search sees only a pixel or two ahead, so the coarsest level tries several starts."""
STEPS = 12
STEP_LENGTHS = (1.0, 0.5, 0.25)
TYPICAL_MISFIT = 0.3


class State(NamedTuple):
    parameters: Doubles
    """Four of pose, then the combined appearance parameters."""
    points: Shape
    residual: Floats
    energy: float


class Linear(NamedTuple):
    """What the parameters do, and the update that follows from it."""

    to_shape: Doubles
    to_texture: Floats
    prior: Doubles
    descent: Floats
    relaxation: Doubles


@dataclass(frozen=True, eq=False)
class Level:
    appearance: Appearance
    slopes: Floats
    """(K, P): how the sampled texture changes with each pose and shape parameter, on average."""
    shifts: Shape
    """A search starts from each of these, and the best one wins."""

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, size: float) -> Self:
        """Learn the appearance, then displace each parameter from the truth and watch the texture."""
        shape_modes, texture_modes = MODES[size]
        deformation = Deformation.of(shapes, size, shape_modes)
        appearance = Appearance.train(evenly(crops, MAX_CROPS), deformation, size, texture_modes)
        mesh, step, chosen = (
            appearance.mesh,
            DISPLACEMENT * np.sqrt(len(shapes.mean)),
            evenly(crops, DISPLACED_CROPS),
        )
        slopes = np.zeros((len(deformation.axes), len(mesh)), np.float32)
        for crop in chosen:
            pose, points = deformation.framed(crop.shape)
            view = evenly_lit(crop.picture, pose, points, size)
            for slope, move in zip(slopes, step * deformation.axes.reshape(len(slopes), -1, 2), strict=True):
                slope += mesh.sample(view, points + move) - mesh.sample(view, points - move)
        shifts = SHIFTS if size == SIZES[0] else SHIFTS[:1]
        return cls(appearance, compact(slopes / (2 * step * len(chosen))), shifts)

    def refine(self, picture: Picture, start: Shape, shapes: ShapeModel) -> Estimate:
        model = self.appearance
        pose, points = model.deformation.framed(start)
        view = evenly_lit(picture, pose, points, model.size)
        best = min(
            (self._search(view, points + shift) for shift in self.shifts), key=lambda each: each.energy
        )
        return Estimate(pose.apply(best.points), model.mesh.near_points(best.residual**2) / TYPICAL_MISFIT)

    def _search(self, view: View, points: Shape) -> State:
        """Take the predicted step, or a shorter one, for as long as the energy falls."""
        model, linear = self.appearance, self._linear
        pose, shape = np.split(model.deformation.parameters(points), [POSE_AXES])
        state = self._state(view, np.r_[pose, model.combine(shape, model.mesh.sample(view, points))])
        for _ in range(STEPS):
            step = linear.descent @ state.residual + linear.relaxation @ state.parameters
            for length in STEP_LENGTHS:
                if (trial := self._state(view, state.parameters - length * step)).energy < state.energy:
                    state = trial
                    break
            else:
                break
        return state

    def _state(self, view: View, parameters: Doubles) -> State:
        model, linear = self.appearance, self._linear
        points = model.deformation.points(parameters @ linear.to_shape)
        texture = (
            model.mean_texture + (parameters.astype(np.float32) @ linear.to_texture) @ model.texture_axes
        )
        residual = model.mesh.sample(view, points) - texture
        return State(parameters, points, residual, float(residual @ residual + linear.prior @ parameters**2))

    @cached_property
    def _linear(self) -> Linear:
        model = self.appearance
        to_shape = linalg.block_diag(np.eye(POSE_AXES), model.shape_modes)
        to_texture = np.pad(model.texture_modes, ((POSE_AXES, 0), (0, 0))).astype(np.float32)
        prior = NOISE / np.r_[model.deformation.variances[:POSE_AXES], model.variances]
        jacobian = to_shape @ self.slopes - to_texture @ model.texture_axes
        inverse = np.linalg.inv(jacobian @ jacobian.T + np.diag(prior))
        return Linear(to_shape, to_texture, prior, (inverse @ jacobian).astype(np.float32), inverse * prior)
