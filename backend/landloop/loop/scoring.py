"""The chance that a fit will be accepted, learned from a project's own reviews."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from landfit.records import Fit
from landloop.loop.records import Prediction, Review, Verdict

ENOUGH_REVIEWS = 10
REVIEWS_LEARNED_FROM = 300
SUREST = 1e-4
STIFFNESS = 4.0
"""The pull toward the model's own score, worth about 16 reviews."""
_JUDGED = (Verdict.ACCEPTED, Verdict.CORRECTED, Verdict.REJECTED)


@dataclass(frozen=True)
class Calibration:
    """Weights on a fit's evidence. With none, the model's own score stands."""

    weights: tuple[float, ...] = ()

    def apply(self, fit: Fit) -> Fit:
        """The model's own score joins the evidence as log odds, first, for later calibrations to read."""
        own = min(max(fit.score or 0.0, SUREST), 1 - SUREST)
        fit = fit.replace(evidence=(math.log(own / (1 - own)), *fit.evidence))
        features = _features(fit)
        if len(features) != len(self.weights) or not np.isfinite(features).all():
            return fit
        return fit.replace(score=float(_sigmoid(features @ self.weights)))


def calibrate_on(reviewed: Iterable[tuple[Review, Prediction | None]]) -> Calibration:
    """Learn from reviews, newest first, each with its prediction. The worst fit in one decides its fate."""
    fits, accepted = [], []
    for review, prediction in reviewed:
        worst = min(
            prediction.instances if prediction else (), key=lambda instance: instance.score or 0, default=None
        )
        if isinstance(worst, Fit) and review.verdict in _JUDGED:
            fits.append(worst)
            accepted.append(review.verdict is not Verdict.REJECTED and not review.touched)
    return calibrate(fits, accepted)


def calibrate(fits: Sequence[Fit], accepted: Sequence[bool]) -> Calibration:
    """Logistic regression on fits that went through `apply`, newest first, pulled toward their own scores."""
    rows = [(_features(fit), verdict) for fit, verdict in zip(fits, accepted, strict=True) if fit.evidence]
    rows = [row for row in rows if len(row[0]) == len(rows[0][0]) and np.isfinite(row[0]).all()]
    if len(rows) < ENOUGH_REVIEWS:
        return Calibration()
    features, outcomes = np.array([row[0] for row in rows]), np.array([row[1] for row in rows])
    centre, spread = features.mean(axis=0), features.std(axis=0)
    spread[spread < 1e-6] = 1
    centre[0], spread[0] = 0, 1
    standard = (features - centre) / spread
    prior = np.zeros(features.shape[1])
    prior[:2] = centre[1], spread[1]
    stiffness = np.full(len(prior), STIFFNESS)
    stiffness[0] = 0.2
    weights = prior.copy()
    for _ in range(20):  # Newton's method, with steps kept short enough not to overshoot.
        chance = _sigmoid(standard @ weights)
        gradient = standard.T @ (chance - outcomes) + stiffness * (weights - prior)
        hessian = (standard.T * chance * (1 - chance)) @ standard + np.diag(stiffness)
        step = np.linalg.solve(hessian, gradient)
        weights -= step / max(1.0, float(np.abs(step).max()))
    weights /= spread
    weights[0] -= weights @ centre
    return Calibration(tuple(weights.tolist()))


def _features(fit: Fit) -> NDArray[np.float64]:
    return np.array([1.0, *fit.evidence])


def _sigmoid(odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(0.5 + 0.5 * np.tanh(odds / 2))
