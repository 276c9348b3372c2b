"""How good a fit is likely to be, from measurements that need no truth.

The log of each point's error is modelled as linear in the evidence, with logistic noise. The weights are from
regressions over held-out training rows of faces, X-rays, animals, fossils and athletes together.
"""

import math
import operator
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.geometry import corners, extent
from landfit.records import Box, Doubles, Fit

TYPICAL_ERROR = 0.0225  # The mean point error of a fit whose evidence is ordinary, as a share of the extent.
ACCEPTABLE = 0.04
"""The mean error up to which a fit is taken to be accepted, as a share of the object's size."""
USUAL_NORMALISER = 0.6  # The normaliser's length as a share of the extent, where a scheme has none.
ORDINARY_GAP = 0.02
SCATTER = 0.14  # The logistic scale of the true log mean error round its estimate.
CHANCES = 9  # Points err together, so a shape counts as at most this many independent points.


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


ORDINARY = Evidence(0.2, 0.02, 0.017, 0.008, 1, 0.7, 1 / 150, 1 / USUAL_NORMALISER, 0.1, 0.62, 0.35)
"""Each measurement on a typical good fit."""
WEIGHTS = Evidence(0.0, 0.51, 0.12, 0.19, 0.09, 0.19, 0.2, 0.0, 0.16, 0.69, 0.41)
"""From a regression of the log error on the evidence, over held-out photos and X-rays."""


class Agreement(NamedTuple):
    """What follows `Evidence` in a fit's evidence. All are 0 where the deformable model fitted alone."""

    sighted: float = 0
    """1 if the pretrained detector took part."""
    disagreement: float = 0
    """The log of the mean gap between the two fitters, against an ordinary one."""
    unlikeness: float = 0
    """How much less than usual the backbone's features look like the object's."""

    @classmethod
    def of(cls, gaps: Doubles, unlikeness: float) -> Self:
        """From the gaps between the fitters' points, as shares of the object's size."""
        return cls(1, math.log(gaps.mean() / ORDINARY_GAP + 0.05), unlikeness)


def deformable_errors(
    evidence: Evidence, spread: Doubles, misfit: Doubles, steps: Doubles, variability: Doubles
) -> Doubles:
    """Each point's expected error, as a share of the extent.

    A point does worse than its fit's others where its posterior is wide, its patch is unusual, its expert
    would still move it, or it strays far from its mean place.
    """
    own = (spread / spread.mean()) ** 0.83 * ((misfit + 1e-3) / (misfit.mean() + 1e-3)) ** 0.36
    own *= ((steps + 0.1) / 0.45) ** 0.11 * (variability / 0.04) ** 0.23
    return np.asarray(1.05 * evidence.expected_error * math.exp(0.18 * evidence.mismatch) * own)


def fused_errors(
    own: Doubles, gaps: Doubles, spread: Doubles, tested: Doubles, agreement: Agreement
) -> Doubles:
    """The same for fused points, from the deformable model's own estimate, the gap between the fitters, the
    spread of the detector's votes, and the errors on held-out labels."""
    logs = np.log([own + 1e-6, gaps + 0.01, spread + 0.005, tested])
    weighted = (0.32, 0.27, 0.22, 0.48) @ logs - 0.22 * np.log(spread.mean() + 0.005)
    return np.asarray(np.exp(0.42 + weighted + 0.98 * agreement.unlikeness))


def evidence_of(fit: Fit) -> Evidence:
    return Evidence(*fit.evidence[: len(Evidence._fields)])


def expected_error(fit: Fit) -> float:
    """The mean, as a share of the shape's extent, or of its box's if it is one point."""
    size = extent(corners(fit.box) if fit.box and len(fit.shape) == 1 else fit.shape)
    return float(np.nanmean(np.asarray(fit.uncertainty))) / max(size, 1e-6)


def scored(fit: Fit, normaliser: tuple[int, ...]) -> Fit:
    """With its score: the chance that the mean error is acceptable and that no point is misplaced."""
    size = math.dist(*fit.shape[list(normaliser)]) if normaliser else math.nan
    size = size if size > 0 else extent(corners(fit.box or Box.around(fit.shape)))
    excess = math.log(np.mean(np.asarray(fit.uncertainty)[fit.known]) / (ACCEPTABLE * size) + 1e-9)
    placed = np.prod(fit.confidence[fit.known]) ** min(1, CHANCES / fit.known.sum())
    return fit.replace(score=float(placed / (1 + math.exp(min(excess / SCATTER, 50)))))
