"""What a head says of one object in a close view."""

from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.geometry import distances
from landfit.fitting.pretrained.backbone import View, cell_centres
from landfit.fitting.pretrained.head import Outputs
from landfit.fitting.shapes.guides import Guide
from landfit.records import Doubles, Floats, Indices, Shape

PRECISION = 0.012  # The least standard deviation of a point's place, as a share of the object's size.
MODE_REACH = 0.7  # The bandwidth of the mean shift, in cells.


class Sighting(NamedTuple):
    view: View
    chances: Floats
    """(cells, N)."""
    votes: Floats
    """(cells, 2, N): where in the view each cell puts each point."""
    log_odds: Doubles
    """(cells, N): what else speaks for each vote, which counts only in choosing among peaks."""
    shape: Shape
    """The mode of each point's votes, in the image. Absent points have one too."""
    support: Doubles
    """For each point, the share of its chance that lies at that mode."""
    spread: Doubles
    """For each point, the root mean square distance of its votes from the mode, in pixels."""
    likeness: float = 0.0
    """The mean cosine between the features at the points and those of the training objects."""

    @classmethod
    def of(cls, view: View, outputs: Outputs) -> Self:
        """From a head's outputs for one view."""
        votes = outputs.votes + cell_centres(view.rows, view.columns)[:, :, None]
        modes = _modes(view, outputs.chances, votes, _best(votes, outputs.chances))
        return cls(view, outputs.chances, votes, np.zeros(outputs.chances.shape), *modes)

    @property
    def presence(self) -> Doubles:
        """Each point's chance of being in the image."""
        return np.asarray(self.chances.sum(axis=0), np.float64)

    @property
    def merit(self) -> float:
        """By which sightings are ranked."""
        return float(self.likeness * self.support.mean() ** 0.6)

    def guide(self, doubt: float = 1) -> Guide:
        """With the variances multiplied by `doubt`. Points that are likely absent count for little."""
        variances = (PRECISION * self.view.reach) ** 2 + (self.spread / 2) ** 2
        return Guide(self.shape, doubt * variances / self.presence.clip(0.01) ** 2, self.view.reach)

    def swapped(self, order: Indices) -> Self:
        """With each point under its counterpart's name."""
        each_cell = {name: getattr(self, name)[..., order] for name in ("chances", "votes", "log_odds")}
        each_point = {name: getattr(self, name)[order] for name in ("shape", "support", "spread")}
        return self._replace(**each_cell, **each_point)

    def merged(self, other: Self) -> Self:
        """With the votes from another view of the object, which errs in other ways."""
        theirs = self.view.from_image(other.view.to_image(other.votes.mT)).mT.astype(np.float32)
        chances, votes = (
            np.vstack([self.chances, other.chances]) / np.float32(2),
            np.vstack([self.votes, theirs]),
        )
        starts = np.array([self.view.from_image(each.shape).T for each in (self, other)])
        supports = [_modes(self.view, chances, votes, start)[1] for start in starts]
        best = np.take_along_axis(starts, np.argmax(supports, axis=0)[None, None], axis=0)[0]
        likeness = (self.likeness + other.likeness) / 2
        return type(self)(
            self.view,
            chances,
            votes,
            np.vstack([self.log_odds, other.log_odds]),
            *_modes(self.view, chances, votes, best),
            likeness,
        )

    def squares_to(self, places: Shape) -> Doubles:
        """(cells, N): the squared distance in pixels from each vote to its point's place."""
        return np.asarray(
            ((self.votes - self.view.from_image(places).T) ** 2).sum(axis=1) * self.view.pose.scale**2
        )

    def reweighted(self, log_odds: Doubles) -> Self:
        """With more evidence for each cell and point. A point moves only to a peak that beats its own."""
        logs = self.log_odds + log_odds
        peaks = _best(self.votes, np.log(self.chances) + logs)
        shape, support, spread = _modes(self.view, self.chances, self.votes, peaks)
        stays = distances(shape, self.shape) < self.view.pose.scale
        shape[stays], support[stays], spread[stays] = (
            self.shape[stays],
            self.support[stays],
            self.spread[stays],
        )
        return self._replace(log_odds=logs, shape=shape, support=support, spread=spread)


def _best(votes: Floats, merits: Floats | Doubles) -> Floats:
    return np.asarray(np.take_along_axis(votes, merits.argmax(axis=0)[None, None], axis=0)[0])


def _modes(
    view: View, chances: Floats, votes: Floats, modes: Floats | Doubles
) -> tuple[Shape, Doubles, Doubles]:
    """The shape, support and spread, by mean shift from (2, N) first `modes`."""
    shares = chances / chances.sum(axis=0)
    for _ in range(2):
        squares = ((votes - modes) ** 2).sum(axis=1)
        weights = shares * np.exp((squares * (-0.5 / MODE_REACH**2)).clip(-40))
        modes = (votes * weights[:, None]).sum(axis=0) / weights.sum(axis=0)
    spread = np.sqrt((shares * squares).sum(axis=0)) * view.pose.scale
    return view.to_image(modes.T.astype(np.float64)), weights.sum(axis=0).astype(float), spread.astype(float)
