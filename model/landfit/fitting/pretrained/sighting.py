"""What a head says of one object in a close view."""

from typing import NamedTuple, Self

import numpy as np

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
        return cls(
            view, outputs.chances, votes, *_modes(view, outputs.chances, votes, _best(votes, outputs.chances))
        )

    @property
    def presence(self) -> Doubles:
        """Each point's chance of being in the image."""
        return np.asarray(self.chances.sum(axis=0), np.float64)

    @property
    def merit(self) -> float:
        """By which sightings are ranked."""
        return float(self.likeness * self.support.mean() ** 0.6)

    @property
    def variances(self) -> Doubles:
        """Of each point's place, in square pixels."""
        return np.asarray((PRECISION * self.view.reach) ** 2 + (self.spread / 2) ** 2)

    def guide(self, variances: Doubles) -> Guide:
        """Points that are likely absent count for little."""
        return Guide(self.shape, variances / self.presence.clip(0.01) ** 2, self.view.reach)

    def swapped(self, order: Indices) -> Self:
        """With each point under its counterpart's name."""
        each_point = {name: getattr(self, name)[order] for name in ("shape", "support", "spread")}
        return self._replace(chances=self.chances[:, order], votes=self.votes[..., order], **each_point)

    def merged(self, other: Self) -> Self:
        """With the votes from another view of the object, which errs in other ways."""
        theirs = self.view.from_image(other.view.to_image(other.votes.mT)).mT.astype(np.float32)
        chances, votes = np.vstack([self.chances, other.chances]) / 2, np.vstack([self.votes, theirs])
        starts = np.array([self.view.from_image(each.shape).T for each in (self, other)])
        supports = [_modes(self.view, chances, votes, start)[1] for start in starts]
        best = np.take_along_axis(starts, np.argmax(supports, axis=0)[None, None], axis=0)[0]
        likeness = (self.likeness + other.likeness) / 2
        return type(self)(self.view, chances, votes, *_modes(self.view, chances, votes, best), likeness)

    def near(self, places: Shape, leeway: Doubles) -> Self:
        """With each point at its best peak within about `leeway` pixels of a place."""
        squares = ((self.votes - self.view.from_image(places).T) ** 2).sum(axis=1)
        penalties = (squares * (self.view.pose.scale / leeway) ** 2) ** 2
        peaks = _best(self.votes, np.log(self.chances) - penalties)
        shape, support, spread = _modes(self.view, self.chances, self.votes, peaks)
        return self._replace(shape=shape, support=support, spread=spread)


def _best(votes: Floats, merits: Floats) -> Floats:
    return np.asarray(np.take_along_axis(votes, merits.argmax(axis=0)[None, None], axis=0)[0])


def _modes(view: View, chances: Floats, votes: Floats, modes: Floats) -> tuple[Shape, Doubles, Doubles]:
    """The shape, support and spread, by mean shift from (2, N) first `modes`."""
    shares = chances / chances.sum(axis=0)
    for _ in range(2):
        squares = ((votes - modes) ** 2).sum(axis=1)
        weights = shares * np.exp((squares * (-0.5 / MODE_REACH**2)).clip(-40))
        modes = (votes * weights[:, None]).sum(axis=0) / weights.sum(axis=0)
    spread = np.sqrt((shares * squares).sum(axis=0)) * view.pose.scale
    return view.to_image(modes.T.astype(np.float64)), weights.sum(axis=0).astype(float), spread.astype(float)
