"""Points that were placed on an image of another size than the one that is here."""

import math

import numpy as np

from landfit.records import Box, Instance, Shape, Size


def overflows(shape: Shape, size: Size) -> bool:
    """Whether too many points lie beyond this size for them to have been placed on such an image."""
    return bool(4 * (shape > size).any(axis=1).sum() > np.isfinite(shape[:, 0]).sum())


def turned(instance: Instance, size: Size, orientation: int) -> Instance:
    """The instance on the upright image, from a tool that ignored an EXIF orientation of 5 to 8."""
    mirrored = [orientation in (6, 7), orientation in (7, 8)]
    points = _with_corners(instance)[:, ::-1]
    return _moved(instance, np.where(mirrored, np.subtract(size, 1) - points, points))


def resized(instance: Instance, stated: Size, size: Size) -> Instance:
    """The instance on a larger or smaller copy of its image."""
    across, down = np.divide(size, stated)
    if not math.isclose(across, down, rel_tol=0.01 + 1 / min(*size, *stated)):
        raise ValueError("its image is {} x {}, but was annotated at {} x {}".format(*size, *stated))
    return _moved(instance, (_with_corners(instance) + 0.5) * (across, down) - 0.5)


def _with_corners(instance: Instance) -> Shape:
    return np.vstack([instance.shape, np.cumsum(np.reshape(instance.box or [0] * 4, (2, 2)), axis=0)])


def _moved(instance: Instance, points: Shape) -> Instance:
    return instance.replace(shape=points[:-2], box=instance.box and Box.around(points[-2:]))
