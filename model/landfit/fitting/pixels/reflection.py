"""Whether an object's image holds its own mirror image, as that of a fossil with one half labelled does."""

import cv2
import numpy as np

from landfit.fitting.geometry import Pose, middle
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.records import Floats, Pixels, Shape

SIZE = 56  # The longer side of the points' box, in frame pixels.
REACH = 1.2  # How far from the box's middle the mirror image may reach, in such sides.
IN_PLACE = 0.15
"""Taken from a match that overlaps the box, since any smooth outline is much like its own mirror image."""
ANGLES = np.radians(np.arange(0, 360, 10))


def mirror_correlation(image: Pyramid, shape: Shape) -> float:
    """The best correlation of the edges in a shape's box, mirrored, with those nearby at any angle."""
    sides = np.nanmax(shape, axis=0) - np.nanmin(shape, axis=0)
    pose, half = Pose(sides.max() / SIZE, complex(*middle(shape))), round(REACH * SIZE)
    width, height = (sides / pose.scale + SIZE / 5).astype(int).tolist()
    mirrored = _edges(image.warp(pose, -width / 2, -height / 2, width, height)[:, ::-1])
    scenes = (
        image.warp(pose.moved(np.exp(1j * angle)), -half, -half, 2 * half, 2 * half) for angle in ANGLES
    )
    found = np.max(
        [cv2.matchTemplate(_edges(each), mirrored, cv2.TM_CCOEFF_NORMED) for each in scenes], axis=0
    )
    shifts = np.hypot(*(np.indices(found.shape).T - np.subtract(found.shape, 1) / 2).T)
    return float((found - IN_PLACE * (shifts < min(width, height) / 2)).max())


def _edges(pixels: Pixels) -> Floats:
    """Each gradient at twice its angle, so that it does not count which side is lit."""
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 1)
    gradients = cv2.Sobel(smooth, -1, 1, 0) + 1j * cv2.Sobel(smooth, -1, 0, 1)
    doubled = gradients**2 / (abs(gradients) ** 1.5 + 1e-3)
    return np.asarray(cv2.GaussianBlur(np.dstack([doubled.real, doubled.imag]), (0, 0), 1), np.float32)
