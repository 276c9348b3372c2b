"""From a rough pose to a shape: a cascade of patch experts under the shape prior, from coarse to fine.

An expert is a small network that says where one point lies and how sure that is, each way. Its inputs are the
patch at the point's current place and the whole shape's largest modes. It is trained on patches taken a known
step from the truth, so one labelled image gives it thousands of examples.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import spread_out
from landfit.fitting.initialising.networks import (
    GRID,
    OUTPUTS,
    STRIDE,
    Weights,
    information_terms,
    train_network,
)
from landfit.fitting.initialising.patches import Stage, TrainingPatches
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import CENTRE, OrientationMap, crowding, map_around, mirrored
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.guides import Held, held_terms
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.shapes.solver import Gaussian, map_estimate
from landfit.fitting.storage import compact, stored
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.threads import Progress, in_parallel
from landfit.records import Doubles, Floats, Indices, Shape

STAGES = (
    Stage(size=28, points=32, turn=0.22, zoom=0.14, temperature=6),
    Stage(size=50, points=48, turn=0.12, zoom=0.12, temperature=6),
    Stage(size=90, points=68, turn=0.1, zoom=0.1, temperature=4),
    Stage(size=205, points=128, turn=0.08, zoom=0.08, temperature=6, last=True),
)
ROUGH = 2  # The first this many stages bring a shape near enough to tell an object from anything else.
DIAGONAL = np.array([[1.5, 1.5], [-1.5, -1.5]])
ROUGH_STEPS = (CENTRE, CENTRE, CENTRE)
FINE_STEPS = (CENTRE, DIAGONAL, DIAGONAL * (1, -1))
"""For each step of a stage, the offsets from which points are sought. More average out more noise."""
SLACK = 6.0  # How far points may move within a stage, in frame pixels.
RATE = 0.015  # Adam's peak learning rate.
MANY_POINTS = 64  # With fewer experts than this, each gets more weight, since fewer share its errors.
CROWDING = 0.4  # An expert's weight falls as this power of the number of patches that overlap its own.


class Capacity(NamedTuple):
    features: int
    modes: int
    mode_noise: float
    """Added in training, in standard deviations, because a fit knows its shape only roughly."""
    hidden: int
    effort: float
    """Multiplies the number of training steps."""


SMALL, LARGE = Capacity(63, 8, 0.6, 40, 1), Capacity(95, 16, 0.4, 64, 1.4)
LARGE_CROPS, LARGE_POINTS = 1000, 100
"""Large networks need at least so many crops to learn from, and at most so many points to stay quick."""
CROP_COUNTS = (2, 400, 2400)
VIEWS = (400, 640, 2400)
STEPS = (220, 380, 1500)
DECAYS = (3.0, 1.5, 0.35)
"""For so many crops: the views of them, the training steps and the weight decay. Others lie between."""


@stored("experts", "size points weights basis centres modes mode_centres first second")
class Experts:
    size: float
    points: Indices
    weights: Doubles
    """How much each expert's information term counts."""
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
        layers = [(count, inputs, hidden), (count, hidden, OUTPUTS)]
        wanted = [(count,), (count, features), (len(self.modes),), *layers]
        if [each.shape for each in found] != wanted or not hidden:
            raise ValueError("The networks' arrays do not agree.")

    @classmethod
    def train(
        cls, crops: Sequence[Crop], shapes: ShapeModel, stage: Stage, symmetry: Symmetry | None
    ) -> Self:
        """With a symmetry, only one side learns, and the other gets its networks reflected."""
        random = np.random.default_rng(int(stage.size))
        side = symmetry.one_side(shapes.mean) if symmetry else np.arange(len(shapes.mean))
        points = side[spread_out(shapes.mean[side], round(stage.points * len(side) / len(shapes.mean)))]
        views, steps, decay = (np.interp(len(crops), CROP_COUNTS, each) for each in (VIEWS, STEPS, DECAYS))
        patches = TrainingPatches(crops, shapes, stage, points, max(int(views), len(crops)), random)
        large = stage.last and len(crops) >= LARGE_CROPS and len(shapes.mean) <= LARGE_POINTS
        capacity = LARGE if large else SMALL
        basis, centres = patches.reduction(capacity.features, bool(symmetry))
        modes = shapes.projection(capacity.modes)
        inputs = patches.inputs(basis, centres, modes, capacity.mode_noise)
        batches = patches.batches(int(steps * capacity.effort))
        start = _untrained(inputs.shape[-1], capacity.hidden, random)

        def learn(index: int) -> tuple[Floats, Floats]:
            moves = patches.moves[index].reshape(-1, 2)
            return train_network(inputs[index], moves, batches[index], RATE, float(decay), *start)

        first, second = (
            compact(np.array(each).mT) for each in zip(*in_parallel(learn, range(len(points))), strict=True)
        )
        weights, mode_centres = np.ones(len(points)), modes @ shapes.mean.ravel()
        experts = cls(stage.size, points, weights, basis, centres, modes, mode_centres, first, second)
        if symmetry:
            experts = experts._with_other_side(symmetry)
        crowds = crowding(shapes.mean[experts.points] * stage.size, GRID)
        fewness = min(len(crowds) / MANY_POINTS, 1) ** 0.5 if stage.last else 1
        return replace(experts, weights=crowds**-CROWDING / (stage.temperature * fewness))

    @cached_property
    def layers(self) -> Weights:
        return Weights(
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

    def spread_and_step(self, terms: Doubles) -> tuple[Doubles, Doubles]:
        """Each expert's standard deviation and step, in strides, from their information terms."""
        xx, xy, yy, x, y = (terms[self.points] / self.layers.scales + (1, 0, 1, 0, 0)).T
        determinant = xx * yy - xy * xy
        moves = np.hypot(yy * x - xy * y, xx * y - xy * x) / determinant
        return np.sqrt((xx + yy) / determinant), moves

    def _with_other_side(self, symmetry: Symmetry) -> Self:
        """A point's partner answers as the point itself would of the image in a mirror."""
        own = ~np.isin(symmetry.order[self.points], self.points)
        features = np.linalg.lstsq(self.basis, mirrored(self.basis.T, GRID).T)[0]
        reflected = np.nan_to_num(symmetry.reflected(self.modes.reshape(-1, len(symmetry.order), 2)))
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


@stored("initialiser", "stages")
class Initialiser:
    stages: tuple[Experts, ...]

    @classmethod
    def train(
        cls, crops: Sequence[Crop], shapes: ShapeModel, symmetry: Symmetry | None, progress: Progress
    ) -> Self:
        stages = in_parallel(
            lambda stage: Experts.train(crops, shapes, stage, symmetry), STAGES, partial(progress, "Training")
        )
        return cls(tuple(stages))

    def rough(self, pyramid: Pyramid, shape: Shape, shapes: ShapeModel, held: Held = ()) -> Shape:
        for stage in self.stages[:ROUGH]:
            shape = _advance(stage, pyramid, shape, shapes, held, local=False)
        return shape

    def fine(self, pyramid: Pyramid, shape: Shape, shapes: ShapeModel, held: Held = ()) -> Shape:
        for stage in self.stages[ROUGH:]:
            shape = _advance(stage, pyramid, shape, shapes, held, local=True)
        return shape

    def information(self, pyramid: Pyramid, shape: Shape, shapes: ShapeModel) -> Doubles:
        """The experts' information terms for a finished shape, in its aligned frame."""
        stage, pose = self.stages[-1], shapes.pose_of(shape)
        points = pose.undo(shape)
        hog = map_around(pyramid.frame(pose.zoomed(stage.size)), points * stage.size, GRID, 2.0)
        return information_terms(stage.layers, hog, points, DIAGONAL)


def _advance(
    stage: Experts, pyramid: Pyramid, shape: Shape, shapes: ShapeModel, held: Held, local: bool
) -> Shape:
    pose = shapes.pose_of(shape)
    points = pose.undo(shape)
    hog = map_around(pyramid.frame(pose.zoomed(stage.size)), points * stage.size, GRID, SLACK)
    prior = shapes.prior.near(points) if local else shapes.prior.overall
    terms = held_terms(held, points, pose)
    return pose.apply(_step(stage.layers, hog, prior, points, terms, FINE_STEPS if local else ROUGH_STEPS))


@kernel
def _step(
    layers: Weights,
    hog: OrientationMap,
    prior: Gaussian,
    start: Shape,
    held: Doubles,
    steps: tuple[Shape, ...],
) -> Shape:
    """`held` is the pins' and guides' information terms at `start`."""
    points = start
    for offsets in steps:
        terms = information_terms(layers, hog, points, offsets)
        for point in range(len(points)):
            stiffness = held[point, 0]
            for axis in range(2):
                moved = points[point, axis] - start[point, axis]
                terms[point, 2 * axis] += stiffness
                terms[point, 3 + axis] += held[point, 3 + axis] - stiffness * moved
        points = map_estimate(prior, points, terms)
    return points
