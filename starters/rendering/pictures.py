"""One portrait, taken through every change."""

import cv2
import numpy as np
from scipy.interpolate import LinearNDInterpolator

from landfit.records import Floats, Pixels, Shape
from landfit.synthetic.canvas import Canvas
from landfit.synthetic.head import Head, HeadPose
from starters.points import FACE189, named, to_face68
from starters.portraits import TO_PIXELS, Portrait
from starters.rendering import surroundings
from starters.rendering.expression import express, paint_open_mouth, reshape

ANGLES = np.radians([25, 10, 9])  # Standard deviations of yaw, pitch and roll. None goes past MAX_DEVIATIONS.
MAX_DEVIATIONS = 1.9
EXTRAS = (
    (surroundings.paint_make_up, 0.25),
    (surroundings.paint_beard, 0.12),
    (surroundings.paint_glasses, 0.25),
    (surroundings.paint_hair, 1.0),
    (surroundings.paint_obstacle, 0.2),
)
"""Each with its chance."""


NOSE = {
    "*nose_side_1": 0.05,
    "*nose_side_2": 0.1,
    "*nose_side_3": 0.35,
    "*nose_side_4": 0.65,
    "*nose_side_5": 0.9,
    "*nose_wing*": 0.1,
    "*nostril_1": 0.3,
    "*nostril_[23]": 0.5,
    "nose_base": 0.45,
    "*philtrum*": 0.2,
}
"""How far points stand out from the head's surface, as shares of the nose's height."""
LIFTS = {
    "*eye_inner": -7,
    "*eye_[tb]*": -2,
    "*iris*": -2,
    "*pupil": -2,
    "*brow*": 4,
    "*lip*": 4,
    "*neck*": -45,
}
"""The same in millimetres."""
SURROUND = 210 * np.exp(2j * np.pi * np.arange(16) / 16).view(np.float64).reshape(-1, 2)
"""A ring of points that holds the hair and the shoulders."""
STEP = 2  # The warp is computed at every second pixel.


def turn(shape: Shape, pose: HeadPose, nose_height: float) -> tuple[Shape, Shape]:
    """The pixels of the points and then of SURROUND, and how far each stands out from the head."""
    lift = np.zeros(len(shape))
    for pattern, amount in (LIFTS | {name: share * nose_height for name, share in NOSE.items()}).items():
        lift[named(pattern)] = amount
    even = (shape + shape[FACE189.mirror_order] * (-1, 1)) / 2
    head = Head(to_face68(even), nose_height, pose)
    frontal = Head(head.flat, nose_height, HeadPose(0, 0, 0, 1, 0, 0))
    # What the symmetric head leaves out keeps its place beside it, but the far ear hides behind the cheek.
    beside = shape - frontal.on_surface(even)
    ears = named("*_ear_*")
    beside[ears, 0] *= np.clip(1 - 3 * pose.yaw * np.sign(shape[ears, 0]), 0.1, 1.3)
    points = head.on_surface(even, lift) + head.facing(beside) - head.facing(np.zeros(2))
    return np.vstack([points, head.facing(SURROUND)]), np.append(lift, np.zeros(len(SURROUND)))


def spread(places: Shape, values: Shape, side: int) -> Floats:
    """(side, side, K): values at some places, interpolated over the triangles between them; 0 outside."""
    steps = np.arange(0, side, STEP) + (STEP - 1) / 2
    coarse = LinearNDInterpolator(places, values, fill_value=0)(*np.meshgrid(steps, steps))
    return np.asarray(cv2.resize(coarse.astype(np.float32), None, fx=STEP, fy=STEP), np.float32)


def render(
    portrait: Portrait, random: np.random.Generator, *, expressive: float, studio: bool = False
) -> tuple[Pixels, Shape]:
    """A grey picture and its 189 points.

    `expressive` is the chance of a new smile or an opened mouth, which only a neutral portrait can take.
    A `studio` picture stays nearly frontal, with nothing in front of the face.
    """
    smile = opening = 0.0
    if random.random() < expressive:
        smile = random.uniform(0.3, 1.2) if random.random() < 0.75 else random.uniform(-0.2, 0.2)
        opening = random.triangular(2, 6, 26) if random.random() < 0.8 else 0
    flat = reshape(express(portrait.shape, random, smile=smile, opening=opening), random)

    deviations = random.normal(size=3).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
    yaw, pitch, roll = deviations * ANGLES * (0.25 if studio else 1)
    mm = random.uniform(0.95, 1.3)
    side = 2 * round(mm * random.uniform(140, 175))
    x, y = side / 2 + random.normal((0, -15), 8) * mm
    places, lift = turn(flat, HeadPose(yaw, pitch, roll, mm, x, y), nose_height=random.uniform(18, 29))
    shape, source = places[: len(flat)], np.vstack([portrait.shape, SURROUND])
    dome = 55 * np.sqrt(np.clip(1 - (source[:, 0] / 75) ** 2 - ((source[:, 1] - 20) / 150) ** 2, 0, 1))
    field = spread(places, np.column_stack([TO_PIXELS.apply(source), dome + lift.clip(-7)]), side)

    warped = cv2.remap(portrait.pixels, field[..., 0], field[..., 1], cv2.INTER_LINEAR)
    alpha = warped[..., 3] / np.float32(255)
    behind = surroundings.background(random, side)
    canvas = Canvas(np.asarray(cv2.blendLinear(warped[..., :3], behind, alpha, 1 - alpha), np.uint8))
    if opening:
        paint_open_mouth(canvas, shape, mm, random)
    for paint, chance in () if studio else EXTRAS:
        if random.random() < chance:
            paint(canvas, shape, mm, random)
    gain = surroundings.light(random, field[..., 2], mm) ** np.float32(0.4 if studio else 1)
    return surroundings.photograph(canvas.pixels, gain, random), shape
