"""A small network for each point, which says where that point lies and how sure it is, in each direction.

Its inputs are the patch at the point's current place and the whole shape's largest modes. It is trained on
patches taken a known step from the truth, so one labelled image gives it thousands of examples.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.geometry import Doubles, Floats, Indices, spread_out
from landfit.fitting.initialising.lessons import Lessons, Plan
from landfit.fitting.initialising.networks import GRID, OUTPUTS, STRIDE, Panel, train_network
from landfit.fitting.linear import compact
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import crowding, mirrored
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.threads import in_parallel

RATE = 0.015
MANY_POINTS = 64
"""Fewer networks than this repeat each other's errors less."""
CROWDING = 0.4
"""A clue's weight falls as this power of the number of patches that overlap its own."""


class Capacity(NamedTuple):
    features: int
    modes: int
    mode_noise: float
    """Added in training, in standard deviations, because a fit knows its shape only roughly."""
    hidden: int
    effort: float


SMALL, LARGE = Capacity(63, 8, 0.6, 40, 1), Capacity(95, 16, 0.4, 64, 1.4)
LARGE_CROPS, LARGE_POINTS = 1000, 100
"""Large networks need at least so many crops to learn from, and at most so many points to stay quick."""
CROP_COUNTS = (2, 400, 2400)
VIEWS = (400, 640, 2400)
STEPS = (220, 380, 1500)
DECAYS = (3.0, 1.5, 0.35)
"""For so many crops: the views of them, the training steps and the weight decay. Others lie between."""


@dataclass(frozen=True, eq=False)
class Experts:
    size: float
    points: Indices
    weights: Doubles
    """How much each point's clue counts."""
    basis: Floats
    """Reduces a patch to the networks' features."""
    centres: Floats
    modes: Floats
    """Turns a shape into the coefficients of its largest modes, up to `mode_centres`."""
    mode_centres: Doubles
    first: Floats
    second: Floats
    """Each network's layers: (points, inputs, hidden) and (points, hidden, OUTPUTS)."""

    def __post_init__(self) -> None:
        """The kernels check no index, so a model file's arrays must be shown to agree."""
        count, features = len(self.points), self.basis.shape[1]
        inputs, hidden = features + len(self.modes) + 1, self.first.shape[2]
        found = (self.weights, self.centres, self.mode_centres, self.first, self.second)
        wanted = [
            (count,),
            (count, features),
            (len(self.modes),),
            (count, inputs, hidden),
            (count, hidden, OUTPUTS),
        ]
        if [each.shape for each in found] != wanted or not hidden:
            raise ValueError("The networks' arrays do not agree.")

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, plan: Plan, symmetry: Symmetry | None) -> Self:
        """With a symmetry, only one side learns, and the other gets its networks reflected."""
        random = np.random.default_rng(int(plan.size))
        side = symmetry.one_side(shapes.mean) if symmetry else np.arange(len(shapes.mean))
        points = side[spread_out(shapes.mean[side], round(plan.points * len(side) / len(shapes.mean)))]
        views, steps, decay = (np.interp(len(crops), CROP_COUNTS, each) for each in (VIEWS, STEPS, DECAYS))
        lessons = Lessons(crops, shapes, plan, points, max(int(views), len(crops)), random)
        large = plan.last and len(crops) >= LARGE_CROPS and len(shapes.mean) <= LARGE_POINTS
        capacity = LARGE if large else SMALL
        basis, centres = lessons.reduction(capacity.features, bool(symmetry))
        modes = shapes.gauges(capacity.modes)
        inputs = lessons.inputs(basis, centres, modes, capacity.mode_noise)
        batches = lessons.batches(int(steps * capacity.effort))
        start = _untrained(inputs.shape[-1], capacity.hidden, random)

        def learn(index: int) -> tuple[Floats, Floats]:
            moves = lessons.moves[index].reshape(-1, 2)
            return train_network(inputs[index], moves, batches[index], RATE, float(decay), *start)

        first, second = (
            compact(np.array(each).mT) for each in zip(*in_parallel(learn, range(len(points))), strict=True)
        )
        experts = cls(
            plan.size,
            points,
            np.ones(len(points)),
            basis,
            centres,
            modes,
            modes @ shapes.mean.ravel(),
            first,
            second,
        )
        if symmetry:
            experts = experts._with_other_side(symmetry)
        crowds = crowding(shapes.mean[experts.points] * plan.size, GRID)
        fewness = min(len(crowds) / MANY_POINTS, 1) ** 0.5 if plan.last else 1
        return replace(experts, weights=crowds**-CROWDING / (plan.temperature * fewness))

    @cached_property
    def panel(self) -> Panel:
        return Panel(
            self.points.astype(np.intp),
            float(self.size),
            self.weights[:, None] * (self.size / STRIDE) ** np.array([2, 2, 2, 1, 1]),
            np.pad(self.basis, ((0, 0), (0, 1))),
            self.centres,
            self.modes.astype(np.float64),
            self.mode_centres,
            self.first,
            self.second,
        )

    def unease(self, clues: Doubles) -> tuple[float, float]:
        """The mean spread and the mean move, in strides, of the answers behind these networks' clues."""
        xx, xy, yy, x, y = (clues[self.points] / self.panel.scales + (1, 0, 1, 0, 0)).T
        determinant = xx * yy - xy * xy
        moves = np.hypot(yy * x - xy * y, xx * y - xy * x) / determinant
        return float(np.sqrt((xx + yy) / determinant).mean()), float(moves.mean())

    def _with_other_side(self, symmetry: Symmetry) -> Self:
        """A point's partner answers as the point itself would of the image in a mirror."""
        own = ~np.isin(symmetry.order[self.points], self.points)
        features = np.linalg.lstsq(self.basis, mirrored(self.basis.T, GRID).T)[0]
        reflected = symmetry.reflected(self.modes.reshape(-1, len(symmetry.order), 2))
        modes = np.linalg.lstsq(self.modes.T, reflected.reshape(self.modes.shape).T)[0]
        first = self.first[own]
        first[:, : len(features)] = features @ first[:, : len(features)]
        first[:, len(features) : -1] = modes @ first[:, len(features) : -1]
        return replace(
            self,
            points=np.append(self.points, symmetry.order[self.points[own]]),
            weights=np.append(self.weights, self.weights[own]),
            centres=compact(np.vstack([self.centres, self.centres[own] @ features])),
            first=compact(np.vstack([self.first, first])),
            second=compact(np.vstack([self.second, self.second[own] * (-1, 1, 1, -1, 1)])),
        )


def _untrained(width: int, hidden: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A network that answers "no move, and unsure", with a linear unit ready for each output."""
    first = random.standard_normal((hidden, width), np.float32) * 0.5 / width**0.5
    first[: OUTPUTS + 1] = 0
    second = np.eye(OUTPUTS, hidden, 1, np.float32)
    second[:, 0] = 0, 0, 1, 0, 1
    return first, second
