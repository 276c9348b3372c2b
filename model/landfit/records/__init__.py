"""The immutable records that every other package speaks.

A shape is an (N, 2) array of x, y in pixels of the upright image, with (0, 0) at the centre of the
top-left pixel. A point with no position is NaN.
"""

from landfit.records.dataset import Dataset, Sample
from landfit.records.instance import MAX_COORDINATE, Box, Fit, Instance, PointState, Shape
from landfit.records.scheme import Contour, Scheme

__all__ = [
    "MAX_COORDINATE",
    "Box",
    "Contour",
    "Dataset",
    "Fit",
    "Instance",
    "PointState",
    "Sample",
    "Scheme",
    "Shape",
]
