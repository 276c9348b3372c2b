"""A three-dimensional head, onto which a flat face is wrapped and from which it is projected."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from landfit.records import Shape
from landfit.synthetic.canvas import Curve, spline

# The head is a stack of half ellipses. From the crown to the temple, their half widths (as a fraction of
# the face's) and heights; then for those and for the jaw's points, the depth of each one's side and front.
_SKULL = np.array([(0, -98), (0.4, -92), (0.7, -78), (0.9, -58), (0.99, -36), (1.01, -16)])
_SIDE_DEPTH = (0, 0, 0, 0, 0, 0, 0, 0, 2, 7, 16, 29, 43, 54, 58)
_FRONT_DEPTH = (0, 22, 42, 56, 64, 66, 63, 65, 67, 68, 67, 65, 63, 61, 58)


class HeadPose(NamedTuple):
    """Angles in radians, then the pixels to a millimetre and the pixel of the head's centre."""

    yaw: float
    pitch: float
    roll: float
    scale: float
    x: float
    y: float


class Head:
    """Turns points of the flat face, in millimetres, into pixels."""

    def __init__(self, flat: Shape, nose_height: float, pose: HeadPose) -> None:
        self.flat, self.pose = flat, pose
        self.skull = _SKULL * (flat[16, 0], 1)
        """The outline from the crown to the temple on the image's right."""
        self._widths, self._levels = np.concatenate([self.skull, flat[16:7:-1]]).T
        self.lift = np.zeros(len(flat))
        """How far each landmark stands out from the surface."""
        self.lift[27:36] = nose_height * np.array([0.05, 0.35, 0.7, 1, 0.1, 0.3, 0.45, 0.3, 0.1])
        self.lift[36:48] = -3
        self.lift[48:] = 4 * (1 - (flat[48:, 0] / flat[54, 0]) ** 2)
        self.points = self.on_surface(flat, self.lift)
        """The landmarks. Everything drawn passes through them."""
        crown = self.on_surface(np.concatenate([self.skull[::-1], self.skull[1:] * (-1, 1)]))
        self.outline = spline(np.concatenate([self.points[:17], crown]), closed=True)

    def on_surface(self, flat: ArrayLike, lift: ArrayLike = 0) -> Curve:
        """Points on the skin. One that has turned out of sight slides to the silhouette, as in 300-W."""
        x, y = np.asarray(flat, dtype=np.float64).T
        width, side, front = (
            np.interp(y, self._levels, v) for v in (self._widths, _SIDE_DEPTH, _FRONT_DEPTH)
        )
        width = np.maximum(width, 1e-6)
        horizon = np.arctan2((front - side) * np.sign(x) * np.tan(self.pose.yaw), width)
        angle = np.maximum(np.arccos(np.minimum(np.abs(x) / width, 1)), horizon)
        depth = side + (front - side) * np.sin(angle) + np.asarray(lift)
        return self.in_space(np.column_stack([np.sign(x) * width * np.cos(angle), y]), depth)

    def in_space(self, flat: ArrayLike, depth: ArrayLike) -> Curve:
        """Points at a depth in front of the ears."""
        x, y = np.asarray(flat, dtype=np.float64).T
        yaw, pitch, z = self.pose.yaw, self.pose.pitch, np.asarray(depth)
        turned = [x * np.cos(yaw) + z * np.sin(yaw), y * np.cos(pitch) + z * np.sin(pitch)]
        return self.facing(np.column_stack(turned))

    def facing(self, flat: ArrayLike, depth: float = 0, roll: float = 1) -> Curve:
        """Points of something round, which looks the same from all sides, taking part of the head's roll."""
        pose = self.pose
        cos, sin = pose.scale * np.cos(roll * pose.roll), pose.scale * np.sin(roll * pose.roll)
        moved = np.asarray(flat, dtype=np.float64) + depth * np.sin([pose.yaw, pose.pitch])
        pixels: Curve = moved @ np.array([[cos, sin], [-sin, cos]]) + (pose.x, pose.y)
        return pixels
