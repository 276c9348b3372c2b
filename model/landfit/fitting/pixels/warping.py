"""Reading an image through an affine map."""

from typing import NamedTuple

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Pixels


class Frame(NamedTuple):
    """The place (x, y) lies at `origin + x * across + y * down` in `source`."""

    source: Pixels
    origin: complex
    across: complex
    down: complex


@kernel
def warp(frame: Frame, left: float, top: float, count: int, rows: int) -> Pixels:
    """Row r, column c is the frame at (left + c, top + r), bilinear, with the source's edges repeated.

    Only fetching a pixel's four neighbours is done one at a time.
    """
    source, origin, across, down = frame
    (height, width), flat, corner = source.shape, source.reshape(-1), origin + left * across + top * down
    warped = np.empty((rows, count), np.uint8)
    next_x, next_y = np.uint32(width > 1), np.uint32(width * (height > 1))
    last_x, last_y = np.float32(width - 1), np.float32(height - 1)
    last_column, last_row = np.int32(max(width - 2, 0)), np.int32(max(height - 2, 0))
    step_x, step_y, zero = np.float32(across.real), np.float32(across.imag), np.float32(0)
    rights, lows = np.empty(count, np.float32), np.empty(count, np.float32)
    places, neighbours = np.empty(count, np.uint32), np.empty(count, np.uint32)
    for row in range(rows):
        start = corner + row * down
        start_x, start_y = np.float32(start.real), np.float32(start.imag)
        for index in range(count):
            x = min(max(start_x + step_x * np.float32(np.int32(index)), zero), last_x)
            y = min(max(start_y + step_y * np.float32(np.int32(index)), zero), last_y)
            column = max(min(np.int32(x), last_column), np.int32(0))
            line = max(min(np.int32(y), last_row), np.int32(0))
            rights[index], lows[index] = x - np.float32(column), y - np.float32(line)
            places[index] = np.int32(line * np.int32(width)) + column
        for index in range(count):
            at = np.uint64(places[index])
            upper = np.uint32(flat[at]) | np.uint32(flat[at + next_x]) << 8
            lower = np.uint32(flat[at + next_y]) | np.uint32(flat[at + next_y + next_x]) << 8
            neighbours[index] = upper | lower << 16
        target = warped[row]
        for index in range(count):
            four = neighbours[index]
            first, second = np.float32(np.uint8(four)), np.float32(np.uint8(four >> 8))
            third, fourth = np.float32(np.uint8(four >> 16)), np.float32(np.uint8(four >> 24))
            above, below = first + (second - first) * rights[index], third + (fourth - third) * rights[index]
            target[index] = np.int32(above + (below - above) * lows[index] + np.float32(0.5))
    return warped
