"""Finding objects in one image: the locator proposes, a rough fit aligns, and the match decides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from landfit.fitting.geometry import Pose, distances
from landfit.fitting.initialising.initialiser import Initialiser
from landfit.fitting.locating.locator import Locator, alike
from landfit.fitting.locating.template import Region
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.guides import Guide, Held
from landfit.fitting.shapes.pins import Pins
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.records import Box, Shape

TRIES = 4  # Proposals that get a rough fit in each sweep.
MAX_OBJECTS = 100
PENALTY = 0.03  # Taken from the match of a detection that is neither in the user's box nor the first one.
SWEEP_PENALTIES = (0, 0.02, 0.035, 0.05)
"""The same for each of the locator's sweeps, which give ever more chances to match by accident."""
EXTREME = 2.5  # In standard deviations of a shape mode.
BOX_REACH = 0.35  # An object's centre is expected within this share of its extent from where its box puts it.
PIN_REACH = 0.35
"""A candidate whose points are further than this share of its extent from the pins is another object."""


class Detection(NamedTuple):
    match: float
    """`Locator.match`, less any penalties."""
    shape: Shape
    pose: Pose


@dataclass
class Search:
    """The state of one search, which one thread owns."""

    pyramid: Pyramid
    shapes: ShapeModel
    locator: Locator
    initialiser: Initialiser
    pins: Pins | None = None
    guide: Guide | None = None
    detections: list[Detection] = field(default_factory=list)  # Best first.
    _boxed: Sequence[Pose] = ()

    @property
    def match(self) -> float:
        return self.detections[0].match if self.detections else -np.inf

    @property
    def held(self) -> Held:
        return tuple(each for each in (self.pins, self.guide) if each)

    @property
    def found(self) -> Detection | None:
        """The best detection, if it may be an object. With pins or a box there always is one."""
        enough = self.pins or self._boxed or self.match >= self.locator.floor
        return self.detections[0] if enough and self.detections else None

    def within(self, box: Box) -> Detection:
        """The object in or near a box."""
        poses = self._boxed = self.locator.poses_in(box, self.shapes)
        for pose in poses:
            if self.match < self.locator.sure:
                self._try(pose, 0)
        self._try_extremes(poses[0])
        self._look_around(poses[0])
        return self.detections[0]

    def anywhere(self) -> Detection | None:
        """The most likely object, if there is one. With pins there always is."""
        if self.pins and self.pins.known.sum() > 1:
            self._try(self.shapes.pose_of(self.shapes.completed(self.pins.shape)), 0)
        for index, regions in enumerate(self.locator.sweeps(self.pyramid)):
            if self.match >= self.locator.fair:
                break
            self._sweep(regions, TRIES, SWEEP_PENALTIES[index], self.locator.sure)
            if self.detections and index == 0:
                self._try_extremes(self.detections[0].pose)
        if self.pins and not self.detections:
            size = np.mean(self.locator.sizes) * (self.pyramid.width * self.pyramid.height) ** 0.5
            self._try(Pose(size, complex(*np.nanmean(self.pins.shape - size * self.shapes.mean, axis=0))), 0)
        if self.match >= self.locator.floor:
            self._look_around(self.detections[0].pose)
        return self.found

    def everything(self) -> list[Detection]:
        """Every object, best first. Each after the first must pass a stricter test."""
        if self.anywhere() is None:
            return []
        misses = 0
        regions = self.locator.everywhere(self.pyramid)
        for pose in self.locator.propose(self.pyramid, regions, 3 * MAX_OBJECTS):
            if self._is_new(pose):
                misses = misses + 1 if self._try(pose, 0) < self.locator.floor else 0
            if misses == 2 * TRIES:
                break
        bar = max(self.locator.floor + PENALTY, 0.55 * self.match)
        kept = self.detections[:1]
        for each in self.detections[1:]:
            if each.match >= bar and not any(_overlap(each.pose, other.pose) for other in kept):
                kept.append(each)
        return kept[:MAX_OBJECTS]

    def others(self, nearby: bool) -> list[Detection]:
        """After a first detection: others that may be objects, near it or anywhere."""
        first = self.detections[0]
        regions = self.locator.around(first.pose, np.pi) if nearby else self.locator.everywhere(self.pyramid)
        self._sweep(regions, TRIES, PENALTY, enough=np.inf)
        return [each for each in self.detections if each is not first and each.match > self.locator.floor]

    def _sweep(self, regions: Iterable[Region], count: int, penalty: float, enough: float) -> None:
        for pose in self.locator.propose(self.pyramid, regions, 5 * count if self.pins else count):
            if self.match >= enough:
                return
            if self._agrees_with_pins(pose) and self._is_new(pose):
                self._try(pose, penalty)

    def _look_around(self, pose: Pose) -> None:
        """A doubtful detection yields to a better one nearby, if that is good enough to be an object."""
        if self.match < self.locator.sure:
            before = self.detections.copy()
            reach = np.pi if self.match < self.locator.fair or len(self.locator.angles) > 3 else 0.6
            self._sweep(self.locator.around(pose, reach), TRIES - 1, PENALTY, self.locator.sure)
            if self.match < self.locator.floor - PENALTY / 3:
                self.detections = before

    def _try_extremes(self, pose: Pose) -> None:
        """A poor detection may be far from the mean shape, such as a profile: start from there."""
        if self.match < self.locator.fair:
            for mode in self.shapes.modes[:2].reshape(-1, *self.shapes.mean.shape):
                for amount in (-EXTREME, EXTREME):
                    self._try(pose, PENALTY / 3, amount * mode)

    def _try(self, pose: Pose, penalty: float, offset: Shape | float = 0) -> float:
        start = pose.apply(self.shapes.mean + offset)
        shape = self.initialiser.rough(self.pyramid, start, self.shapes, self.held)
        pose = self.shapes.pose_of(shape)
        match = self.locator.match(self.pyramid, shape, self.shapes) - penalty - self._straying(pose)
        self.detections.append(Detection(match, shape, pose))
        self.detections.sort(key=lambda each: -each.match)
        return match

    def _straying(self, pose: Pose) -> float:
        """What a detection loses for leaving the user's box, as a clearer neighbour would, or for turning."""
        if not self._boxed:
            return 0
        away = min(abs(pose.shift - boxed.shift) / boxed.scale for boxed in self._boxed)
        upright = max(np.cos(np.angle(pose.turn) - angle) for angle in self.locator.angles)
        return float(2 * max(0, away - BOX_REACH) + PENALTY * (1 - upright))

    def _is_new(self, pose: Pose) -> bool:
        return not any(alike(pose, each.pose) for each in self.detections)

    def _agrees_with_pins(self, pose: Pose) -> bool:
        if not self.pins:
            return True
        return bool(np.nanmean(distances(pose.undo(self.pins.shape), self.shapes.mean)) < PIN_REACH)


def _overlap(first: Pose, second: Pose) -> bool:
    return abs(first.shift - second.shift) < 0.6 * max(first.scale, second.scale)
