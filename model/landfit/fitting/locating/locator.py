"""What a model knows of where its objects are: their look, and their usual sizes and angles."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from landfit.fitting.geometry import Pose, extent
from landfit.fitting.locating.template import Region, Template
from landfit.fitting.locating.verifier import Verifier
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import stored
from landfit.records import Box, Shape

ANGLES = tuple(np.radians(np.arange(-150, 181, 30)).tolist())
MIN_SIZE = 20  # The smallest extent that is searched for, in pixels.
SMALL, TINY = 1 / 8, 1 / 40
"""The smallest extents searched for at any angle and at the usual ones, as shares of the image's size."""
CENTRALITY = 0.3
"""Photographers put their subject in the middle: a candidate loses this much an image's size from it."""


@stored("locator", "template verifier sizes angles framings")
class Locator:
    template: Template
    verifier: Verifier
    sizes: tuple[float, float]
    """The range of the objects' extents, as shares of their image's size: the root of its area."""
    angles: tuple[float, ...]
    framings: tuple[tuple[float, ...], ...]
    """The usual scale, x and y of an object in a box as drawn in training, and in its points' box."""

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, points: int) -> Self:
        """The first `points` points are the object's own, and any others are anchors."""
        sizes = [
            extent(shape) / crop.scene.pixels.size**0.5 for crop in crops for shape in crop.scene.objects
        ]
        turns = np.array([shapes.pose_of(crop.shape).turn for crop in crops])
        nearest = (turns[:, None] * np.exp(-1j * np.array(ANGLES))).real.argmax(axis=1)
        counts = np.bincount(nearest, minlength=len(ANGLES))
        drawn = [(crop, crop.box) for crop in crops if crop.box]
        tight = [(crop, Box.around(crop.shape[:points] if points > 1 else crop.shape)) for crop in crops]
        return cls(
            Template.train(crops, shapes),
            Verifier.train(crops, shapes),
            (float(np.quantile(sizes, 0.03)), float(np.quantile(sizes, 0.97))),
            tuple(angle for angle, count in zip(ANGLES, counts, strict=True) if count > counts.max() / 4),
            tuple(_framing(boxed, shapes) for boxed in (drawn, tight) if boxed),
        )

    @cached_property
    def usual(self) -> float:
        """The match of a typical new object."""
        return _blend(self.verifier.typical, 1)

    @cached_property
    def floor(self) -> float:
        """A lower match than this is not an object."""
        return float(np.clip(0.52 * self.verifier.typical, 0.21, 0.295))

    @cached_property
    def sure(self) -> float:
        """A match that ends the search."""
        return max(0.8 * self.usual, self.floor + 0.08)

    @cached_property
    def fair(self) -> float:
        """A match that is worth improving on only nearby."""
        return 0.4 * self.floor + 0.6 * self.sure

    def match(self, pyramid: Pyramid, shape: Shape, shapes: ShapeModel) -> float:
        """How much the image under a fitted shape looks like the object: 0.2 by chance, 0.5 or more if so."""
        response = self.template.response(pyramid, shapes.pose_of(shape))
        return _blend(self.verifier.correlation(pyramid, shape, shapes), response)

    def poses_in(self, box: Box, shapes: ShapeModel) -> list[Pose]:
        """Where the object is if the box was drawn as in training, and if it is the box of the points."""
        poses = [shapes.pose_in(box).moved(scale, complex(x, y)) for scale, x, y in self.framings]
        return poses[:1] if alike(poses[0], poses[-1]) else poses

    def sweeps(self, pyramid: Pyramid) -> Iterator[list[Region]]:
        """Ever less likely places: as in training, then at any size, at any angle, and very small."""
        side = (pyramid.width * pyramid.height) ** 0.5
        small = min(SMALL, self.sizes[0] / 1.5)
        yield self._whole(pyramid, self.sizes[0] / 1.25, self.sizes[1] * 1.15, self.angles)
        yield self._whole(pyramid, small, max(1, self.sizes[1]), self.angles)
        yield self._whole(pyramid, SMALL, 0.8, [angle for angle in ANGLES if angle not in self.angles])
        if small > TINY and side * small > MIN_SIZE:
            yield self._whole(pyramid, TINY, small, self.angles)

    def everywhere(self, pyramid: Pyramid) -> list[Region]:
        return self._whole(pyramid, TINY, max(1, self.sizes[1]), self.angles)

    def around(self, pose: Pose, reach: float) -> list[Region]:
        """Near a pose that may be loose, tight, off centre or turned by up to `reach` radians."""
        size = pose.scale
        angles = [float(np.angle(pose.turn)) + angle for angle in ANGLES if abs(angle) <= reach]
        return [Region(pose.shift, 1.3 * size, 1.3 * size, size / 2, size * 1.6, angle) for angle in angles]

    def propose(self, pyramid: Pyramid, regions: Iterable[Region], count: int) -> Iterator[Pose]:
        """The most likely distinct poses, best first."""
        centre, side = complex(pyramid.width, pyramid.height) / 2, max(pyramid.width, pyramid.height)
        found = [
            (response - CENTRALITY * abs(pose.shift - centre) / side, pose)
            for region in regions
            for response, pose in self.template.scan(pyramid, region, count)
        ]
        kept: list[Pose] = []
        for _, pose in sorted(found, key=lambda each: -each[0]):
            if len(kept) < count and not any(alike(pose, other) for other in kept):
                kept.append(pose)
                yield pose

    def _whole(
        self, pyramid: Pyramid, smallest: float, largest: float, angles: Iterable[float]
    ) -> list[Region]:
        width, height = pyramid.width, pyramid.height
        side = (width * height) ** 0.5
        # The floor by the longer side bounds the work on a very long, thin image.
        low = max(MIN_SIZE, side * max(smallest, TINY), max(width, height) * TINY / 3)
        if low > 3 * min(width, height):
            return []
        centre = complex(width - 1, height - 1) / 2
        return [Region(centre, width, height, low, max(low, side * largest), angle) for angle in angles]


def _blend(correlation: float, response: float) -> float:
    return 0.6 * correlation + 0.2 * response


def _framing(boxed: Sequence[tuple[Crop, Box]], shapes: ShapeModel) -> tuple[float, ...]:
    rows = []
    for crop, box in boxed:
        outer, pose = shapes.pose_in(box), shapes.pose_of(crop.shape)
        shift = (pose.shift - outer.shift) / outer.scale
        rows.append((pose.scale / outer.scale, shift.real, shift.imag))
    return tuple(np.median(rows, axis=0).tolist())


def alike(first: Pose, second: Pose) -> bool:
    """Whether fitting would lead from both poses to the same shape."""
    change = first.turn / second.turn
    near = abs(first.shift - second.shift) < 0.25 * max(first.scale, second.scale)
    return near and change.real > 0.85 * abs(change) and 0.7 < abs(change) < 1.43
