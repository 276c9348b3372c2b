"""One object in one image."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landfit.records.arrays import Shape

MAX_COORDINATE = 1e6  # In pixels. No image is this large, so a coordinate or a size beyond it is a mistake.
TOLERANCE, TOLERANCE_PIXELS = 0.05, 3.0  # A share of the object's diagonal, and the least in pixels.
MEDIAN_ERROR, SCATTER = 0.85, 0.4
"""A point's log error is logistic, with this median, as a share of its uncertainty, and this scale."""


class PointState(IntEnum):
    """What is known of a point. Only occluded and visible points have a position."""

    UNLABELLED = 0
    ABSENT = 1
    OCCLUDED = 2
    VISIBLE = 3


class Box(NamedTuple):
    """A rectangle in the coordinates of shapes."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, shape: Shape) -> Self:
        """The tight box of the points that have a position."""
        low, high = np.nanmin(shape, axis=0), np.nanmax(shape, axis=0)
        return cls(*low.tolist(), *(high - low).tolist())

    @property
    def size(self) -> float:
        """The root of its area."""
        return float(np.sqrt(self.width * self.height))

    def touches(self, width: int, height: int) -> bool:
        """Whether any of it lies in an image of that size."""
        return -0.5 - self.width <= self.x <= width - 0.5 and -0.5 - self.height <= self.y <= height - 0.5


def tolerance(shape: Shape) -> float:
    """How far apart two placings of one of a shape's points may lie, and still be one answer."""
    diagonal = float(np.hypot(*Box.around(shape)[2:])) if np.isfinite(shape).any() else 0
    return max(TOLERANCE_PIXELS, TOLERANCE * diagonal)


@dataclass(frozen=True, eq=False)
class Instance:
    """A shape, with each point's `PointState` and whether a person placed it."""

    shape: Shape
    states: NDArray[np.uint8]
    placed: NDArray[np.bool_]
    id: str = ""
    box: Box | None = None
    score: float | None = None
    """From 0 to 1, on a model's proposal: the chance that a person would accept it."""
    source: str = field(default="", compare=False)
    """Where it was read, as `file:line`, for messages."""
    likelihoods: NDArray[np.float64] | None = None
    """Each point's confidence as a file gave it."""

    @classmethod
    def from_shape(cls, shape: ArrayLike, *, placed: bool = True, **details: Any) -> Self:
        """An instance whose finite points are visible and whose other points are absent."""
        points = np.array(shape, dtype=np.float64).reshape(-1, 2)
        known = np.isfinite(points).all(axis=1)
        points[~known] = np.nan
        states = np.where(known, PointState.VISIBLE, PointState.ABSENT).astype(np.uint8)
        return cls(points, states, np.logical_and(known, placed), **details)

    @property
    def known(self) -> NDArray[np.bool_]:
        """Which points have a position."""
        return self.states >= PointState.OCCLUDED

    @property
    def confidence(self) -> NDArray[np.float64]:
        """How sure a model was of each point, from 0 to 1; NaN where that is not known."""
        return np.full(len(self.shape), np.nan) if self.likelihoods is None else self.likelihoods

    @property
    def overall_confidence(self) -> float | None:
        """Its score or, without one, its points' mean confidence; None if it has neither."""
        if self.score is not None:
            return self.score
        stated = self.confidence[self.known & np.isfinite(self.confidence)]
        return float(stated.mean()) if len(stated) else None

    def reordered(self, indices: NDArray[np.intp]) -> "Instance":
        """The points at `indices` (see `Scheme.indices_in`); -1 gives a point that is not yet labelled."""
        found, confidence = indices >= 0, self.confidence
        return Instance(
            np.where(found[:, None], self.shape[indices], np.nan),
            np.where(found, self.states[indices], PointState.UNLABELLED).astype(np.uint8),
            found & self.placed[indices],
            self.id,
            self.box,
            self.score,
            self.source,
            np.where(found, confidence[indices], np.nan) if np.isfinite(confidence).any() else None,
        )

    def replace(self, **changes: Any) -> Self:
        return replace(self, **changes)


@dataclass(frozen=True, eq=False)
class Fit(Instance):
    """An instance that a model proposed."""

    uncertainty: NDArray[np.float64] | None = None
    """Each point's expected error in pixels."""
    evidence: tuple[float, ...] = ()
    """The measurements behind the score, from which a project learns a score of its own."""

    @property
    def confidence(self) -> NDArray[np.float64]:
        """Each point's chance of lying within `tolerance` of its true place."""
        if self.uncertainty is None:
            return super().confidence
        odds = (MEDIAN_ERROR * self.uncertainty / tolerance(self.shape)) ** (1 / SCATTER)
        return np.asarray(1 / (1 + odds))
