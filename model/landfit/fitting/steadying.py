"""Keeping a refit from jumping: it searches anew, and may miss the pose that the shown shape had found."""

import numpy as np

from landfit.fitting.geometry import distances, extent
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.protocol import Fitter
from landfit.fitting.scoring import expected_error
from landfit.fitting.shapes.guides import Guide
from landfit.records import Fit, Shape

JUMP = 0.1  # A refit has jumped if its points move this far on average, as a share of the shape's extent.
GAIN = 2  # The shown pose stays if its expected error is so many times smaller.


def steadied(fitter: Fitter, image: Pyramid, refit: Fit, shown: Shape, pins: Shape | None) -> Fit:
    """The refit, unless it has jumped and the shown shape refines to a much surer fit."""
    moves = distances(refit.shape, shown)
    if np.isfinite(moves).sum() < 3 or not np.nanmean(moves) > JUMP * (size := extent(shown)) > 0:
        return refit
    stayed = fitter.fit_from(image, Guide(shown, np.full(len(shown), (JUMP * size) ** 2), size), pins)
    return stayed if GAIN * expected_error(stayed) < expected_error(refit) else refit
