"""Turns a rough pose into a shape: the points' networks and the shape prior, from coarse to fine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import Doubles
from landfit.fitting.initialising.experts import Experts
from landfit.fitting.initialising.lessons import Plan
from landfit.fitting.initialising.networks import GRID, Panel, consult
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.orientations import OrientationMap, map_around
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.shapes.pins import Pins
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.shapes.solver import Prior, likeliest
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.threads import in_parallel
from landfit.records import Shape

PLANS = (
    Plan(size=28, points=32, turn=0.22, zoom=0.14, temperature=6),
    Plan(size=50, points=48, turn=0.12, zoom=0.12, temperature=6),
    Plan(size=90, points=68, turn=0.1, zoom=0.1, temperature=4),
    Plan(size=205, points=128, turn=0.08, zoom=0.08, temperature=6, last=True),
)
ROUGH = 2
"""So many stages bring a shape near enough to tell an object from anything else."""
CENTRE, DIAGONAL = np.zeros((1, 2)), np.array([[1.5, 1.5], [-1.5, -1.5]])
ROUGH_STEPS = (CENTRE, CENTRE, CENTRE)
FINE_STEPS = (CENTRE, DIAGONAL, DIAGONAL * (1, -1))
"""The glances of each step of a stage. More of them average out more of the networks' noise."""
SLACK = 6.0


@dataclass(frozen=True, eq=False)
class Initialiser:
    stages: tuple[Experts, ...]

    @classmethod
    def train(
        cls,
        crops: Sequence[Crop],
        shapes: ShapeModel,
        symmetry: Symmetry | None,
        progress: Callable[[float], None],
    ) -> Self:
        stages = in_parallel(lambda plan: Experts.train(crops, shapes, plan, symmetry), PLANS, progress)
        return cls(tuple(stages))

    def rough(self, picture: Picture, shape: Shape, shapes: ShapeModel, pins: Pins | None = None) -> Shape:
        for stage in self.stages[:ROUGH]:
            shape = _advance(stage, picture, shape, shapes, pins, local=False)
        return shape

    def fine(self, picture: Picture, shape: Shape, shapes: ShapeModel, pins: Pins | None = None) -> Shape:
        for stage in self.stages[ROUGH:]:
            shape = _advance(stage, picture, shape, shapes, pins, local=True)
        return shape

    def opinion(self, picture: Picture, shape: Shape, shapes: ShapeModel) -> Doubles:
        """The clues about a finished shape, in its aligned frame."""
        stage, pose = self.stages[-1], shapes.pose_of(shape)
        points = pose.undo(shape)
        view = map_around(picture.frame(pose.zoomed(stage.size)), points * stage.size, GRID, 2.0)
        return consult(stage.panel, view, points, DIAGONAL)


def _advance(
    stage: Experts, picture: Picture, shape: Shape, shapes: ShapeModel, pins: Pins | None, local: bool
) -> Shape:
    pose = shapes.pose_of(shape)
    points = pose.undo(shape)
    view = map_around(picture.frame(pose.zoomed(stage.size)), points * stage.size, GRID, SLACK)
    prior = shapes.family.near(points) if local else shapes.family.overall
    held = pins.clues(points, pose) if pins else np.zeros((len(points), 5))
    return pose.apply(_step(stage.panel, view, prior, points, held, FINE_STEPS if local else ROUGH_STEPS))


@kernel
def _step(
    panel: Panel, view: OrientationMap, prior: Prior, start: Shape, held: Doubles, steps: tuple[Shape, ...]
) -> Shape:
    """`held` is the pins' pull at `start`."""
    points = start
    for glances in steps:
        clues = consult(panel, view, points, glances)
        for point in range(len(points)):
            stiffness = held[point, 0]
            for axis in range(2):
                moved = points[point, axis] - start[point, axis]
                clues[point, 2 * axis] += stiffness
                clues[point, 3 + axis] += held[point, 3 + axis] - stiffness * moved
        points = likeliest(prior, points, clues)
    return points
