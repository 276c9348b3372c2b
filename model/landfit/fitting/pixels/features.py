"""Histograms of gradient orientation, as in HOG (Dalal and Triggs, 2005), in the frame of the mean shape.

An `OrientationMap` is computed once for a region. The patch round any point in it is then read by
interpolation, normalised to sum 1 and square-rooted.
"""

import math
from typing import NamedTuple

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Pose, closeness
from landfit.fitting.pixels.pyramid import Frame, Pyramid, warp
from landfit.records import Doubles, Floats, Pixels, Shape

CHANNELS = 8  # Gradient directions, 45 degrees apart, from +x towards +y.
CELL = 4  # The side of a cell in frame pixels. The map has two steps to a cell.
BORDER = 3.5  # Frame pixels from a warp's first pixel to the map's first value.
FLAT = 64.0  # A cell's sum where the grey level changes by a half from pixel to pixel.
MAX_CELLS = 256  # Along a map's side, which bounds the work on a wild shape.
CENTRE = np.zeros((1, 2))  # As offsets: only the point itself.


class OrientationMap(NamedTuple):
    values: Floats
    """(2 * rows, 2, columns * CHANNELS): even and odd steps are stored apart, so a row of cells is a run."""
    left: float
    top: float
    """The frame position of the first value."""


@kernel
def map_around(frame: Frame, points: Shape, grid: int, slack: float) -> OrientationMap:
    """The map that can describe (N, 2) `points` by `grid` cells a side, also after they move by `slack`."""
    reach = (grid - 1) * CELL / 2 + slack
    left, top, right, bottom = points[0, 0], points[0, 1], points[0, 0], points[0, 1]
    for x, y in points:
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    columns = max(math.ceil(min((right - left + 2 * reach + 2.01) / CELL, MAX_CELLS)), grid)
    rows = max(math.ceil(min((bottom - top + 2 * reach + 2.01) / CELL, MAX_CELLS)), grid)
    return map_of(frame, left - reach, top - reach, columns, rows)


@kernel
def map_of(frame: Frame, left: float, top: float, columns: int, rows: int) -> OrientationMap:
    pooled = np.zeros((2 * rows + 2, (2 * columns + 2) * CHANNELS), np.float32)
    _pool(warp(frame, left - BORDER, top - BORDER, CELL * columns + 6, CELL * rows + 6), pooled)
    blurred = np.empty((2 * rows, 2, columns * CHANNELS), np.float32)
    _blur(pooled, blurred)
    return OrientationMap(blurred, left, top)


@kernel
def _pool(pixels: Pixels, pooled: Floats) -> None:
    """Split each gradient between its two nearest directions, and sum these over 2x2 blocks.

    `pixels` is (2H + 2, 2W + 2) and `pooled` is (H, W * CHANNELS), all zeros.
    """
    width = pixels.shape[1] - 2
    straight, diagonal = np.empty(width, np.float32), np.empty(width, np.float32)
    straight_at, diagonal_at = np.empty(width, np.uint32), np.empty(width, np.uint32)
    for y in range(pixels.shape[0] - 2):
        above, below, before, after = pixels[y, 1:], pixels[y + 2, 1:], pixels[y + 1], pixels[y + 1, 2:]
        for x in range(width):
            dx = np.float32(after[x]) - np.float32(before[x])
            dy = np.float32(below[x]) - np.float32(above[x])
            block = (x >> 1) * CHANNELS
            straight[x] = abs(abs(dx) - abs(dy))
            diagonal[x] = min(abs(dx), abs(dy)) * np.float32(1.4142135)
            straight_at[x] = block + ((0 if dx > 0 else 4) if abs(dx) > abs(dy) else (2 if dy > 0 else 6))
            diagonal_at[x] = block + ((1 if dx > 0 else 3) if dy > 0 else (7 if dx > 0 else 5))
        row = pooled[y >> 1]
        for x in range(width):
            row[straight_at[x]] += straight[x]
            row[diagonal_at[x]] += diagonal[x]


