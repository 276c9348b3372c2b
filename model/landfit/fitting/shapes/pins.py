"""Points that a person placed, and how far the other points should follow them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from landfit.fitting.geometry import Pose, closeness, distances, extent
from landfit.fitting.shapes.solver import Gaussian, isotropic_terms, map_estimate
from landfit.records import Contour, Doubles, Mask, Shape

REACH = 0.6  # Pins that all lie further from a fit's points, as a share of its extent, are on another object.
NOISE, SLACK = 3.0, 0.035
"""A pin's variance is the first times its point's noise variance, plus the square of the second, a fraction
of the extent. People move the points that are unusual, and a stiffer pin drags good points away."""
STIFFNESS = 0.3
"""The fraction of the experts' precision that free points keep once a pin has shown the fit to be wrong."""
CONTOUR_REACH = 0.18  # The length scale over which a contour follows a pin, as a fraction of the extent.
CONTOUR_NOISE = 0.5  # The noise variance of that regression, against a signal variance of 1.


class Pins(NamedTuple):
    shape: Shape
    """NaN where points are free."""
    noise: Doubles
    """For each point, the variance that is a label's own and says nothing of its neighbours."""
    label_bias: float
    """As `Symmetry.label_bias` measures it."""

    @property
    def known(self) -> Mask:
        return np.isfinite(self.shape[:, 0])

    def terms(self, points: Shape, pose: Pose) -> Doubles:
        """The pins as information terms for aligned points."""
        return isotropic_terms(
            points, pose.undo(self.shape) - (self.label_bias, 0), 1 / (NOISE * self.noise + SLACK**2)
        )

    def settle(self, shape: Shape, pose: Pose, prior: Gaussian, information: Doubles) -> Shape:
        """Move a fitted shape toward the pins, most where the experts' terms hold it least."""
        still = np.zeros_like(shape)
        terms = information * (STIFFNESS, STIFFNESS, STIFFNESS, 0, 0) + self.terms(pose.undo(shape), pose)
        return pose.apply(pose.undo(shape) + map_estimate(prior._replace(mean=still), still, terms))


def at_pins(shape: Shape, pins: Shape) -> bool:
    """Whether a shape is that of the pins' object. A lone point says nothing of its object's size."""
    return len(shape) > 1 and bool(np.nanmin(distances(shape[: len(pins)], pins)) <= REACH * extent(shape))


def drawn_to(shape: Shape, pins: Shape, contours: Iterable[Contour]) -> Shape:
    """`shape` with the pins exactly in place, and their neighbours on the same contour following.

    The moves are spread by Gaussian process regression. This can part two lines, such as lips, that no
    training shape had apart.
    """
    moves, together = pins - shape, np.zeros((len(shape), len(shape)))
    if (pulled := np.isfinite(moves[:, 0])).any():
        for contour in contours:
            together[np.ix_(contour.points, contour.points)] += 1
        np.fill_diagonal(together, counts := together.diagonal().clip(1))
        together /= np.sqrt(np.outer(counts, counts))  # A correlation, also where contours share points.
        near = np.nan_to_num(closeness(shape, shape[pulled], CONTOUR_REACH * extent(shape) + 1e-9))
        kernel = near * together[:, pulled]
        gram = kernel[pulled] + CONTOUR_NOISE * np.eye(pulled.sum())
        shape = shape + kernel @ np.linalg.solve(gram, moves[pulled])
    return np.where(np.isfinite(pins), pins, shape)
