"""The immutable records that every other package speaks.

A shape is an (N, 2) array of x, y in pixels of the upright image, with (0, 0) at the centre of the
top-left pixel. A point with no position is NaN.
"""

from landfit.records.arrays import Complexes, Doubles, Floats, Indices, Mask, Pixels, Shape, Size
from landfit.records.dataset import Dataset, Labelled, Sample
from landfit.records.instance import MAX_COORDINATE, Box, Fit, Instance, PointState, tolerance
from landfit.records.scheme import Contour, Curve, Scheme

__all__ = [
    "MAX_COORDINATE",
    "Box",
    "Complexes",
    "Contour",
    "Curve",
    "Dataset",
    "Doubles",
    "Fit",
    "Floats",
    "Indices",
    "Instance",
    "Labelled",
    "Mask",
    "Pixels",
    "PointState",
    "Sample",
    "Scheme",
    "Shape",
    "Size",
    "tolerance",
]
