"""The stacked Active Shape Model of Milborrow and Nicolls (2008).

Two searches run in series, each from coarse to fine. Each point moves to the nearby place whose profile of
gradients is closest to its usual one. A point's whisker is the direction across its edge.

The first search has 1-D profiles, and the second 2-D ones except on plain edges. Whiskers and the choice of
profile are learned from the images.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import as_points
from landfit.fitting.linear import subsample
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.pyramid import Pyramid, Window, bilinear
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import compact, stored
from landfit.methods import Refinement
from landfit.methods.deformation import Deformation
from landfit.records import Doubles, Floats, Indices, Shape

FLAT = 1.0  # A profile whose gradients average less than this many grey levels is not amplified.
KNEE = 3.0  # The sigmoid that tames strong edges bends at this multiple of a profile's mean gradient.
MODES = 16  # Principal components kept of each point's profile.
SHRINKAGE = 2.0  # Ridge on each covariance, as a multiple of its mean diagonal.
SOFTNESS = 2.0  # Places whose squared distances are within about this much of the best share in the answer.
TYPICAL_MISFIT = 0.12  # A good match's squared Mahalanobis distance for each element.

FIRST = (24.0, 40.0)  # The first model has only 1-D profiles. Its result is the second model's start.
SECOND = (30.0, 56.0, 100.0)  # The second model has 2-D profiles, except where a point lies on a plain edge.
SIZES = (*FIRST, *SECOND)
PLAIN_EDGE = 0.7  # The coherence of gradients, from 0 to 1, above which a point lies on a plain edge.
FEW_POINTS = 8
"""Among so few, no neighbour keeps a point from sliding along its edge, so it must see across too."""
SHAPE_MODES = 60
MAX_DEVIATIONS = 2.5  # The limit on each shape parameter, in standard deviations.
NOISES = (8.0, 4.0, 3.0, 2.0)
"""The variance assumed of the suggested points at each step: the shape model loosens as they settle."""
REACH = 16  # The surroundings that are read, in frame pixels.
MAX_CROPS = 400


class Reach(NamedTuple):
    """Pixels on each side of a point."""

    along: int
    """Along its whisker."""
    across: int


LINE = Reach(6, 0), Reach(2, 0)  # The 1-D profile, which is the gradient along the whisker, and its search.
SQUARE = Reach(4, 4), Reach(2, 2)  # The 2-D profile, which has both gradients, and its search.

Examples = Sequence[tuple[Window, Shape]]


def find_whiskers(examples: Examples) -> tuple[Shape, Doubles]:
    """Each point's usual edge normal, and how nearly it is the only direction there, from 0 to 1.

    The images give these, not the neighbouring points, because a scheme need not have contours.
    """
    doubled = np.zeros(len(examples[0][1]), complex)
    for window, points in examples:
        dx, dy = (cv2.Sobel(window.values, -1, *order) for order in ((1, 0), (0, 1)))
        tensor = cv2.GaussianBlur(np.dstack([dx * dx, dx * dy, dy * dy]), (0, 0), 1.5)
        columns, rows = np.rint(points - window.origin).astype(int).T
        xx, xy, yy = tensor[rows.clip(max=len(tensor) - 1), columns.clip(max=tensor.shape[1] - 1)].T
        doubled += (xx - yy + 2j * xy) / (xx + yy + (8 * FLAT) ** 2) / len(examples)
    return as_points(np.exp(0.5j * np.angle(doubled))), np.abs(doubled)


@stored("profiles", "square indices whiskers means modes floors")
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
        seen = np.hstack([read(window, at[indices], whiskers, reach, Reach(0, 0)) for window, at in examples])
        means = seen.mean(axis=1, keepdims=True)
        _, lengths, axes = np.linalg.svd(seen - means, full_matrices=False)
        variances = lengths**2 / len(examples)
        floors = SHRINKAGE * (variances.sum(axis=1, keepdims=True) / seen.shape[-1] + 0.005)
        modes = axes * np.sqrt(variances / (variances + floors))[..., None]
        return cls(square, indices, whiskers, compact(means), compact(modes[:, :MODES].mT), floors)

    def suggest(self, window: Window, points: Shape) -> tuple[Shape, Doubles]:
        """For each of our points, the best place nearby, and its misfit: about 1 for a usual profile."""
        own, (reach, search) = points[self.indices], SQUARE if self.square else LINE
        offsets = read(window, own, self.whiskers, reach, search)
        offsets -= self.means
        explained = offsets @ self.modes
        distances = (np.vecdot(offsets, offsets) - np.vecdot(explained, explained)) / self.floors
        least = distances.min(axis=1)
        shares = np.exp((least[:, None] - distances) / SOFTNESS)
        places = np.mgrid[-search.across : search.across + 1, -search.along : search.along + 1]
        across, along = places.reshape(2, -1) @ shares.T / shares.sum(axis=1)
        moves = along[:, None] * self.whiskers + across[:, None] * self.whiskers[:, ::-1] * (-1, 1)
        return own + moves, least.clip(0) / (TYPICAL_MISFIT * offsets.shape[-1])


def read(window: Window, points: Shape, whiskers: Shape, reach: Reach, search: Reach) -> Floats:
    """(points, places, D): the profile at each place of each point's search."""
    channels, rows, columns = 2 if reach.across else 1, 2 * reach.across + 1, 2 * reach.along + 1
    down, along = 2 * search.across + 1, 2 * search.along + 1
    gradients = np.empty((len(points), rows + down - 1, columns + along - 1, channels), np.float32)
    _gradients(window.values, points - window.origin, whiskers, gradients)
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
                    y = np.uint64(top + row)
                    source, target = np.uint64(left * channels), np.uint64(row * span)
                    for index in range(np.uint64(span)):
                        profile[target + np.uint64(index)] = gradients[point, y, source + np.uint64(index)]
                for index in range(length):
                    total += abs(profile[index])
                bend = np.float32(knee * (total / length + flat))
                for index in range(length):
                    profile[index] /= abs(profile[index]) + bend


@stored("stasm_level", "deformation profiles")
class Level:
    deformation: Deformation
    profiles: tuple[Profiles, ...]

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, size: float) -> Self:
        deformation, examples = Deformation.of(shapes, size, SHAPE_MODES), []
        for crop in subsample(crops, MAX_CROPS):
            pose, points = deformation.framed(crop.shape)
            examples.append((Window.around(crop.pyramid, pose, points, REACH), points))
        whiskers, plainness = find_whiskers(examples)
        square = ((plainness < PLAIN_EDGE) | (len(whiskers) <= FEW_POINTS)) & (size not in FIRST)
        profiles = (
            Profiles.train(examples, kind, np.flatnonzero(square == kind), whiskers[square == kind])
            for kind in np.unique(square).tolist()
        )
        return cls(deformation, tuple(profiles))

    def refine(self, pyramid: Pyramid, start: Shape, shapes: ShapeModel) -> Refinement:
        pose, points = self.deformation.framed(start)
        window = Window.around(pyramid, pose, points, REACH)
        limits = MAX_DEVIATIONS * self.deformation.variances**0.5
        suggested, misfit = np.empty_like(points), np.empty(len(points))
        for noise in NOISES:
            for each in self.profiles:
                suggested[each.indices], misfit[each.indices] = each.suggest(window, points)
            parameters = self.deformation.map_estimate(suggested, noise)
            points = self.deformation.points(parameters.clip(-limits, limits))
        return Refinement(pose.apply(points), misfit)
