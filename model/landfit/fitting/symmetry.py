"""What a scheme's mirror pairs add to training: mirrored copies, shared networks and the label bias."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.geometry import aligned_to, as_complex, procrustes_mean
from landfit.fitting.linear import known_mean, subsample
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import mirrored, patches_at
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.records import Doubles, Floats, Indices, Mask, Scheme, Shape

AXIS_WIDTH, AXIS_NOISE = 0.03, 0.12
"""How far from the axis a point's mean may be, and one shape's, as fractions of the extent. They are set so
that no middle point is taken as one-sided in samples of 1 to 1,000 faces from four real sets."""
TOLERANCE = 0.005  # How far a symmetric mean may be from its mirror image, as a fraction of the extent.
SIZE = 220.0  # The object's extent in frame pixels.
GRID = 3  # Cells along a patch's side.
SHIFTS = np.linspace(-0.024, 0.024, 7)  # The label biases that are tried, as fractions of the extent.
MIN_CROPS, MAX_CROPS = 5, 150
RESAMPLES = 50  # For the bootstrap standard error of the bias.
CHANCE = 1.5  # A bias of fewer standard errors than this is taken as 0, and a larger one is shrunk toward it.


class Symmetry(NamedTuple):
    order: Indices
    """Each point's counterpart in a mirror image: its partner, or itself."""
    one_sided: Mask
    """The points that have none, since they are unpaired and off the axis. Mirrored copies lack them."""

    @classmethod
    def of(cls, scheme: Scheme, points: Indices, shapes: Shape) -> Self | None:
        """From (M, N, 2) shapes of some of a scheme's points. None if no mirror pair is among them."""
        own, partners = np.arange(len(points)), scheme.mirror_order
        if partners is None:
            return None
        lost = ~np.isin(partners[points], points)
        order = np.where(lost, own, np.searchsorted(points, partners[points]))
        return cls(order, lost | _off_axis(shapes, order)) if (order != own).any() else None

    def reflected(self, shapes: Doubles | Floats) -> Doubles:
        """With x reversed, and NaN for one-sided points."""
        return np.where(self.one_sided[:, None], np.nan, shapes[..., self.order, :] * (-1, 1))

    def centre(self, shape: Shape) -> Doubles:
        """The centroid of the two-sided points, which lies on the axis."""
        return np.asarray(shape[~self.one_sided].mean(axis=0))

    def holds_for(self, mean: Shape) -> bool:
        """False for objects with no steady upright, whose mirrored copies lie at other angles."""
        centred = mean - self.centre(mean)
        return bool(np.nanmax(abs(self.reflected(centred) - centred)) <= TOLERANCE)

    def with_mirrored(self, crops: Sequence[Crop]) -> list[Crop]:
        return [each for crop in crops for each in (crop, self._mirrored(crop))]

    def _mirrored(self, crop: Crop) -> Crop:
        known, placed = crop.known[self.order] & ~self.one_sided, crop.placed[self.order]
        return replace(crop.mirrored(), shape=self.reflected(crop.shape), known=known, placed=placed)

    def one_side(self, mean: Shape) -> Indices:
        """The unpaired points, and the left one of each pair."""
        return np.flatnonzero(mean[:, 0] <= mean[self.order, 0])

    def label_bias(self, crops: Sequence[Crop], shapes: ShapeModel) -> float:
        """Horizontal label bias, as a fraction of the extent, from comparing objects with their reflections.

        Coordinates that count from 1 lie a pixel to the right of what they mark. In mirrored copies they lie
        to the left, so a model that ignored this would miss every label by that much.
        """
        if len(crops) < MIN_CROPS:
            return 0.0
        curves = np.array([self._asymmetry(crop, shapes) for crop in subsample(crops, MAX_CROPS)])
        draws = np.random.default_rng(0).integers(len(curves), size=(RESAMPLES, len(curves)))
        label_bias, error = _lowest(curves), float(np.std([_lowest(curves[draw]) for draw in draws]))
        return label_bias - (CHANCE * error) ** 2 / label_bias if abs(label_bias) > CHANCE * error else 0.0

    def _asymmetry(self, crop: Crop, shapes: ShapeModel) -> Doubles:
        """For each of SHIFTS, how unlike each point's patch is to the mirror image of its partner's."""
        (pose, points), side = shapes.framed(crop.shape, SIZE), self.one_side(shapes.mean)
        side = side[~self.one_sided[side]]
        patches = patches_at(crop.pyramid, pose, points, GRID, np.outer(SHIFTS, (-SIZE, 0)))
        patches = patches.reshape(len(points), len(SHIFTS), -1)
        unlike = ((patches[side] - mirrored(patches[self.order[side]], GRID)) ** 2).sum(axis=2)
        return np.asarray(np.log(unlike + 0.01).sum(axis=0), np.float64)


def _off_axis(shapes: Shape, order: Indices) -> Mask:
    """The unpaired points that lie steadily to one side of the axis.

    In a turned object the pairs' midpoints spread sideways, so each shape's axis is the band that holds them.
    """
    points, paired = as_complex(aligned_to(procrustes_mean(shapes), shapes)), order != np.arange(len(order))
    doubled = np.nansum((points - points[:, order]) ** 2, axis=1, keepdims=True)  # A pair has no direction.
    across = np.angle(doubled.sum()) / 2 + np.angle(doubled * doubled.sum().conj()) / 2
    x = (points * np.exp(-1j * across)).real
    middles = ((x + x[:, order])[:, paired] / 2).T
    away = x - x.clip(np.fmin.reduce(middles)[:, None], np.fmax.reduce(middles)[:, None])
    mean, count = known_mean(away, axis=0), np.isfinite(away).sum(axis=0).clip(1)
    chance = (AXIS_NOISE + 2 * known_mean((away - mean) ** 2, axis=0) ** 0.5) / count**0.5
    return np.asarray(~paired & (abs(mean) > AXIS_WIDTH + chance))


def _lowest(curves: Doubles) -> float:
    """The shift at the bottom of the curves' sum; 0 if that is not among the inner ones."""
    total = curves.sum(axis=0)
    best = int(total.argmin())
    if best in (0, len(total) - 1):
        return 0.0
    before, least, after = total[best - 1 : best + 2]
    vertex = (before - after) / (2 * (before + after - 2 * least))  # Of the parabola through the three.
    return float(SHIFTS[best] + (SHIFTS[1] - SHIFTS[0]) * vertex)
