"""Each point's profile of gradients, and the search for the place that matches it best."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Doubles, Floats, Indices, as_points
from landfit.fitting.linear import compact
from landfit.methods.view import View, bilinear
from landfit.records import Shape

FLAT = 1.0
"""A profile whose gradients average less than this many grey levels is not amplified."""
KNEE = 3.0
"""The sigmoid that tames strong edges bends at this multiple of a profile's mean gradient."""
MODES = 16
SHRINKAGE = 2.0
"""Ridge on each covariance, as a multiple of its mean diagonal."""
SOFTNESS = 2.0
"""Places whose squared distances are within about this much of the best share in the answer."""
TYPICAL_MISFIT = 0.12


class Reach(NamedTuple):
    """Pixels on each side of a point."""

    along: int
    """Along its whisker."""
    across: int


LINE = Reach(6, 0), Reach(2, 0)
"""The 1-D profile, which is the gradient along the whisker, and its search."""
SQUARE = Reach(4, 4), Reach(2, 2)
"""The 2-D profile, which has both gradients, and its search."""

Examples = Sequence[tuple[View, Shape]]


def find_whiskers(examples: Examples) -> tuple[Shape, Doubles]:
    """Each point's usual edge normal, and how nearly it is the only direction there, from 0 to 1.

    The images give these, not the neighbouring points, because a scheme need not have contours.
    """
    doubled = np.zeros(len(examples[0][1]), complex)
    for view, points in examples:
        dx, dy = (cv2.Sobel(view.values, -1, *order) for order in ((1, 0), (0, 1)))
        tensor = cv2.GaussianBlur(np.dstack([dx * dx, dx * dy, dy * dy]), (0, 0), 1.5)
        columns, rows = np.rint(points - view.origin).astype(int).T
        xx, xy, yy = tensor[rows.clip(max=len(tensor) - 1), columns.clip(max=tensor.shape[1] - 1)].T
        doubled += (xx - yy + 2j * xy) / (xx + yy + (8 * FLAT) ** 2) / len(examples)
    return as_points(np.exp(0.5j * np.angle(doubled))), np.abs(doubled)


@dataclass(frozen=True, eq=False)
class Profiles:
    """A Gaussian model of the profile at each of some points: all 1-D, or all 2-D."""

    square: bool
    indices: Indices
    whiskers: Shape
    means: Floats
    """(n, 1, D)"""
    modes: Floats
    """(n, D, MODES). The squared Mahalanobis distance of x is (|x|^2 - |x @ modes|^2) / floor."""
    floors: Floats

    @classmethod
    def train(cls, examples: Examples, square: bool, indices: Indices, whiskers: Shape) -> Self:
        reach = (SQUARE if square else LINE)[0]
        seen = np.hstack([read(view, at[indices], whiskers, reach, Reach(0, 0)) for view, at in examples])
        means = seen.mean(axis=1, keepdims=True)
        _, lengths, axes = np.linalg.svd(seen - means, full_matrices=False)
        variances = lengths**2 / len(examples)
        floors = SHRINKAGE * (variances.sum(axis=1, keepdims=True) / seen.shape[-1] + 0.005)
        modes = axes * np.sqrt(variances / (variances + floors))[..., None]
        return cls(square, indices, whiskers, compact(means), compact(modes[:, :MODES].mT), floors)

    def suggest(self, view: View, points: Shape) -> tuple[Shape, Doubles]:
        """For each of our points, the best place nearby, and its misfit: about 1 for a usual profile."""
        own, (reach, search) = points[self.indices], SQUARE if self.square else LINE
        offsets = read(view, own, self.whiskers, reach, search)
        offsets -= self.means
        explained = offsets @ self.modes
        distances = (np.vecdot(offsets, offsets) - np.vecdot(explained, explained)) / self.floors
        least = distances.min(axis=1)
        shares = np.exp((least[:, None] - distances) / SOFTNESS)
        places = np.mgrid[-search.across : search.across + 1, -search.along : search.along + 1]
        across, along = places.reshape(2, -1) @ shares.T / shares.sum(axis=1)
        moves = along[:, None] * self.whiskers + across[:, None] * self.whiskers[:, ::-1] * (-1, 1)
        return own + moves, least.clip(0) / (TYPICAL_MISFIT * offsets.shape[-1])


def read(view: View, points: Shape, whiskers: Shape, reach: Reach, search: Reach) -> Floats:
    """(points, places, D): the profile at each place of each point's search."""
    channels, rows, columns = 2 if reach.across else 1, 2 * reach.across + 1, 2 * reach.along + 1
    down, along = 2 * search.across + 1, 2 * search.along + 1
    gradients = np.empty((len(points), rows + down - 1, columns + along - 1, channels), np.float32)
    _gradients(view.values, points - view.origin, whiskers, gradients)
    profiles = np.empty((len(points), down, along, rows * columns * channels), np.float32)
    _windows(gradients.reshape(*gradients.shape[:2], -1), channels, FLAT, KNEE, profiles)
    return profiles.reshape(len(points), down * along, -1)


@kernel
def _gradients(image: Floats, points: Shape, whiskers: Shape, gradients: Floats) -> None:
    """Central differences on a grid that is centred on each point and turned to its whisker."""
    _, rows, columns, channels = gradients.shape
    grey = np.empty((rows + 2, columns + 2), np.float32)
    for point in range(len(points)):
        cosine, sine = whiskers[point, 0], whiskers[point, 1]
        for row in range(rows + 2):
            for column in range(columns + 2):
                along, across = column - (columns + 1) / 2, row - (rows + 1) / 2
                x = points[point, 0] + along * cosine - across * sine
                y = points[point, 1] + along * sine + across * cosine
                grey[row, column] = bilinear(image, np.float32(x), np.float32(y))
        for row in range(rows):
            for column in range(columns):
                gradients[point, row, column, 0] = grey[row + 1, column + 2] - grey[row + 1, column]
                if channels == 2:
                    gradients[point, row, column, 1] = grey[row + 2, column + 1] - grey[row, column + 1]


@kernel
def _windows(gradients: Floats, channels: int, flat: float, knee: float, profiles: Floats) -> None:
    """Cut every window out of each point's gradients, divide by its mean size, and apply the sigmoid."""
    count, down, along, length = profiles.shape
    span = gradients.shape[2] - (along - 1) * channels
    for point in range(count):
        for top in range(down):
            for left in range(along):
                profile, total = profiles[point, top, left], np.float32(0)
                for row in range(length // span):
                    y, source, target = (
                        np.uint64(top + row),
                        np.uint64(left * channels),
                        np.uint64(row * span),
                    )
                    for index in range(np.uint64(span)):
                        profile[target + np.uint64(index)] = gradients[point, y, source + np.uint64(index)]
                for index in range(length):
                    total += abs(profile[index])
                bend = np.float32(knee * (total / length + flat))
                for index in range(length):
                    profile[index] /= abs(profile[index]) + bend
