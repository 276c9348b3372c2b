"""Points that a person placed, and how far the other points should follow them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from landfit.fitting.geometry import Doubles, Mask, Pose, closeness, extent
from landfit.fitting.shapes.solver import Prior, likeliest, pulls
from landfit.records import Contour, Shape

NOISE = 3.0
"""A pin's variance, in its point's own: the points that people move are those whose labels are unusual."""
STIFFNESS = 0.3
"""How much of the image's hold on the free points remains once a pin has shown the fit to be wrong."""
CONTOUR_REACH = 0.1
CONTOUR_NOISE = 0.5


class Pins(NamedTuple):
    shape: Shape
    """NaN where points are free."""
    freedom: Doubles
    """For each point, the variance that is a label's own and says nothing of its neighbours."""
    lean: float
    """How far labels lie from the model's own points, as in `Symmetry.lean`."""

    @property
    def known(self) -> Mask:
        return np.isfinite(self.shape[:, 0])

    def clues(self, points: Shape, pose: Pose) -> Doubles:
        """The pins' pull on aligned points."""
        return pulls(points, pose.undo(self.shape) - (self.lean, 0), 1 / (NOISE * self.freedom))

    def settle(self, shape: Shape, pose: Pose, prior: Prior, opinion: Doubles) -> Shape:
        """Move a fitted shape toward the pins, most where the image's `opinion` holds it least."""
        still = np.zeros_like(shape)
        clues = opinion * (STIFFNESS, STIFFNESS, STIFFNESS, 0, 0) + self.clues(pose.undo(shape), pose)
        return pose.apply(pose.undo(shape) + likeliest(prior._replace(mean=still), still, clues))


def drawn_to(shape: Shape, pins: Shape, contours: Iterable[Contour]) -> Shape:
    """`shape` with the pins exactly in place, and their neighbours on the same contour following.

    This is what parts two lines, such as lips, that no training shape had apart.
    """
    moves, together = pins - shape, np.zeros((len(shape), len(shape)))
    if (pulled := np.isfinite(moves[:, 0])).any():
        for contour in contours:
            together[np.ix_(contour.points, contour.points)] += 1
        np.fill_diagonal(together, counts := together.diagonal().clip(1))
        together /= np.sqrt(np.outer(counts, counts))  # A correlation, also where contours share points.
        kin = closeness(shape, shape[pulled], CONTOUR_REACH * extent(shape) + 1e-9) * together[:, pulled]
        shape = shape + kin @ np.linalg.solve(
            kin[pulled] + CONTOUR_NOISE * np.eye(pulled.sum()), moves[pulled]
        )
    return np.where(np.isfinite(pins), pins, shape)
