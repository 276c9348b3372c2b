"""Finding objects in one picture: the locator proposes, a rough fit aligns, and the match decides."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from landfit.fitting.geometry import Pose, distances
from landfit.fitting.initialising.initialiser import Initialiser
from landfit.fitting.locating.locator import Locator, alike
from landfit.fitting.locating.template import Region
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.shapes.pins import Pins
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.records import Box, Shape

TRIES = 4
MAX_OBJECTS = 100
HANDICAP = 0.03
"""What a candidate loses for being less likely than the user's box or the first find."""
SWEEP_HANDICAPS = (0, 0.02, 0.035, 0.05)
"""The same for each of the locator's sweeps, which give ever more chances to match by accident."""
EXTREME = 2.5
"""In standard deviations of a shape mode."""
BOX_REACH = 0.35
"""An object's centre is expected within this share of its extent from where its box puts it."""
PIN_REACH = 0.35
"""A candidate whose points are further than this share of its extent from the pins is another object."""


class Find(NamedTuple):
    merit: float
    shape: Shape
    pose: Pose


class Search:
    """The state of one search, which one thread owns."""

    def __init__(
        self,
        picture: Picture,
        shapes: ShapeModel,
        locator: Locator,
        initialiser: Initialiser,
        pins: Pins | None,
    ):
        self.picture, self.shapes, self.locator, self.initialiser = picture, shapes, locator, initialiser
        self.pins = pins
        self.finds: list[Find] = []
        """Best first."""
        self._boxed: list[Pose] = []

    @property
    def merit(self) -> float:
        return self.finds[0].merit if self.finds else -np.inf

    def within(self, box: Box) -> Find:
        """The object in or near a box."""
        poses = self._boxed = self.locator.poses_in(box, self.shapes)
        for pose in poses:
            if self.merit < self.locator.sure:
                self._try(pose, 0)
        self._try_extremes(poses[0])
        self._look_around(poses[0])
        return self.finds[0]

    def anywhere(self) -> Find | None:
        """The likeliest object, if there is one. With pins there always is."""
        if self.pins and self.pins.known.sum() > 1:
            self._try(self.shapes.pose_of(self.shapes.completed(self.pins.shape)), 0)
        for index, regions in enumerate(self.locator.sweeps(self.picture)):
            if self.merit >= self.locator.fair:
                break
            self._sweep(regions, TRIES, SWEEP_HANDICAPS[index], self.locator.sure)
            if self.finds and index == 0:
                self._try_extremes(self.finds[0].pose)
        if self.pins and not self.finds:
            size = np.mean(self.locator.sizes) * (self.picture.width * self.picture.height) ** 0.5
            self._try(Pose(size, complex(*np.nanmean(self.pins.shape - size * self.shapes.mean, axis=0))), 0)
        if self.merit >= self.locator.floor:
            self._look_around(self.finds[0].pose)
        return self.finds[0] if self.pins or self.merit >= self.locator.floor else None

    def everything(self) -> list[Find]:
        """Every object, best first. Each after the first must pass a stricter test."""
        if self.anywhere() is None:
            return []
        misses = 0
        for pose in self.locator.propose(
            self.picture, self.locator.everywhere(self.picture), 3 * MAX_OBJECTS
        ):
            if not any(alike(pose, find.pose) for find in self.finds):
                misses = misses + 1 if self._try(pose, 0) < self.locator.floor else 0
            if misses == 2 * TRIES:
                break
        bar = max(self.locator.floor + HANDICAP, 0.55 * self.merit)
        kept = self.finds[:1]
        for find in self.finds[1:]:
            if find.merit >= bar and not any(_overlap(find.pose, other.pose) for other in kept):
                kept.append(find)
        return kept[:MAX_OBJECTS]

    def others(self, nearby: bool) -> list[Find]:
        """After a first find: others that may be objects, near it or anywhere."""
        first = self.finds[0]
        regions = self.locator.around(first.pose, np.pi) if nearby else self.locator.everywhere(self.picture)
        self._sweep(regions, TRIES, HANDICAP, enough=np.inf)
        return [find for find in self.finds if find is not first and find.merit > self.locator.floor]

    def _sweep(self, regions: Iterable[Region], count: int, handicap: float, enough: float) -> None:
        for pose in self.locator.propose(self.picture, regions, 5 * count if self.pins else count):
            if self.merit >= enough:
                return
            if self._agrees_with_pins(pose) and not any(alike(pose, find.pose) for find in self.finds):
                self._try(pose, handicap)

    def _look_around(self, pose: Pose) -> None:
        """A doubtful find yields to a better one nearby, if that is good enough to be an object."""
        if self.merit < self.locator.sure:
            before = self.finds.copy()
            reach = np.pi if self.merit < self.locator.fair or len(self.locator.angles) > 3 else 0.6
            self._sweep(self.locator.around(pose, reach), TRIES - 1, HANDICAP, self.locator.sure)
            if self.merit < self.locator.floor - HANDICAP / 3:
                self.finds = before

    def _try_extremes(self, pose: Pose) -> None:
        """A poor find may be far from the mean shape, such as a profile: start from there."""
        if self.merit < self.locator.fair:
            for mode in self.shapes.modes[:2].reshape(-1, *self.shapes.mean.shape):
                for amount in (-EXTREME, EXTREME):
                    self._try(pose, HANDICAP / 3, amount * mode)

    def _try(self, pose: Pose, handicap: float, offset: Shape | float = 0) -> float:
        start = pose.apply(self.shapes.mean + offset)
        shape = self.initialiser.rough(self.picture, start, self.shapes, self.pins)
        pose = self.shapes.pose_of(shape)
        merit = self.locator.match(self.picture, shape, self.shapes) - handicap - self._straying(pose)
        self.finds.append(Find(merit, shape, pose))
        self.finds.sort(key=lambda find: -find.merit)
        return merit

    def _straying(self, pose: Pose) -> float:
        """What a find loses for leaving the user's box, as a clearer neighbour would, or for turning."""
        if not self._boxed:
            return 0
        away = min(abs(pose.shift - boxed.shift) / boxed.scale for boxed in self._boxed)
        upright = max(np.cos(np.angle(pose.turn) - angle) for angle in self.locator.angles)
        return float(2 * max(0, away - BOX_REACH) + HANDICAP * (1 - upright))

    def _agrees_with_pins(self, pose: Pose) -> bool:
        if not self.pins:
            return True
        return bool(np.nanmean(distances(pose.undo(self.pins.shape), self.shapes.mean)) < PIN_REACH)


def _overlap(first: Pose, second: Pose) -> bool:
    return abs(first.shift - second.shift) < 0.6 * max(first.scale, second.scale)
