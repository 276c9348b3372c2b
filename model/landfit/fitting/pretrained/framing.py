"""Where views are laid: close round an object, upright and in the learned hand, or wide over an image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from landfit.fitting.geometry import (
    Pose,
    aligned_to,
    corners,
    distances,
    extent,
    middle,
    procrustes_mean,
    similarities,
)
from landfit.fitting.hands import Hands, reflected
from landfit.fitting.linear import known_mean
from landfit.fitting.pretrained.backbone import FILL, View
from landfit.fitting.storage import stored
from landfit.images import image_size
from landfit.records import Box, Doubles, Labelled, Shape

CELLS = 256  # In a view, whatever its proportions.
MAX_WIDE_CELLS = 1024
SMALLEST = 0.16
"""A wide view has enough cells for a usual object to be this share of its size in a close one."""
MAX_ASPECT = 2.0
MAX_STRAY = 0.6  # A point further from its mean place counts as only so far, or one odd shape would decide.
FIRM, MAX_LOOSENESS = 0.125, 2.0  # Up to that mean variability, an object's pose is well defined.
LEEWAY, STRAY = 0.11, 2.5
"""A point may lie this share of the extent from its mean place, plus so many times its variability."""


@stored("framing", "reference variability hands close_grid wide_grid wide_cells turning")
class Framing:
    reference: Shape
    """The mean shape, upright."""
    variability: Doubles
    """How far each point strays from it, as a root mean square."""
    hands: Hands
    close_grid: tuple[int, int]
    wide_grid: tuple[int, int]
    """The rows and columns of the wide views that train; in use, the grid follows the image."""
    wide_cells: int
    turning: float
    """The standard deviation of the objects' angles, in radians."""

    @classmethod
    def train(cls, objects: Sequence[Labelled], hands: Hands) -> Self:
        shapes = hands.learned_shapes(np.array([each.instance.shape for each in objects]))
        reference, variability, sides, turning = *map(np.asarray, ([[0.0, 0.0]], [0.0], [1.0, 1.0])), 0.0
        if shapes.shape[1] > 1:
            reference = procrustes_mean(shapes)
            aligned = aligned_to(reference, shapes)
            variability = np.sqrt(known_mean(distances(aligned, reference).clip(0, MAX_STRAY) ** 2, axis=0))
            sides = np.median(np.nanmax(aligned, axis=1) - np.nanmin(aligned, axis=1), axis=0) + 0.3
            turning = float(np.sqrt((np.angle(similarities(reference, shapes)[0]) ** 2).mean()))
        sizes = np.array([image_size(each.sample.image) for each in objects])
        grids = _grid(sides[0] / sides[1]), _grid(float(np.median(sizes[:, 0] / sizes[:, 1])))
        first = cls(reference, variability, hands, *grids, CELLS, turning)
        cells = [first.of_label(each).pose.scale for each in objects] / np.sqrt(sizes.prod(axis=1))
        wide_cells = np.clip((SMALLEST / np.median(cells)) ** 2, CELLS, MAX_WIDE_CELLS)
        return replace(first, wide_cells=int(wide_cells))

    def close(self, shape: Shape, mirrored: bool, size: float) -> View:
        """The view of a shape that may lack points. `size` stands in for the extent of a lone point."""
        rows, columns = self.close_grid
        reference = reflected(self.reference) if mirrored else self.reference
        pose = Pose.between(reference, shape)
        upright = Pose(pose.turn / pose.scale, 0)
        whole = upright.undo(np.where(np.isnan(shape), pose.apply(reference), shape))
        sides = np.ptp(whole, axis=0) if extent(whole) >= 1 else np.full(2, size)
        cell = float((sides / (columns, rows)).max()) / FILL
        return View(upright.moved(cell, complex(*middle(whole))), rows, columns, mirrored)

    def expected(self, shape: Shape, mirrored: bool) -> tuple[Shape, Doubles]:
        """The mean shape laid on a shape's better points, and how far from it each point may well lie."""
        reference, leeway = (
            reflected(self.reference) if mirrored else self.reference,
            LEEWAY + STRAY * self.variability,
        )
        excess = distances(Pose.between(reference, shape).apply(reference), shape) / leeway
        better = excess <= np.quantile(excess, 0.8, method="higher")
        pose = Pose.between(reference[better], shape[better])
        return pose.apply(reference), leeway * pose.scale

    def of_label(self, labelled: Labelled) -> View:
        """A lone point's object fills its box, or else half the image."""
        shape, box = labelled.instance.shape, labelled.instance.box
        size = box.size if box else min(image_size(labelled.sample.image)) / 2 if len(shape) == 1 else 1
        return self.close(shape, bool(self.hands.are_other(shape)), size)

    @property
    def looseness(self) -> float:
        """How many times less surely than on a rigid object a close view can be laid, as on an acrobat."""
        return round(float(np.clip(self.variability.mean() / FIRM, 1, MAX_LOOSENESS)), 1)

    @property
    def outline(self) -> Shape:
        """Two opposite corners of an object's box in its close view."""
        return np.outer((-FILL / 2, FILL / 2), self.close_grid[::-1])

    def round_box(self, box: Box, share: float) -> View:
        """A wide view in which the box has about this share of its size in a close one."""
        cell = extent(corners(box)) / (FILL * CELLS**0.5 * share)
        return View(Pose(cell, complex(*middle(corners(box)))), *_grid(1))

    def wide(self, width: int, height: int) -> View:
        """The view of a whole image."""
        cell = max((width * height / self.wide_cells) ** 0.5, max(width, height) / 64)
        rows, columns = (max(2, round(side / cell)) for side in (height, width))
        return View(Pose(cell, complex(width - 1, height - 1) / 2), rows, columns)


def _grid(aspect: float) -> tuple[int, int]:
    rows = round((CELLS / min(max(aspect, 1 / MAX_ASPECT), MAX_ASPECT)) ** 0.5)
    return rows, round(CELLS / rows)
