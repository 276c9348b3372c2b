"""How good a fit is likely to be, from measurements that need no truth.

The log of the mean point error is modelled as linear in the evidence, with logistic noise.
"""

import math
import operator
from typing import NamedTuple, Self

TYPICAL_ERROR = 0.0225  # The mean point error of a fit whose evidence is ordinary, as a share of the extent.
ACCEPTABLE = 0.024  # The mean error up to which a fit is taken to be accepted: 4% of the usual normaliser.
USUAL_NORMALISER = 0.6  # The normaliser's length as a share of the extent, where a scheme has none.
SCATTER = 0.14  # The logistic scale of the true log error round its estimate.


class Evidence(NamedTuple):
    """Each is near 0 on an ordinary fit. All but the first are logarithms of ratios to `ORDINARY`."""

    mismatch: float
    """How much less than usual the image looks like the object."""
    posterior_spread: float
    """The points' mean posterior standard deviation, given the experts and the shape prior."""
    drift: float
    """The distance from the rough shape to the final one."""
    gap: float
    """The distance from the initialiser's shape to the method's."""
    misfit: float
    """The method's residual."""
    mahalanobis: float
    """The shape's Mahalanobis distance from the mean."""
    coarseness: float
    """The size of a pixel."""
    narrowness: float
    """One over the normaliser's length; a short one magnifies every error."""
    novelty: float
    """One over the root of the number of training shapes."""
    expert_spread: float
    """The mean standard deviation that each expert would leave on its own."""
    residual_step: float
    """How far the experts would still move their points."""

    @classmethod
    def relative(cls, measured: "Evidence") -> Self:
        """From raw measurements, with lengths as shares of the extent."""
        mismatch, *ratios = (value / usual for value, usual in zip(measured, ORDINARY, strict=True))
        return cls(mismatch, *(math.log(max(0.05, min(20, ratio))) for ratio in ratios))  # NaN counts as 20.

    @property
    def expected_error(self) -> float:
        """The median estimate of the mean error, as a share of the extent."""
        return TYPICAL_ERROR * math.exp(sum(map(operator.mul, self, WEIGHTS)))

    @property
    def score(self) -> float:
        """The chance that the error is acceptable. Where nothing matches, it is low whatever else is seen."""
        excess = math.log(self.expected_error / ACCEPTABLE) + self.narrowness
        return 1 / (1 + math.exp(excess / SCATTER + 3 * max(0, self.mismatch - 0.5)))


ORDINARY = Evidence(0.2, 0.02, 0.017, 0.008, 1, 0.7, 1 / 150, 1 / USUAL_NORMALISER, 0.1, 0.62, 0.35)
"""Each measurement on a typical good fit."""
WEIGHTS = Evidence(0.0, 0.51, 0.12, 0.19, 0.09, 0.19, 0.2, 0.0, 0.16, 0.69, 0.41)
"""From a regression of the log error on the evidence, over held-out photos and X-rays."""
