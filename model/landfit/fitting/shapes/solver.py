"""Combines what the image says of each point with a Gaussian prior on the whole shape.

What is known of a point is an information term, a Gaussian in canonical form: the row (xx, xy, yy, x, y)
says that moving the point by d costs d' [[xx, xy], [xy, yy]] d / 2 and gains (x, y) . d. Independent terms
add up.
"""

from typing import NamedTuple

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.records import Doubles, Shape


class Gaussian(NamedTuple):
    """Shapes `mean + coefficients @ axes + noise`, in the frame of the mean shape."""

    mean: Shape
    axes: Doubles
    """(N, 2, K)."""
    precision: Doubles
    """(K, K), of the coefficients."""
    noise: Doubles
    """(N,): the variance of each point's own noise."""


def isotropic_terms(points: Shape, targets: Shape, precision: Doubles | float) -> Doubles:
    """Information terms that draw `points` to `targets`, equally in every direction; none for a NaN."""
    terms = np.zeros((len(points), 5))
    terms[:, 0] = terms[:, 2] = np.isfinite(targets[:, 0]) * precision
    terms[:, 3:] = np.nan_to_num(targets - points) * terms[:, :1]
    return terms


@kernel
def inverse(matrix: Doubles) -> Doubles:
    """Of a small positive definite matrix, in half the time that a general inverse takes."""
    factor, root = np.linalg.cholesky(matrix), np.zeros(matrix.shape)
    for row in range(len(root)):
        line = root[row]
        line[row] = 1
        for above in range(row):
            share, other = factor[row, above], root[above]
            for column in range(min((above | 15) + 1, len(line))):  # Its nonzero part, in whole vectors.
                line[column] -= share * other[column]
        for column in range(row + 1):
            line[column] /= factor[row, row]
    return root.T @ root


@kernel
def map_estimate(prior: Gaussian, points: Shape, terms: Doubles) -> Shape:
    """The maximum a posteriori shape, given an information term for each of `points`.

    Each point's own noise is integrated out first, which leaves only K unknowns.
    """
    mean, axes, precision, noise = prior
    count, _, size = axes.shape
    if not count == len(mean) == len(noise) == len(points) == len(terms) or precision.shape != (size, size):
        raise ValueError("The prior's arrays do not agree.")
    result = np.empty((count, 2))
    pull, softened = np.zeros(size), np.empty((count, 5))
    seen, weighted, used = np.empty((2 * count, size), np.float32), np.empty((2 * count, size), np.float32), 0
    for point in range(count):
        xx, xy, yy, own = terms[point, 0], terms[point, 1], terms[point, 2], noise[point]
        dx, dy = points[point, 0] - mean[point, 0], points[point, 1] - mean[point, 1]
        x, y = terms[point, 3] + xx * dx + xy * dy, terms[point, 4] + xy * dx + yy * dy
        determinant = own * (xx * yy - xy * xy)
        scale = 1 / (1 + own * (xx + yy + determinant))
        x, y = (x + own * (yy * x - xy * y)) * scale, (y + own * (xx * y - xy * x)) * scale
        xx, xy, yy = (xx + determinant) * scale, xy * scale, (yy + determinant) * scale
        soft = softened[point]
        soft[0], soft[1], soft[2], soft[3], soft[4] = xx, xy, yy, x, y
        if xx + yy > 0:
            across, down = axes[point, 0], axes[point, 1]
            for row in range(size):
                pull[row] += across[row] * x + down[row] * y
                seen[used, row], seen[used + 1, row] = across[row], down[row]
                weighted[used, row] = across[row] * xx + down[row] * xy
                weighted[used + 1, row] = across[row] * xy + down[row] * yy
            used += 2
    system, evidence = np.empty((size, size)), np.zeros((size, size), np.float32)
    if used:
        np.dot(seen[:used].T, weighted[:used], evidence)
    for row in range(size):
        for column in range(size):
            system[row, column] = precision[row, column] + evidence[row, column]
        system[row, row] *= 1 + 2e-6  # More than single precision can have rounded away, to stay positive.
    factor = np.linalg.cholesky(system)
    for row in range(size):  # Forward substitution, then backward.
        line = factor[row]
        for inner in range(row):
            pull[row] -= line[inner] * pull[inner]
        pull[row] /= line[row]
    for row in range(size - 1, -1, -1):
        pull[row] /= factor[row, row]
        for inner in range(row):
            pull[inner] -= factor[row, inner] * pull[row]
    for point in range(count):
        x, y, soft = 0.0, 0.0, softened[point]
        for row in range(size):
            x += axes[point, 0, row] * pull[row]
            y += axes[point, 1, row] * pull[row]
        result[point, 0] = mean[point, 0] + x + noise[point] * (soft[3] - soft[0] * x - soft[1] * y)
        result[point, 1] = mean[point, 1] + y + noise[point] * (soft[4] - soft[1] * x - soft[2] * y)
    return result


@kernel
def variances(prior: Gaussian, terms: Doubles) -> Doubles:
    """For each point, the expected squared distance between the truth and the MAP estimate."""
    count, _, size = prior.axes.shape
    flat, weighted = prior.axes.reshape(2 * count, size), np.empty((2 * count, size))
    for point in range(count):
        xx, xy, yy = terms[point, 0], terms[point, 1], terms[point, 2]
        for row in range(size):
            across, down = flat[2 * point, row], flat[2 * point + 1, row]
            weighted[2 * point, row] = xx * across + xy * down
            weighted[2 * point + 1, row] = xy * across + yy * down
    spread, result = flat @ inverse(prior.precision + flat.T @ weighted), 2 * prior.noise
    for axis in range(2 * count):
        result[axis // 2] += spread[axis] @ flat[axis]
    return result
