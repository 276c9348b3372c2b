"""The views that train the heads: each label turned, zoomed, stretched and perhaps mirrored."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from landfit.fitting.geometry import Pose, as_complex
from landfit.fitting.hands import mirror_order
from landfit.fitting.pixels.cache import cached
from landfit.fitting.pixels.crops import label_weights
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained.backbone import CHANNELS, Features, View
from landfit.fitting.pretrained.framing import Framing
from landfit.fitting.pretrained.weights import GRAPH
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.training_set import TrainingSet, shapes_of
from landfit.records import Floats, Labelled, PointState, Shape

ZOOM, TURN, SHIFT = 0.08, 0.13, 0.5
BEND = np.array([0.05, 0.02, 0.06, 0.02])
"""Standard deviations, of which at most two are taken. The shift is in cells."""
SIZES = (0.16, 0.8)  # Half the wide views show the object at any size between these shares of a close view's.


class Taught(NamedTuple):
    """A view, with what a head should say of it, as `trainer.Example` has it."""

    view: View
    places: Floats
    weights: Floats
    values: Floats | None = None
    swapped: bool = False
    """Whether each point stands for its counterpart, in the mirror image of a symmetric object."""


def key_of(labelled: Labelled) -> int:
    """Seeds a label's views, so that they stay the same, and cached, as other labels come and go."""
    return zlib.crc32(labelled.instance.shape.tobytes())


def symmetry_of(training: TrainingSet) -> Symmetry | None:
    """The scheme's, or else one that the shapes show in one hand: the mean of both is always symmetric."""
    shapes = training.hands.learned_shapes(shapes_of(training.objects))
    if training.symmetry or (order := mirror_order(shapes)) is None:
        return training.symmetry
    return Symmetry(order, np.zeros(len(order), bool))


def close_views(labelled: Labelled, framing: Framing, symmetry: Symmetry | None) -> Iterator[Taught]:
    """Without end. They teach the object's points."""
    label, random = labelled.instance, np.random.default_rng(key_of(labelled))
    weights = np.where(label.states == PointState.ABSENT, 1, label_weights(label.known, label.placed))
    versions = [(framing.of_label(labelled), label.shape, weights, False)]
    if symmetry:
        shape = _swapped(label.shape, symmetry)
        view = framing.close(shape, not versions[0][0].mirrored, versions[0][0].reach)
        versions.insert(
            random.integers(2), (view, shape, weights[symmetry.order] * ~symmetry.one_sided, True)
        )
    while True:
        for view, shape, weights, swapped in versions:
            zoom, turn, x, y = random.normal(size=4).clip(-2, 2) * framing.looseness
            bend = BEND * as_complex(random.normal(size=(len(BEND), 2)).clip(-2, 2))
            pose = view.rounded().pose.moved(np.exp(complex(ZOOM * zoom, TURN * turn)), SHIFT * complex(x, y))
            moved = view._replace(pose=pose, bend=tuple(bend.tolist()))
            places = moved.from_image(shape)
            beyond = (abs(places) > (view.columns / 2, view.rows / 2)).any(axis=1)
            yield Taught(
                moved, places[None].astype(np.float32), (weights * ~beyond).astype(np.float32), None, swapped
            )


def wide_views(
    labelled: Labelled, size: tuple[int, int], framing: Framing, symmetry: Symmetry | None
) -> Iterator[Taught]:
    """Without end. They teach each object's close view, as `pose_values` gives it."""
    random, own = np.random.default_rng([key_of(labelled), 1]), framing.of_label(labelled).rounded()
    whole, (rows, columns) = framing.wide(*size).pose, framing.wide_grid
    objects = [each.shape for each in labelled.sample.instances]
    while True:
        (zoom, turn), (natural, mirrored) = random.normal(size=2).clip(-2, 2), random.random(2) < 0.5
        share = np.exp(random.uniform(*np.log(SIZES)))
        cell = whole.scale * np.exp(0.15 * zoom) if natural else own.pose.scale / share
        room = (np.array([columns, rows]) / 2 - own.reach / cell / 2).clip(1)
        angle = turn * (0.15 + round(framing.turning, 1) ** 2)
        pose = Pose(cell * np.exp(1j * angle), own.pose.shift)
        mirrored = bool(mirrored if symmetry or framing.hands.either else own.mirrored)
        view = View(pose.moved(1, complex(*random.uniform(-room, room).round(1))), rows, columns, mirrored)
        seen = [view.from_image(_swapped(x, symmetry) if symmetry and mirrored else x) for x in objects]
        closes = [
            framing.close(100 * x, bool(framing.hands.are_other(x)), 100 * own.reach / cell) for x in seen
        ]
        places = np.array(
            [[(x.pose.shift.real / 100, x.pose.shift.imag / 100)] * 3 for x in closes], np.float32
        )
        values = np.array([pose_values(x.pose.turn / 100, x.mirrored) for x in closes], np.float32)
        yield Taught(view, places, np.ones(3, np.float32), values)


def pose_values(turn: complex, mirrored: bool) -> Shape:
    """The finder's three votes: the offset to the middle, the direction, and the log size with the hand."""
    direction = turn / abs(turn)
    return np.array(
        [(np.nan, np.nan), (direction.real, direction.imag), (2 * np.log(abs(turn)), mirrored - 0.5)]
    )


def features_of(image: Path, pyramid: Pyramid, view: View, cache: Path | None) -> Features:
    content = cached(cache, image, (GRAPH, view), lambda: view.features(pyramid).tobytes())
    return np.frombuffer(content, np.int8).reshape(view.rows, view.columns, CHANNELS)


def _swapped(shape: Shape, symmetry: Symmetry) -> Shape:
    """The labels that the object's mirror image would get."""
    return np.where(symmetry.one_sided[:, None], np.nan, shape[symmetry.order])
