"""The Active Appearance Model of Cootes, Edwards and Taylor (2001).

One vector of parameters gives both a shape and a texture. The search is a fixed linear map from the
texture's residual to a better vector.

Unlike theirs, it normalises brightness and contrast locally, so its parameters lack overall skin tone.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy import linalg

from landfit.errors import LandfitError
from landfit.fitting.geometry import Pose
from landfit.fitting.hands import Hands
from landfit.fitting.linear import principal_axes, subsample
from landfit.fitting.pixels.crops import Crop, completed
from landfit.fitting.pixels.pyramid import Pyramid, Window
from landfit.fitting.shapes.anchors import Anchors
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import compact, stored
from landfit.fitting.threads import single_threaded_blas
from landfit.fitting.training_set import TrainingSet, bounded
from landfit.methods import Refinement
from landfit.methods.deformation import POSE_AXES, Deformation
from landfit.methods.warp import Mesh
from landfit.records import Dataset, Doubles, Floats, Shape

MARGIN = 0.05  # How far the mesh reaches past the outline, as a fraction of the extent.
REACH = 0.3  # The surroundings that are read, likewise.
LIGHT = 2.5  # The reach, in frame pixels, over which brightness and contrast are evened out.
FLAT = 4.0  # Contrast below this many grey levels is not amplified.
PRIOR_COUNT = 30
"""Shrinks the correlation between shape and texture toward 0, with the weight of this many images."""

MODES = {20.0: (6, 6), 32.0: (12, 12), 56.0: (24, 24), 96.0: (40, 40)}
"""For each size, how many modes of shape and of texture."""
SIZES = tuple(MODES)
MAX_CROPS = 600
DISPLACED_CROPS = 100  # How many the Jacobian is measured on.
DISPLACEMENT = 0.7  # The root mean square move of the points, in pixels, over which the Jacobian is measured.
NOISE = 8.0  # The weight of the prior against one pixel's residual.
SHIFTS = 1.8 * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
"""The search sees only a pixel or two ahead, so the coarsest level tries several starts."""
STEPS = 12
STEP_LENGTHS = (1.0, 0.5, 0.25)
TYPICAL_MISFIT = 0.3  # A good fit's mean squared residual.


def evenly_lit(pyramid: Pyramid, pose: Pose, points: Shape, size: float) -> Window:
    """Grey levels of zero mean and unit contrast everywhere, so that a lamp to one side is not texture."""
    grey, origin = Window.around(pyramid, pose, points, REACH * size)
    detail = cv2.subtract(grey, cv2.GaussianBlur(grey, (0, 0), LIGHT))
    contrast = np.sqrt(cv2.GaussianBlur(np.square(detail), (0, 0), LIGHT) + FLAT**2)
    return Window(np.asarray(detail / contrast, np.float32), origin)


@stored("appearance", "size deformation mesh mean_texture texture_axes shape_weight axes variances")
class Appearance:
    """One vector of parameters, c, that gives both a shape and a texture."""

    size: float
    deformation: Deformation
    mesh: Mesh
    mean_texture: Floats
    texture_axes: Floats
    shape_weight: float
    """Makes the shape parameters vary as much, in all, as the texture parameters."""
    axes: Doubles
    """The principal axes of the weighted shape parameters followed by the texture parameters."""
    variances: Doubles

    @classmethod
    def train(cls, crops: Sequence[Crop], deformation: Deformation, size: float, texture_modes: int) -> Self:
        mesh = Mesh.over(deformation.mean, MARGIN * size + 1)
        shapes, textures = _measure(crops, deformation, mesh, size)
        mean = compact(textures.mean(axis=0))
        texture_axes = compact(principal_axes(textures - mean, min(texture_modes, len(crops) // 2))[0])
        scores, shape_variances = (textures - mean) @ texture_axes.T, deformation.variances[POSE_AXES:]
        texture_variances = (scores**2).mean(axis=0)
        weight = float(np.sqrt((texture_variances.sum() + 1) / (shape_variances.sum() + 1)))
        both, share = np.hstack([weight * shapes, scores]), len(crops) / (len(crops) + PRIOR_COUNT)
        apart = np.diag(np.r_[weight**2 * shape_variances, texture_variances])
        variances, axes = np.linalg.eigh(share * both.T @ both / len(crops) + (1 - share) * apart)
        return cls(size, deformation, mesh, mean, texture_axes, weight, axes.T[::-1].copy(), variances[::-1])

    @property
    def shape_modes(self) -> Doubles:
        """(C, K): the shape parameters, without pose, of each combined parameter."""
        return self.axes[:, : len(self.axes) - len(self.texture_axes)] / self.shape_weight

    @property
    def texture_modes(self) -> Doubles:
        """(C, M): the texture parameters of each combined parameter."""
        return self.axes[:, len(self.axes) - len(self.texture_axes) :]

    def combine(self, shapes: Doubles, textures: Floats) -> Doubles:
        """The combined parameters of shape parameters (..., K) and shape-free textures (..., P)."""
        scores = (textures - self.mean_texture) @ self.texture_axes.T
        return np.asarray(np.concatenate([self.shape_weight * shapes, scores], axis=-1) @ self.axes.T)

    def describe(self, crops: Sequence[Crop]) -> Doubles:
        return self.combine(*_measure(crops, self.deformation, self.mesh, self.size))


def _measure(
    crops: Sequence[Crop], deformation: Deformation, mesh: Mesh, size: float
) -> tuple[Doubles, Floats]:
    shapes, textures = [], []
    for crop in crops:
        pose, points = deformation.framed(crop.shape)
        shapes.append(deformation.parameters(points)[POSE_AXES:])
        textures.append(mesh.sample(evenly_lit(crop.pyramid, pose, points, size), points))
    return np.array(shapes), np.array(textures)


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


@stored("aam_level", "appearance slopes shifts")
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
        appearance = Appearance.train(subsample(crops, MAX_CROPS), deformation, size, texture_modes)
        mesh, step = appearance.mesh, DISPLACEMENT * np.sqrt(len(shapes.mean))
        chosen = subsample(crops, DISPLACED_CROPS)
        slopes = np.zeros((len(deformation.axes), len(mesh)), np.float32)
        for crop in chosen:
            pose, points = deformation.framed(crop.shape)
            window = evenly_lit(crop.pyramid, pose, points, size)
            for slope, move in zip(slopes, step * deformation.axes.reshape(len(slopes), -1, 2), strict=True):
                slope += mesh.sample(window, points + move) - mesh.sample(window, points - move)
        shifts = SHIFTS if size == SIZES[0] else SHIFTS[:1]
        return cls(appearance, compact(slopes / (2 * step * len(chosen))), shifts)

    def refine(self, pyramid: Pyramid, start: Shape, shapes: ShapeModel) -> Refinement:
        model = self.appearance
        pose, points = model.deformation.framed(start)
        window = evenly_lit(pyramid, pose, points, model.size)
        best = min(
            (self._search(window, points + shift) for shift in self.shifts), key=lambda each: each.energy
        )
        return Refinement(pose.apply(best.points), model.mesh.near_points(best.residual**2) / TYPICAL_MISFIT)

    def _search(self, window: Window, points: Shape) -> State:
        """Take the predicted step, or a shorter one, for as long as the energy falls."""
        model, linear = self.appearance, self._linear
        pose, shape = np.split(model.deformation.parameters(points), [POSE_AXES])
        state = self._state(window, np.r_[pose, model.combine(shape, model.mesh.sample(window, points))])
        for _ in range(STEPS):
            step = linear.descent @ state.residual + linear.relaxation @ state.parameters
            for length in STEP_LENGTHS:
                if (trial := self._state(window, state.parameters - length * step)).energy < state.energy:
                    state = trial
                    break
            else:
                break
        return state

    def _state(self, window: Window, parameters: Doubles) -> State:
        model, linear = self.appearance, self._linear
        points = model.deformation.points(parameters @ linear.to_shape)
        texture = (
            model.mean_texture + (parameters.astype(np.float32) @ linear.to_texture) @ model.texture_axes
        )
        residual = model.mesh.sample(window, points) - texture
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


@single_threaded_blas()
def appearance_parameters(train: Dataset, other: Dataset) -> tuple[Doubles, Doubles]:
    """Learn an appearance model from `train`, and give both sets' combined parameters, without pose.

    There is one row for each instance, in order. Missing points are estimated.
    """
    training, size = TrainingSet.of(train, train.scheme), SIZES[-1]
    anchors, (shape_modes, texture_modes) = Anchors.train(training, fewer_than=2), MODES[size]
    crops = anchors.added_to(replace(training, objects=bounded(training.objects, MAX_CROPS)), Hands()).crops
    shapes = ShapeModel.train(np.array([crop.shape for crop in crops]))
    deformation = Deformation.of(shapes, size, shape_modes)
    model = Appearance.train(completed(crops, shapes), deformation, size, texture_modes)

    def described(dataset: Dataset) -> Doubles:
        rows: list[Doubles] = [np.empty((0, len(model.axes)))]
        for sample in dataset:
            if sample.instances:
                own = TrainingSet.of(dataset.with_samples([sample]), train.scheme, training.points)
                if len(own.objects) != len(sample.instances):
                    raise LandfitError(f"A shape in {sample.image} has too few points to describe.")
                rows.append(model.describe(completed(anchors.added_to(own, Hands()).crops, shapes)))
        return np.vstack(rows)

    return described(train), described(other)
