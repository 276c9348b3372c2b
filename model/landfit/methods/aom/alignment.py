"""The Gauss-Newton steps that bring the patches in line with a level."""

from typing import NamedTuple

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Doubles, Floats
from landfit.fitting.pixels.orientations import OrientationMap
from landfit.fitting.shapes.solver import Prior, likeliest
from landfit.methods.aom.patches import sloped
from landfit.records import Shape

OWN_SLOPES = 0.2
"""The image's own slopes have this share in the Jacobian, and the model's the rest."""


class Look(NamedTuple):
    """A level, as the kernel takes it."""

    size: float
    basis: Floats
    expected: Floats
    """Added to what is seen, this gives the residual and the Jacobian."""
    whitening: Floats
    variations: Floats
    gain: Floats
    """Turns a residual's products with the variations into their likeliest coefficients."""
    usual: Floats
    weight: float


@kernel
def align(look: Look, view: OrientationMap, prior: Prior, points: Shape, steps: int) -> tuple[Shape, Doubles]:
    count, _, features = look.expected.shape
    if count != len(points):
        raise ValueError("The level is for another shape.")
    whitened, expected = np.empty((3, count, features), np.float32), look.expected.ravel()
    misfit, clues = np.empty(count), np.empty((count, 5))
    for _ in range(steps):
        seen = sloped(view, points, look.size, OWN_SLOPES) @ look.basis
        flat = seen.ravel()
        for index in range(len(flat)):
            flat[index] += expected[index]
        for row in range(len(seen)):  # So few rows are quicker one by one.
            np.dot(seen[row], look.whitening[row // 3], whitened[row % 3, row // 3])
        explained = (look.variations @ whitened[0].ravel() @ look.gain @ look.variations).reshape(count, -1)
        total = 0.0
        for point in range(count):
            squares = xx = xy = yy = x = y = np.float32(0)
            for index in range(features):
                residual = whitened[0, point, index] - explained[point, index]
                across, down = whitened[1, point, index], whitened[2, point, index]
                squares, x, y = squares + residual * residual, x - across * residual, y - down * residual
                xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
            misfit[point], clue = squares / look.usual[point] + 1e-3, clues[point]
            clue[0], clue[1], clue[2], clue[3], clue[4] = xx * look.size, xy * look.size, yy * look.size, x, y
            total += misfit[point]
        for point in range(count):
            for column in range(5):
                clues[point, column] *= look.size * look.weight * np.sqrt(total / count / misfit[point])
        points = likeliest(prior, points, clues)
    return points, misfit
