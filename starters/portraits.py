"""Frontal studio photos, cut out from their backdrop and laid in one frame.

As in `landfit.synthetic`, it is in millimetres: x to the right, y down, and (0, 0) between the eyes.
"""

from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from landfit.fitting.geometry import Pose
from landfit.images import load_image
from landfit.records import Pixels, Shape
from starters.points import contour, named

PUPILS = np.array([(-31.5, 0), (31.5, 0)])
TO_PIXELS = Pose(1.4, 224 + 224j)
SIZE = (448, 476)
DARKER, REDDER = 0.7, 1.1
"""A pixel belongs to the person when it is this much darker or redder than the backdrop."""


class Portrait(NamedTuple):
    pixels: Pixels
    """RGBA, where the backdrop is transparent."""
    shape: Shape
    """The 189 points in millimetres."""

    @classmethod
    def of(cls, image: Path, shape: Shape) -> Self:
        photo = load_image(image, colour=True)
        pose = Pose.between(PUPILS, shape[named("*_pupil")])
        flat = pose.undo(shape)
        turn, shift = Pose.between(shape, TO_PIXELS.apply(flat))
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        smooth = cv2.GaussianBlur(photo, (0, 0), 0.35 / abs(turn))
        pixels = cv2.warpAffine(smooth, matrix, SIZE, borderMode=cv2.BORDER_REPLICATE)
        backdrop = np.median(photo[:200, [*range(10), *range(-10, 0)]], axis=(0, 1))
        red, green, blue = (pixels / backdrop).astype(np.float32).transpose(2, 0, 1)
        person = np.where((green < DARKER) | (red > REDDER * blue), 255, 0).astype(np.uint8)
        cv2.fillPoly(person, [np.rint(TO_PIXELS.apply(face_outline(flat))).astype(np.int32)], (255,))
        alpha = cv2.blur(cv2.erode(cv2.medianBlur(person, 5), np.ones((3, 3))), (3, 3))
        return cls(np.dstack([pixels, alpha]).astype(np.uint8), flat)


def face_outline(shape: Shape) -> Shape:
    """Along the jaw and back along the hairline."""
    return np.vstack([shape[contour("jaw")], shape[contour("hairline")][::-1]])