@kernel
def _blur(pooled: Floats, blurred: Floats) -> None:
    """Blur by (1, 2, 1) each way, dropping the border.

    `pooled` is (H + 2, (2W + 2) * CHANNELS) and `blurred` is (H, 2, W * CHANNELS).
    """
    column = np.empty(pooled.shape[1], np.float32)
    row = np.empty(pooled.shape[1] - 2 * CHANNELS, np.float32)
    centre, right = column[CHANNELS:], column[2 * CHANNELS :]
    for y in range(blurred.shape[0]):
        above, level, below = pooled[y], pooled[y + 1], pooled[y + 2]
        for x in range(len(column)):
            column[x] = above[x] + level[x] + level[x] + below[x]
        for x in range(len(row)):
            row[x] = column[x] + centre[x] + centre[x] + right[x]
        even, odd = blurred[y, 0], blurred[y, 1]
        for x in range(len(even) // CHANNELS):
            for channel in range(CHANNELS):
                even[x * CHANNELS + channel] = row[2 * x * CHANNELS + channel]
                odd[x * CHANNELS + channel] = row[(2 * x + 1) * CHANNELS + channel]


def patches_at(pyramid: Pyramid, pose: Pose, points: Shape, grid: int, offsets: Shape = CENTRE) -> Floats:
    """(N * offsets, features): the patches at each of `offsets` from `points`, in the frame of `pose`."""
    hog = map_around(pyramid.frame(pose), points, grid, float(offsets.max()))
    return describe_around(hog, points, 1.0, offsets, grid)


def crowding(points: Shape, grid: int) -> Doubles:
    """For each point, about how many patches see the same pixels as its own, itself included."""
    return np.asarray(closeness(points, points, grid * CELL / 2).sum(axis=1))


def mirrored(patches: Floats, grid: int) -> Floats:
    """What (..., features) patches would be in a mirror, with x reversed."""
    cells = patches.reshape(-1, grid, CHANNELS)
    return cells[:, ::-1, CHANNELS // 2 - np.arange(CHANNELS)].reshape(patches.shape)


def inverted(patches: Floats) -> Floats:
    """What (..., features) patches would be with light and dark swapped."""
    return patches.reshape(-1, 2, CHANNELS // 2)[:, ::-1].reshape(patches.shape)


@kernel
def describe_around(hog: OrientationMap, points: Shape, scale: float, offsets: Shape, grid: int) -> Floats:
    """(N * offsets, features): the patches at each of `offsets` from each of `points * scale`."""
    centres = np.empty((len(points) * len(offsets), 2))
    for row in range(len(centres)):
        for axis in range(2):
            centres[row, axis] = points[row // len(offsets), axis] * scale + offsets[row % len(offsets), axis]
    return describe(hog, centres, grid)


@kernel
def describe(hog: OrientationMap, centres: Shape, grid: int) -> Floats:
    """Read `grid` x `grid` cells, two map steps apart, round each centre; divide by their sum; take roots."""
    blurred, span = hog.values, grid * CHANNELS
    described = np.empty((len(centres), grid * span), np.float32)
    flat, stride = blurred.reshape(-1), np.uint64(blurred.shape[2])
    last_x = 2.0 * (blurred.shape[2] // CHANNELS - grid) + 0.999
    last_y = blurred.shape[0] - 2 * grid + 0.999
    for point in range(len(centres)):
        x = min(max((centres[point, 0] - hog.left) / 2 - (grid - 1), 0.0), last_x)
        y = min(max((centres[point, 1] - hog.top) / 2 - (grid - 1), 0.0), last_y)
        column, row = int(x), int(y)
        right, down = np.float32(x - column), np.float32(y - row)
        left, up = np.float32(1) - right, np.float32(1) - down
        near = np.uint64((2 * row + (column & 1)) * blurred.shape[2] + (column >> 1) * CHANNELS)
        far = np.uint64((2 * row + 1 - (column & 1)) * blurred.shape[2] + ((column + 1) >> 1) * CHANNELS)
        below = stride + stride
        vector = described[point]
        for line in range(grid):
            source, target = np.uint64(2 * line) * below, np.uint64(line * span)
            for index in range(np.uint64(span)):
                first, second = near + source + np.uint64(index), far + source + np.uint64(index)
                upper = left * flat[first] + right * flat[second]
                lower = left * flat[first + below] + right * flat[second + below]
                vector[target + np.uint64(index)] = up * upper + down * lower
        total = np.float32(FLAT * grid * grid)  # So that a flat patch is a short vector, and not noise.
        for index in range(len(vector)):
            total += vector[index]
        share = np.float32(1) / total
        for index in range(len(vector)):
            vector[index] = np.sqrt(vector[index] * share)
    return described
