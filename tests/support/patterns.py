"""A mottled object that is bent by known warps, and methods trained on it with no initialiser."""

import cv2
import numpy as np

from landfit.fitting.geometry import distances
from landfit.fitting.pixels.crops import completed
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.training_set import TrainingSet
from landfit.methods import load_method
from landfit.records import Dataset, Instance, Sample, Scheme

SIDE = 220
POINTS = np.array([(x, y) for y in (60, 93, 127, 160) for x in (60, 93, 127, 160)], float)
"""The object is 100 pixels across."""


def _mottle():
    noise = np.random.default_rng(0).normal(size=(SIDE, SIDE))
    blurs = [cv2.GaussianBlur(noise, (0, 0), reach) for reach in (2, 5, 10)]
    return (128 + 20 * sum((each - each.mean()) / each.std() for each in blurs)).clip(0, 255).astype(np.uint8)


PATTERN = _mottle()


def bent(turn=1, shift=0, bend=0, points=POINTS):
    """The pattern and its points, with its sides moved by `-bend`, then turned and shifted (as x + iy)."""

    def source(z):
        z = (z - centre - shift) / turn
        return z + bend * (z.real / 50) ** 2 + centre

    centre = SIDE / 2 * (1 + 1j)
    seen = source(np.add.outer(1j * np.arange(SIDE), np.arange(SIDE)))
    maps = (part.astype(np.float32) for part in (seen.real, seen.imag))
    image = cv2.remap(PATTERN, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    wanted = moved = points @ (1, 1j)
    for _ in range(30):
        moved = moved + turn * (wanted - source(moved))
    return image, np.c_[moved.real, moved.imag]


def dataset_of(folder, pairs):
    samples = []
    for index, (image, shape) in enumerate(pairs):
        cv2.imwrite(str(folder / f"{index}.png"), image)
        samples.append(Sample(folder / f"{index}.png", (Instance.from_shape(shape),)))
    return Dataset(Scheme.numbered(len(shape)), tuple(samples))


def bent_dataset(folder, count=8, points=POINTS):
    bends = np.random.default_rng(1).normal(size=(count, 2)) @ (4, 4j)
    return dataset_of(folder, [bent(bend=bend, points=points) for bend in bends])


def crops_and_shapes(dataset):
    crops = TrainingSet.of(dataset, dataset.scheme).crops
    shapes = ShapeModel.train(np.array([crop.shape for crop in crops]))
    return completed(crops, shapes), shapes


def train_levels(name, dataset):
    method, (crops, shapes) = load_method(name), crops_and_shapes(dataset)
    return [method.level.train(crops, shapes, size) for size in method.sizes], shapes


def refine(levels, shapes, pyramid, shape):
    for level in levels:
        estimate = level.refine(pyramid, shape, shapes)
        shape = estimate.shape
    return estimate


def gap(first, second):
    return distances(first, second).mean()
