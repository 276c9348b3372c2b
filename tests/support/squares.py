"""Labelled squares with sides of 100 pixels, on which an error in pixels is an error in percent."""

from pathlib import Path

import numpy as np

from landfit.records import Instance, Labelled, Sample, Scheme

SQUARE = np.array([[0.0, 0.0], [100.0, 0.0], [100.0, 100.0], [0.0, 100.0]])
SCHEME = Scheme("square", tuple("abcd"), {"top": (0, 1), "bottom": (2, 3)}, normaliser=(0, 1))


def square(image, shape=SQUARE, **fields):
    instance = Instance.from_shape(shape)
    return Labelled(Sample(Path("/", str(image)), (instance,), fields, str(image)), instance)


def moved(*distances):
    """One square for each distance, moved that far to the right; NaN gives no shape."""
    return np.array([SQUARE + distance * np.array([1, 0]) for distance in distances])
