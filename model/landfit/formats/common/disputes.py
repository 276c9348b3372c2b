"""When two placings of a point are two answers, of which a mean would be neither."""

import numpy as np

from landfit.records import Box, Shape

_SHARE, _PIXELS = 0.1, 5.0


def tolerance(points: Shape) -> float:
    """How far apart two placings may lie on the object that has these points: a tenth of its size."""
    return max(_PIXELS, _SHARE * max(Box.around(points)[2:])) if np.isfinite(points).any() else _PIXELS
