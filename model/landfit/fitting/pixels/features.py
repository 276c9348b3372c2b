"""Patches: histograms of gradient orientation round points."""

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Doubles, Floats, closeness
from landfit.fitting.pixels.orientations import CELL, CHANNELS, FLAT, OrientationMap, map_around
from landfit.fitting.pixels.warping import Frame
from landfit.records import Shape


def patches_at(frame: Frame, points: Shape, grid: int) -> Floats:
    """Describe `points`, in frame pixels, once."""
    return describe(map_around(frame, points, grid, 0.0), points, grid)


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
def describe_around(view: OrientationMap, points: Shape, scale: float, offsets: Shape, grid: int) -> Floats:
    """(N * offsets, features): the patches at each of `offsets` from each of `points * scale`."""
    centres = np.empty((len(points) * len(offsets), 2))
    for row in range(len(centres)):
        for axis in range(2):
            centres[row, axis] = points[row // len(offsets), axis] * scale + offsets[row % len(offsets), axis]
    return describe(view, centres, grid)


@kernel
def describe(view: OrientationMap, centres: Shape, grid: int) -> Floats:
    """Read `grid` x `grid` cells, two map steps apart, round each centre; divide by their sum; take roots."""
    blurred, span = view.values, grid * CHANNELS
    described = np.empty((len(centres), grid * span), np.float32)
    flat, stride = blurred.reshape(-1), np.uint64(blurred.shape[2])
    last_x = 2.0 * (blurred.shape[2] // CHANNELS - grid) + 0.999
    last_y = blurred.shape[0] - 2 * grid + 0.999
    for point in range(len(centres)):
        x = min(max((centres[point, 0] - view.left) / 2 - (grid - 1), 0.0), last_x)
        y = min(max((centres[point, 1] - view.top) / 2 - (grid - 1), 0.0), last_y)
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
