"""Joining the detector's points, robust and coarse, with the deformable model's, exact and brittle."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.geometry import distances
from landfit.fitting.linear import known_mean
from landfit.fitting.storage import stored
from landfit.records import Doubles, Shape

SHARES = np.array([0, 0.3, 0.5, 0.7, 0.85, 1])
REACHES = np.array([0.02, 0.04, 0.08, 0.16, 0.32])
"""The values that are tried. Like every length here, a reach is a share of the object's size."""
USUAL_SHARE, USUAL_REACH, USUAL_ERROR = 0.7, 0.08, 0.025
STIFFNESS = 0.03  # The pull toward those, in one label's loss.
POOLING = 10  # The loss of all points together counts as so many labels of each.
SOFTNESS = 0.01  # The loss is the log of the error plus this, so that a few wild points don't decide.
MISPLACED = 0.07  # An error beyond this costs a drag, and adds 1 to the loss.


class Trial(NamedTuple):
    """Both fitters' points on a label that neither trained on, in units of the object's size."""

    sighted: Shape
    refined: Shape
    truth: Shape


@stored("fusion", "shares reaches errors")
class Fusion:
    shares: Doubles
    """For each point, the deformable model's weight where the two agree."""
    reaches: Doubles
    """The gap between the two at which that weight has halved."""
    errors: Doubles
    """Each fused point's typical error."""

    @classmethod
    def train(cls, trials: Sequence[Trial], labels: int, points: int) -> Self:
        """From trials on so many `labels`. With none, every point gets the usual values."""
        shares, reaches = (grid.reshape(-1, 1, 1) for grid in np.meshgrid(SHARES, REACHES))
        sighted, refined, truth = np.reshape(trials, (-1, 3, points, 2)).swapaxes(0, 1)
        errors = distances(_blend(sighted, refined, shares, reaches), truth)  # (options, trials, N)
        logs = np.log(errors + SOFTNESS)
        losses = logs + errors**4 / (errors**4 + MISPLACED**4)
        counts = np.isfinite(truth[..., 0]).sum(axis=0) * labels / max(len(trials), 1)
        own = np.nan_to_num(known_mean(losses, axis=1))
        unusual = (shares - USUAL_SHARE) ** 2 * 4 + np.log2(reaches / USUAL_REACH) ** 2 / 4
        pooled = own.mean(axis=1, keepdims=True) + STIFFNESS * unusual[:, 0] / max(labels, 1)
        best = (counts * own + POOLING * pooled).argmin(axis=0)
        found = counts * np.nan_to_num(known_mean(logs, axis=1))[best, np.arange(points)]
        overall = (found.mean() + np.log(USUAL_ERROR + SOFTNESS)) / (counts.mean() + 1)
        typical = np.exp((found + 3 * overall) / (counts + 3)) - SOFTNESS
        return cls(shares.ravel()[best], reaches.ravel()[best], typical)

    def blend(self, sighted: Shape, refined: Shape, size: float) -> Shape:
        return _blend(sighted, refined, self.shares, self.reaches * size)


def _blend(sighted: Shape, refined: Shape, shares: Doubles, reaches: Doubles) -> Shape:
    weights = shares / (1 + (distances(sighted, refined) / reaches) ** 4)
    return np.asarray(sighted + weights[..., None] * (refined - sighted))
