"""The shape, texture and combined appearance models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from landfit.fitting.geometry import Doubles, Floats, Pose
from landfit.fitting.linear import compact, principal_axes
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.picture import Picture
from landfit.methods.deformation import POSE_AXES, Deformation
from landfit.methods.view import View
from landfit.methods.warp import Mesh
from landfit.records import Shape

MARGIN = 0.05
REACH = 0.3
LIGHT = 2.5
"""The reach, in frame pixels, over which brightness and contrast are evened out."""
FLAT = 4.0
"""Contrast below this many grey levels is not amplified."""
DOUBT = 30
"""With this many images, half of the observed correlation between shape and texture is believed."""


def evenly_lit(picture: Picture, pose: Pose, points: Shape, size: float) -> View:
    """Grey levels of zero mean and unit contrast everywhere, so that a lamp to one side is not texture."""
    grey, origin = View.around(picture, pose, points, REACH * size)
    detail = cv2.subtract(grey, cv2.GaussianBlur(grey, (0, 0), LIGHT))
    contrast = np.sqrt(cv2.GaussianBlur(np.square(detail), (0, 0), LIGHT) + FLAT**2)
    return View(np.asarray(detail / contrast, np.float32), origin)


@dataclass(frozen=True, eq=False)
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
        looks, shape_variances = (textures - mean) @ texture_axes.T, deformation.variances[POSE_AXES:]
        look_variances = (looks**2).mean(axis=0)
        weight = float(np.sqrt((look_variances.sum() + 1) / (shape_variances.sum() + 1)))
        both, trust = np.hstack([weight * shapes, looks]), len(crops) / (len(crops) + DOUBT)
        apart = np.diag(np.r_[weight**2 * shape_variances, look_variances])
        variances, axes = np.linalg.eigh(trust * both.T @ both / len(crops) + (1 - trust) * apart)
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
        looks = (textures - self.mean_texture) @ self.texture_axes.T
        return np.asarray(np.concatenate([self.shape_weight * shapes, looks], axis=-1) @ self.axes.T)

    def describe(self, crops: Sequence[Crop]) -> Doubles:
        return self.combine(*_measure(crops, self.deformation, self.mesh, self.size))


def _measure(
    crops: Sequence[Crop], deformation: Deformation, mesh: Mesh, size: float
) -> tuple[Doubles, Floats]:
    shapes, textures = [], []
    for crop in crops:
        pose, points = deformation.framed(crop.shape)
        shapes.append(deformation.parameters(points)[POSE_AXES:])
        textures.append(mesh.sample(evenly_lit(crop.picture, pose, points, size), points))
    return np.array(shapes), np.array(textures)
