"""Whole pictures: a backdrop, people in front of it, and the light on them."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from landfit.files import atomic_write
from landfit.records import Box, Dataset, Instance, Sample
from landfit.schemes import load_scheme
from landfit.synthetic import features
from landfit.synthetic.canvas import Canvas, Colour, Curve, ellipse, spline
from landfit.synthetic.head import Head, HeadPose
from landfit.synthetic.people import EXPRESSIONS, Expression, Person, express, invent_person

SIZE = 480
YAWS = {"frontal": (-12, 12), "turned-left": (-42, -13), "turned-right": (13, 42)}
"""Each subset's range in degrees; left and right are the image's."""

_PALETTE = np.array(
    [(86, 130, 170), (96, 158, 150), (222, 178, 104), (200, 116, 100), (132, 116, 168), (128, 156, 110)]
)
_PEOPLE, _PICTURES = 0, 1  # separate random streams


def draw_faces(
    folder: Path, count: int, *, seed: int = 0, people: int | None = None, hard: bool = False
) -> Dataset:
    """Write `count` portraits as JPEGs. The people (one for every four pictures by default) take turns.

    Each sample has a rough box and the fields `person`, `subset` (the pose), `expression` and `glasses`.
    Another seed gives other people and other file names. `hard` faces gape with their heads tilted,
    behind leaves and in hard light.
    """
    people = people or max(1, count // 4)
    samples = []
    for index in range(count):
        rng = np.random.default_rng([seed, _PICTURES, index])
        person = invent_person(np.random.default_rng([seed, _PEOPLE, index % people]))
        subset, expression = str(rng.choice(list(YAWS)[hard:])), str(rng.choice(list(EXPRESSIONS)))
        canvas = _backdrop(rng, SIZE)
        instance = _portray(canvas, rng, person, subset, expression, SIZE / 2, hard)
        path = _exposed_and_saved(canvas, rng, Path(folder) / f"face_{seed}_{index:04}.jpg")
        fields = {
            "person": f"person_{seed}_{index % people:03}",
            "subset": subset,
            "expression": expression,
            "glasses": "no" if person.glasses is None else "yes",
        }
        samples.append(Sample(path, (instance,), fields, path.name))
    return Dataset(load_scheme("face68"), tuple(samples))


def draw_group(path: Path, count: int, *, seed: int = 0) -> Sample:
    """Write one JPEG of `count` people side by side, listed left to right; with 0, only a backdrop."""
    rng = np.random.default_rng(seed)
    canvas = _backdrop(rng, SIZE * max(count, 1))
    instances = tuple(
        _portray(canvas, rng, invent_person(rng), "frontal", "smile", SIZE * (place + 0.5))
        for place in range(count)
    )
    return Sample(_exposed_and_saved(canvas, rng, path), instances, name=path.name)


def _backdrop(rng: np.random.Generator, width: int) -> Canvas:
    """A wall with panels and lights on it, out of focus."""
    wall = rng.choice(_PALETTE) * 0.5 + rng.uniform(85, 140)
    corners = (wall + rng.normal(0, 14, (2, 2, 1))).clip(0, 255).astype(np.uint8)
    small = Canvas(np.asarray(cv2.resize(corners, (width // 3, SIZE // 3)), np.uint8))
    for _ in range(7 * width // SIZE):
        centre, size = rng.random(2) * (width / 3, SIZE / 3), rng.uniform(6, 40, 2)
        panel = centre + size * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        colour = 0.6 * wall + 0.4 * rng.choice(_PALETTE) + rng.uniform(-20, 40)
        small.paint(panel if rng.random() < 0.5 else ellipse(centre, size[0] * 0.6), colour)
    soft = cv2.GaussianBlur(small.pixels, (0, 0), rng.uniform(0.6, 2))
    return Canvas(np.asarray(cv2.resize(soft, (width, SIZE)), np.uint8))


def _portray(
    canvas: Canvas,
    rng: np.random.Generator,
    person: Person,
    subset: str,
    expression: str,
    x: float,
    hard: bool = False,
) -> Instance:
    movement = Expression(*np.array(EXPRESSIONS[expression]) * rng.uniform(0.7, 1.1, 4))
    yaw, pitch, roll = np.radians([rng.uniform(*YAWS[subset]), rng.uniform(-19, 19), rng.uniform(-24, 24)])
    if hard:
        yaw, roll = np.copysign(np.radians(rng.uniform((20, 15), (42, 35))), (yaw, roll))
        movement = movement._replace(open_mouth=rng.uniform(2, 2.6), raised_brows=rng.uniform(1, 2))
    pose = HeadPose(yaw, pitch, roll, rng.uniform(1.2, 1.65), x + rng.uniform(-45, 45), rng.uniform(205, 240))
    head = Head(express(person.shape, movement), person.nose_height, pose)
    portrait = features.Portrait(canvas, person, head, rng.uniform(-1, 1), rng.uniform(-0.6, 0.6) - 1.5 * yaw)

    features.paint_back_hair(portrait)
    _paint_body(portrait, rng.choice(_PALETTE) * rng.uniform(0.4, 1.1))
    features.paint_ears(portrait)
    features.paint_skin(portrait)
    if person.beard:
        features.paint_beard(portrait)
    features.paint_eyes(portrait)
    features.paint_brows(portrait)
    features.paint_mouth(portrait)
    features.paint_nose(portrait)
    features.paint_front_hair(portrait)
    if person.glasses is not None:
        features.paint_glasses(portrait, person.glasses)
    if rng.random() < 0.22 or hard:
        _cast_shadows(portrait, rng)
    if hard:
        _paint_leaves(portrait, rng)

    tight = Box.around(head.points)  # a detector's box: square, and off by 5%
    side = np.sqrt(tight.width * tight.height) * rng.normal(1, 0.05)
    corner = np.add(tight[:2], np.divide(tight[2:], 2)) + side * rng.normal(-0.5, 0.05, 2)
    return Instance.from_shape(head.points, box=Box(*map(float, (*corner, side, side))))


def _paint_body(portrait: features.Portrait, clothes: Colour) -> None:
    canvas, head, mm = portrait.canvas, portrait.head, portrait.mm

    def both_sides(half: list[tuple[float, float]]) -> Curve:
        return head.facing(np.concatenate([np.array(half[::-1]) * (-1, 1), half]), roll=0.5)

    shoulders = spline(both_sides([(44, 122), (80, 142), (135, 164), (160, 215), (168, 320)]))
    neck = spline(both_sides([(18, 166), (44, 146), (50, 128), (44, 106), (45, 30)]))
    canvas.paint(shoulders, clothes)
    canvas.paint(spline(both_sides([(20, 174), (50, 152), (57, 129), (44, 120)])), clothes * 0.78)
    canvas.paint(neck, portrait.person.skin * (0.93, 0.89, 0.87))
    cast = head.points[:17] + np.array([-8 * portrait.light, 11]) * mm
    canvas.paint(cast, portrait.shadow, 0.6, blur=4 * mm, inside=neck)


def _cast_shadows(portrait: features.Portrait, rng: np.random.Generator) -> None:
    """Sunlight through a window frame: edges that belong to no feature."""
    along = np.exp(1j * rng.uniform(0, np.pi))
    bar = np.array([-900, 900, 900 + 1j * (width := rng.uniform(25, 60)), -900 + 1j * width])
    bars = [(bar + 1j * (offset + rng.uniform(-20, 20))) * along for offset in (-150, -50, 50, 150)]
    shadows = [portrait.head.facing(each.view(np.float64).reshape(-1, 2)) for each in bars]
    portrait.canvas.paint(shadows, (30, 24, 50), rng.uniform(0.18, 0.32), blur=3)


def _paint_leaves(portrait: features.Portrait, rng: np.random.Generator) -> None:
    """A twig in front of the face, whose leaves hide a part of its outline."""
    tip, nose = (complex(*portrait.head.points[point]) for point in (rng.integers(17), 30))
    along = np.exp(1j * (np.angle(tip - nose) + rng.uniform(-0.7, 0.7)))
    leaf = np.array([0, 0.3 + 0.2j, 0.7 + 0.15j, 1, 0.7 - 0.15j, 0.3 - 0.2j])

    def curve(points: NDArray[np.complex128]) -> Curve:
        return points.view(np.float64).reshape(-1, 2)

    portrait.canvas.paint(curve(tip + np.array([0, SIZE * along])), (84, 64, 44), width=3)
    for index in range(9):
        turn = -along * np.exp(1j * (-1) ** index * rng.uniform(0.5, 1.1))
        outline = tip + portrait.mm * (20 * index * along + rng.uniform(38, 55) * turn * leaf)
        portrait.canvas.paint(
            spline(curve(outline), closed=True), np.array([70, 128, 62]) * rng.uniform(0.6, 1.3)
        )


def _exposed_and_saved(canvas: Canvas, rng: np.random.Generator, path: Path) -> Path:
    """Expose the picture a little warm or cool, light or dark, and save it."""
    gain = rng.uniform(0.93, 1.04) + rng.normal(0, 0.025) * np.array([1, 0, -1])
    pixels = cv2.GaussianBlur(cv2.transform(canvas.pixels, np.diag(gain)), (3, 3), rng.uniform(0.4, 0.7))
    with atomic_write(path) as stream:
        Image.fromarray(pixels).save(stream, "JPEG", quality=90)
    return path.resolve()
