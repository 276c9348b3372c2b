"""A linear template of orientation cells, slid over the image to propose places for an object."""

import cmath
import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Pose, extent, middle
from landfit.fitting.linear import ridge, subsample
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import CELL, CHANNELS, FLAT, map_of
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import compact, stored
from landfit.records import Doubles, Floats

SIZE = 32  # The object's extent in the template's pixels.
SIDE = 12  # The template's side in cells.
SCALE_STEP = 2 ** (1 / 3)
POSITIVES = 600  # Jittered windows on objects that train it by ridge regression.
NEGATIVES = 2000  # Windows on anything else.
RIDGE = 3.0
FLOOR = 0.15
"""Training aims at 1 on objects and 0 elsewhere; a lower response than this is never a candidate."""


class Region(NamedTuple):
    """Where to scan: a rectangle that holds the object's centre, the object's extents, and its angle."""

    centre: complex
    width: float
    height: float
    smallest: float
    largest: float
    angle: float = 0


@stored("template", "weights bias")
class Template:
    weights: Floats
    """(SIDE, SIDE * CHANNELS)."""
    bias: float

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel) -> Self:
        random = np.random.default_rng(0)
        rows = []
        for crop in islice(cycle(subsample(crops, POSITIVES)), POSITIVES):
            zoom, turn, x, y = random.normal(size=4) * (0.07, 0.12, 0.035, 0.035)
            pose = shapes.pose_of(crop.shape).moved(np.exp(complex(zoom, turn)), complex(x, y))
            rows.append(_window(crop.pyramid, pose))
        rows += [_window(*place) for place in backgrounds(crops, shapes, NEGATIVES)]
        features, targets = np.array(rows), (np.arange(len(rows)) < POSITIVES).astype(np.float32)
        centre = features.mean(axis=0)
        weights = compact(ridge(features - centre, targets - targets.mean(), RIDGE))
        return cls(weights.reshape(SIDE, -1), float(targets.mean() - centre @ weights))

    def response(self, pyramid: Pyramid, pose: Pose) -> float:
        return float(_window(pyramid, pose) @ self.weights.ravel() + self.bias)

    def scan(self, pyramid: Pyramid, region: Region, limit: int) -> list[tuple[float, Pose]]:
        """Up to `limit` peaks at each scale: the response there, and the pose."""
        found, weights = [], self.weights.reshape(SIDE, SIDE * CHANNELS)
        upright = cmath.rect(1, region.angle)
        cos, sin = abs(upright.real), abs(upright.imag)
        sides = (region.width * cos + region.height * sin, region.width * sin + region.height * cos)
        for step in range(max(0, round(math.log(region.largest / region.smallest, SCALE_STEP))) + 1):
            size = region.largest / SCALE_STEP**step
            frame = Pose(size * upright, region.centre)
            columns, rows = (max(1, round((side / size - 0.5) * SIZE / CELL)) for side in sides)
            cells = _cells(pyramid, frame, columns + SIDE - 1, rows + SIDE - 1)
            for response, x, y in heapq.nlargest(limit, _peaks(cells, weights, self.bias).tolist()):
                found.append((response, frame.moved(1, complex(x, y) * CELL / SIZE)))
        return found


def backgrounds(crops: Sequence[Crop], shapes: ShapeModel, count: int) -> Iterator[tuple[Pyramid, Pose]]:
    """Places that are not objects: elsewhere in the images, and the objects' own parts at any angle."""
    random = np.random.default_rng(1)
    scenes = [(Pyramid.of(crop.scene.pixels), crop) for crop in subsample(crops, 100)]
    for scene, crop in islice(cycle(scenes), count):
        place, size = random.random(2) * (scene.width, scene.height), 24 * 6 ** random.random()
        if random.random() < 0.6 and not any(
            np.hypot(*place - middle(shape)) < 0.3 * size and 0.6 < extent(shape) / size < 1.6
            for shape in crop.scene.objects
        ):
            yield scene, Pose(size * np.exp(1j * random.normal() * 0.3), complex(*place))
        else:
            turn = random.uniform(0.2, 0.6) * np.exp(2j * np.pi * random.random())
            yield crop.pyramid, shapes.pose_of(crop.shape).moved(turn, complex(*random.uniform(-0.5, 0.5, 2)))


