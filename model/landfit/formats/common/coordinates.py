"""What a file's numbers mean: markers of missing points, visibility flags and fractions of the image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from landfit.records import MAX_COORDINATE, PointState, Shape

MARKERS = (0, -1, -99, -999, -9999)
"""A point whose x and y are both one of these is missing."""
MARKED = "Points marked as missing, read as absent"
OCCLUDED, VISIBLE = 1, 2
"""COCO's flags. 0 is a missing point, and a fraction is a confidence."""
_LEAST_CONFIDENCE = 0.5
_LARGEST_FRACTION = 3


@dataclass(frozen=True)
class Convention:
    """How a format's numbers differ from ours."""

    origin: int = 0
    """The coordinate of the first pixel's centre."""
    y_up: bool = False
    """Whether y runs up from the image's bottom. Then any negative coordinate marks a missing point."""
    fractions: bool = False
    """Whether coordinates are fractions of the image, from edge to edge."""
    occludes: bool = False
    """Whether flag 1 means occluded even if no flag is 2. In many sets it means only "labelled"."""
    ours: bool = False
    """Whether we wrote the file and flagged its missing points, so that each number is what it seems."""


class Coordinates:
    """All the shapes of one file, from an (objects, points, 3 or 4) array of x, y, flag and confidence."""

    def __init__(self, values: NDArray[np.float64], convention: Convention) -> None:
        places, flags = values[..., :2], values[..., 2]
        x, y = places[..., 0], places[..., 1]
        on_marker = x == y
        on_marker[on_marker] = [each in MARKERS for each in x[on_marker].tolist()]
        if convention.y_up:
            on_marker |= (x < 0) | (y < 0)
        marked = on_marker & (not convention.ours)
        empty, off = np.isnan(x) & np.isnan(y), flags < _LEAST_CONFIDENCE
        known = ~(empty | marked | off)
        occludes = convention.occludes or convention.ours or (flags == VISIBLE).any()
        places[~known] = np.nan

        self.places = places
        self.states = np.full(known.shape, PointState.ABSENT, np.uint8)
        self.states[known] = PointState.VISIBLE
        self.states[known & (flags == OCCLUDED) & occludes] = PointState.OCCLUDED
        self.states[~known.any(axis=1)] = PointState.UNLABELLED
        self._confidences = _confidences(values, known)
        self.markers: list[int] = (marked & (flags != 0)).sum(axis=1).tolist()
        """For each object, how many points a marker made absent."""
        self.flagged: list[int] = (off & ~empty & ~on_marker).sum(axis=1).tolist()
        """And how many had a position, but were flagged as missing."""

        sizes = np.abs(places)
        largest = np.fmax.reduce(sizes, axis=(1, 2), initial=0)
        small = (largest <= _LARGEST_FRACTION) & ((sizes <= 1).sum(axis=(1, 2)) > known.sum(axis=1))
        small[small] = (places[small] % 1 > 0).any(axis=(1, 2)) & (not convention.ours)
        self.fractions = convention.fractions or 2 * small.sum() > known.any(axis=1).sum()
        self.centred = 4 * (places < 0).sum() > 2 * known.sum()
        """Whether so many are negative that they can't be places in an image."""

        self.faults: dict[int, str] = {}
        """By object, why it can't be right."""
        if not self.fractions:
            self._refuse(small, "its points look like fractions of the image, but others are in pixels")
        elif not convention.ours:
            self._refuse(largest > _LARGEST_FRACTION, "its points are in pixels, not fractions of the image")
        self._refuse(largest > MAX_COORDINATE, "a coordinate is too large")
        for row, point in np.argwhere(known & (np.isnan(x) != np.isnan(y))).tolist():
            self.faults[row] = f"point {point} has only one of x and y"

    def confidences(self, row: int) -> NDArray[np.float64] | None:
        """Of one object's points, if the file gives any."""
        if self._confidences is None or np.isnan(self._confidences[row]).all():
            return None
        return np.asarray(self._confidences[row])

    def _refuse(self, which: NDArray[np.bool_], cause: str) -> None:
        self.faults |= dict.fromkeys(np.flatnonzero(which).tolist(), cause)


def _confidences(values: NDArray[np.float64], known: NDArray[np.bool_]) -> NDArray[np.float64] | None:
    """Those stated as such, or else flags that are fractions. A network's peak may be a little over 1."""
    stated, flags = values[..., -1], values[..., 2]
    if values.shape[-1] > 3 or ((flags > 0) & (flags < 1)).any():
        return np.where(known, stated.clip(0, 1), np.nan)
    return None


def mean_confidence(points: NDArray[np.float64]) -> float | None:
    """From rows of x, y, flag and confidence, the score of a prediction that has none of its own."""
    values = [min(1, each) for each in points[:, 3].tolist() if each >= 0]
    return sum(values) / len(values) if values else None


def off_markers(shape: Shape) -> Shape:
    """The shape to write: a point that lies on a marker moves by the last decimal, to be read back."""
    if not (shape < 1e-4).any():
        return shape
    x, y = shape.round(4).T
    return np.column_stack([np.where((x == y) & np.isin(x, MARKERS), x + 1e-4, x), y])
