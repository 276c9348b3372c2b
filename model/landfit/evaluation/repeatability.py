"""How much of the variation in shape lies between specimens, and not between digitisations of one.

A Procrustes ANOVA (Klingenberg and McIntyre, 1998) with its intraclass correlation (Fruciano, 2016).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from landfit.fitting.geometry import as_complex
from landfit.records import Complexes, Doubles

_MAX_ROUNDS, _SETTLED = 100, 1e-12


@dataclass(frozen=True)
class Effect:
    name: str
    degrees_of_freedom: int
    sum_of_squares: float
    mean_square: float
    share: float
    """Of the total sum of squares."""
    f: float
    """Its mean square over the residual's."""


@dataclass(frozen=True)
class Repeatability:
    digitisers: list[str]
    count: int
    """The specimens that every digitiser has whole."""
    left_out: int
    points: int
    effects: list[Effect]
    """Of the specimen, the digitiser and the residual; none with too few specimens or points."""
    value: float
    """The share of one digitisation's variance that lies between specimens; 1 is no error."""


def repeatability(digitised: Sequence[Doubles], digitisers: Sequence[str]) -> Repeatability:
    """Of each digitiser's (specimens, points, 2) shapes, on the points that the first ever placed."""
    shapes = np.array(digitised)
    shapes = shapes[:, :, np.isfinite(shapes[0]).any(axis=(0, 2))]
    whole = np.ptp(shapes, axis=2).any(axis=2).all(axis=0) & np.isfinite(shapes).all(axis=(0, 2, 3))
    repeats, count, points, _ = shapes[:, whole].shape
    described = list(digitisers), count, len(whole) - count, points
    if count < 2 or points < 3:  # Two points have no shape.
        return Repeatability(*described, [], np.nan)

    tangent = tangent_coordinates(as_complex(shapes[:, whole]).reshape(-1, points))
    offsets = (tangent - tangent.mean(axis=0)).reshape(repeats, count, points)
    specimen, digitiser = offsets.mean(axis=0, keepdims=True), offsets.mean(axis=1, keepdims=True)
    parts = np.broadcast_arrays(specimen, digitiser, offsets - specimen - digitiser)
    sums = np.array([np.vdot(part, part).real for part in parts])
    freedom = np.array([count - 1, repeats - 1, (count - 1) * (repeats - 1)])
    means = sums / freedom
    # A digitiser's steady bias is error too, so it is pooled with the residual.
    among, within = means[0], sums[1:].sum() / freedom[1:].sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = [*(means[:2] / means[2]).tolist(), np.nan]
        columns = freedom.tolist(), sums.tolist(), means.tolist(), (sums / sums.sum()).tolist(), ratios
        value = float((among - within) / (among + (repeats - 1) * within))
    effects = [Effect(*row) for row in zip(("specimen", "digitiser", "residual"), *columns, strict=True)]
    return Repeatability(*described, effects, value)


def tangent_coordinates(shapes: Complexes) -> Complexes:
    """Shapes as x + iy: centred, of size 1, turned to their mean, and projected onto its tangent space."""
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    mean = shapes[0]
    for _ in range(_MAX_ROUNDS):
        shapes = shapes * np.exp(-1j * np.angle(shapes @ mean.conj()))[:, None]
        previous, mean = mean, shapes.sum(axis=0) / np.linalg.norm(shapes.sum(axis=0))
        if np.linalg.norm(mean - previous) < _SETTLED:
            break
    return np.asarray(shapes - (shapes @ mean.conj()).real[:, None] * mean)
