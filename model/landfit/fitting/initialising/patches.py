"""The training examples of one stage: for each point, patches and the moves that lead to the truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.compiled import kernel
from landfit.fitting.initialising.networks import GRID, QUANTUM, STRIDE
from landfit.fitting.linear import principal_axes
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import OrientationMap, describe, inverted, map_around, mirrored
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import compact
from landfit.records import Floats, Indices, Shape

PATCHES = 8  # Patches for each point from each view of an image.
SKEW = 0.06  # The standard deviation of the random stretch and shear.
INVERTED = 0.08
"""The share of views with light and dark swapped: an outline may be lighter or darker than what is behind."""
BASIS_VIEWS = 50  # Views from which the patches' principal components are learned.
WHITENING = 0.35  # Components are scaled by their variance to minus this power; 0.5 would whiten them.
BATCH = 64


class Stage(NamedTuple):
    size: float
    """The object's extent in frame pixels."""
    points: int
    """At most this many well-spread points get a network; the shape model fills in the others."""
    turn: float
    zoom: float
    """Standard deviations of the frame's error in training, in radians and in log scale."""
    temperature: float
    """Divides the experts' precisions, since their errors are correlated, and larger on new images."""
    last: bool = False
    """The last stage's networks grow with the data, and few of them are trusted more."""


class TrainingPatches:
    def __init__(
        self,
        crops: Sequence[Crop],
        shapes: ShapeModel,
        stage: Stage,
        points: Indices,
        views: int,
        random: np.random.Generator,
    ):
        self.crops, self.shapes, self.points, self.random = crops, shapes, points, random
        self.poses = [shapes.pose_of(crop.shape) for crop in crops]
        self.sources = np.arange(views) % len(crops)
        moves = random.standard_normal((len(points), views, PATCHES, 2), np.float32)
        moves *= random.choice(np.array([0.6, 1.3], np.float32), (*moves.shape[:-1], 1))
        self.moves = moves.clip(-3, 3)
        self.weights = np.array([crop.weights[points] for crop in crops])[self.sources]
        zoom, turn, stretch, shear = (
            random.normal(size=(4, views)) * np.c_[[stage.zoom, stage.turn, SKEW, SKEW]]
        )
        self.turns = (np.exp(zoom + 1j * turn) / stage.size).tolist()
        self.skews = np.c_[1 + stretch, shear, shear, 1 - stretch].reshape(-1, 2, 2)
        self.inverted = random.random(views) < INVERTED

    def reduction(self, count: int, symmetric: bool) -> tuple[Floats, Floats]:
        """A partly whitened basis that all points share, and each point's mean in it.

        A `symmetric` basis also spans its own mirror image.
        """
        sample = []
        for view in self.random.integers(len(self.sources), size=BASIS_VIEWS):
            patches = describe(*self._view(view, 2), GRID).reshape(len(self.points), 2, -1)
            sample.append(inverted(patches) if self.inverted[view] else patches)
        seen = np.concatenate(sample, axis=1)
        centres = seen.mean(axis=1)
        rows = (seen - centres[:, None]).reshape(-1, seen.shape[-1])
        rows = np.vstack([rows, mirrored(rows, GRID)]) if symmetric else rows
        axes, variances = principal_axes(rows, count)
        gains = (variances + 1e-6) ** -WHITENING
        basis = compact(axes.T * gains / np.sqrt((variances * gains**2).sum() / count + 1e-6))
        return basis, compact(centres @ basis)

    def inputs(self, basis: Floats, centres: Floats, modes: Floats, noise: float) -> NDArray[np.int8]:
        """(points, examples, width): features, then noisy mode coefficients, then room for the bias."""
        count = basis.shape[1]
        inputs = np.zeros((*self.moves.shape[:-1], count + len(modes) + 1), np.int8)
        # One more column makes a round number, and a quicker product.
        basis, centres = (np.pad(each / np.float32(QUANTUM), ((0, 0), (0, 1))) for each in (basis, centres))
        bases = basis, np.ascontiguousarray(inverted(basis.T).T)
        for view, swapped in enumerate(self.inverted.tolist()):
            _store(*self._view(view, PATCHES), bases[swapped], centres, inputs, view)
        exact = np.array([self.shapes.offset(crop.shape) for crop in self.crops]) @ modes.T
        noisy = self.random.normal(exact[self.sources, None], noise, (len(self.sources), PATCHES, len(modes)))
        inputs[..., count:-1] = np.rint(noisy / QUANTUM).clip(-127, 127).astype(np.int8)
        return inputs.reshape(len(inputs), -1, inputs.shape[-1])

    def batches(self, steps: int) -> list[NDArray[np.int32]]:
        """For each point, (steps, BATCH) rows of its examples, drawn in proportion to label weight."""
        order, drawn = self.random.permutation(steps * BATCH), {}
        for weights in self.weights.T:
            if weights.tobytes() not in drawn:
                shares = np.cumsum(np.repeat(weights, PATCHES), dtype=np.float64)
                picks = np.searchsorted(shares, (np.arange(len(order)) + 0.5) * (shares[-1] / len(order)))
                drawn[weights.tobytes()] = picks[order].astype(np.int32).reshape(steps, BATCH)
        return [drawn[weights.tobytes()] for weights in self.weights.T]

    def _view(self, view: int, patches: int) -> tuple[OrientationMap, Shape]:
        """A crop that is a little turned, zoomed and skewed, and where its patches lie, point by point."""
        source, skew = self.sources[view], self.skews[view]
        crop, pose = self.crops[source], self.poses[source].moved(self.turns[view])
        truth = pose.undo(crop.shape[self.points] @ skew)
        where = (truth[:, None] - self.moves[:, view, :patches] * STRIDE).reshape(-1, 2)
        return map_around(crop.pyramid.transformed(skew).frame(pose), where, GRID, 0.0), where


@kernel
def _store(
    seen: OrientationMap, where: Shape, basis: Floats, centres: Floats, inputs: NDArray[np.int8], view: int
) -> None:
    features, limit = describe(seen, where, GRID) @ basis, np.float32(127)
    for row in range(len(features)):
        source, centre = features[row], centres[row // PATCHES]
        target = inputs[row // PATCHES, view, row % PATCHES]
        for column in range(len(source)):
            target[column] = np.int32(np.rint(min(max(source[column] - centre[column], -limit), limit)))