def _window(pyramid: Pyramid, pose: Pose) -> Floats:
    return _cells(pyramid, pose, SIDE, SIDE).ravel()


def _cells(pyramid: Pyramid, pose: Pose, columns: int, rows: int) -> Floats:
    """(rows, columns * CHANNELS) normalised cells, centred on the pose."""
    left, top = -(columns + 1) * CELL / 2, -(rows + 1) * CELL / 2
    return _normalised(map_of(pyramid.frame(pose.zoomed(SIZE)), left, top, columns + 2, rows + 2).values)


@kernel
def _normalised(blurred: Floats) -> Floats:
    """Divide each cell by the mean sum of the 3x3 cells round it, and take roots. The border is dropped."""
    rows, columns = len(blurred) // 2 - 2, blurred.shape[2] // CHANNELS - 2
    cells = np.empty((rows, columns * CHANNELS), np.float32)
    sums = np.zeros((rows + 2, columns + 2), np.float32)
    for y in range(rows + 2):
        for x in range(columns + 2):
            for channel in range(CHANNELS):
                sums[y, x] += blurred[2 * y, 0, x * CHANNELS + channel]
    for y in range(rows):
        row, source = cells[y], blurred[2 * y + 2, 0, CHANNELS:]
        for x in range(columns):
            total = np.float32(18 * FLAT)
            for near in range(3):
                total += sums[y, x + near] + sums[y + 1, x + near] + sums[y + 2, x + near]
            for channel in range(CHANNELS):
                row[x * CHANNELS + channel] = np.float32(9) / total
        for index in range(len(row)):
            row[index] = np.sqrt(row[index] * source[index])
    return cells


@kernel
def _correlated(cells: Floats, weights: Floats) -> Floats:
    """The template's sum at each cell, row after row. Running on past a row's end keeps the loops long."""
    width, flat = cells.shape[1] // CHANNELS, cells.ravel()
    planes = np.empty((CHANNELS, len(cells) * width), np.float32)
    for index in range(planes.shape[1]):
        for channel in range(CHANNELS):
            planes[channel, index] = flat[index * CHANNELS + channel]
    sums = np.zeros(planes.shape[1] - (SIDE - 1) * (width + 1), np.float32)
    for line in range(SIDE):
        for channel in range(CHANNELS):
            plane = planes[channel, line * width :]
            for index in range(len(sums)):
                total = sums[index]
                for step in range(SIDE):
                    total += plane[index + step] * weights[line, step * CHANNELS + channel]
                sums[index] = total
    return sums


@kernel
def _peaks(cells: Floats, weights: Floats, bias: float) -> Doubles:
    """Rows of (response, x, y), in cells from the middle, wherever no neighbour's response is higher."""
    rows, columns = len(cells) - SIDE + 1, cells.shape[1] // CHANNELS - SIDE + 1
    sums, responses = _correlated(cells, weights), np.full((rows + 2, columns + 2), -1e9, np.float32)
    for y in range(rows):
        for x in range(columns):
            responses[y + 1, x + 1] = sums[y * (columns + SIDE - 1) + x] + bias
    peaks, count = np.empty((rows * columns, 3)), 0
    for y in range(rows):
        for x in range(columns):
            highest = responses[y + 1, x + 1]
            if highest > FLOOR and highest == responses[y : y + 3, x : x + 3].max():
                peak, count = peaks[count], count + 1
                peak[0], peak[1], peak[2] = highest, x - (columns - 1) / 2, y - (rows - 1) / 2
    return peaks[:count]
