"""How far a fitted shape is from the truth. Errors are percentages of the object's size."""

import numpy as np

from landfit.records import Box, Scheme, Shape

NEARLY = 0.01  # Two shapes this close, as a fraction of their size, count as the same.


def box_size(truth: Shape) -> float:
    """The square root of the points' bounding-box area; NaN when no two points are apart."""
    if not np.isfinite(truth).any():
        return np.nan
    box = Box.around(truth)
    return box.size or max(box.width, box.height) or np.nan


def object_size(truth: Shape, scheme: Scheme) -> float:
    """The normaliser pair's distance, or `box_size` when the scheme or this shape has no such pair."""
    if scheme.normaliser:
        first, second = scheme.normaliser
        if (distance := float(np.hypot(*(truth[first] - truth[second])))) > 0:
            return distance
    return box_size(truth)


def shape_error(fitted: Shape, truth: Shape, scheme: Scheme) -> float:
    """The mean error of the points that both shapes have; NaN when there is none."""
    errors = np.linalg.norm(fitted - truth, axis=1) * (100 / object_size(truth, scheme))
    known = errors[np.isfinite(errors)]
    return float(known.mean()) if known.size else np.nan


def nearly_same(shape: Shape, other: Shape) -> bool:
    """Whether the points that both have are on average within 1% of the first one's `box_size`."""
    gaps = np.linalg.norm(shape - other, axis=1)
    known = gaps[np.isfinite(gaps)]
    return bool(known.size and known.mean() <= NEARLY * np.nan_to_num(box_size(shape)))
