"""A person who knows the truth, and does no more than it takes to bring a fit near enough to it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from landfit.evaluation.objects import size_of
from landfit.fitting.geometry import spread_out
from landfit.metrics import object_size
from landfit.records import Doubles, Indices, Instance, PointState, Scheme, Shape

FIRST_CLICKS = 3


class Habit(StrEnum):
    CORRECT = "correct"
    """Correct every bad fit."""
    REJECT = "reject"
    """Only accept or reject, and correct when the loop asks for it."""
    PINS = "pins"
    """Drag a few points, and reject if that was not enough."""
    PEERS = "peers"
    """Correct every bad fit, without the loop: one model, retrained when the labels have doubled."""


class Response(NamedTuple):
    instance: Instance
    drags: int
    rejected: bool


@dataclass(frozen=True)
class Annotator:
    scheme: Scheme
    habit: Habit = Habit.PINS
    threshold: float = 4.0
    """They accept a fit whose error is at most this."""
    pins: int = 2
    """How many points the PINS habit drags before it rejects."""

    def error(self, shape: Shape, truth: Instance) -> float:
        """Over the points that the truth has; infinite if the shape lacks one of them."""
        return float(self._errors(shape, truth).sum() / truth.known.sum())

    def respond(self, fit: Instance | None, truth: Instance, *, by_hand: bool = False) -> Response:
        """What they make of a fit, or of an image that has none."""
        may_reject = not by_hand and self.habit is not Habit.PEERS
        shown = fit or Instance.from_shape(np.full_like(truth.shape, np.nan), id="0")
        needed = self._to_drag(shown.shape, truth)
        if fit is None and may_reject:
            known = np.flatnonzero(truth.known)
            dragged = known[spread_out(truth.shape[known], FIRST_CLICKS)]
        elif may_reject and self.habit is not Habit.CORRECT:
            dragged = needed[: self.pins if self.habit is Habit.PINS else 0]
        else:
            dragged = needed
        shape, states = shown.shape.copy(), shown.states.copy()
        shape[dragged], states[dragged] = truth.shape[dragged], PointState.VISIBLE
        placed = shown.placed | np.isin(np.arange(len(shape)), dragged)
        return Response(Instance(shape, states, placed, shown.id), len(dragged), len(dragged) < len(needed))

    def _to_drag(self, shape: Shape, truth: Instance) -> Indices:
        """The points that must go to the truth for the error to be acceptable, worst first."""
        errors = self._errors(shape, truth)
        best_first = np.argsort(errors, kind="stable")
        too_much = np.cumsum(errors[best_first]) > self.threshold * truth.known.sum()
        return best_first[np.flatnonzero(too_much)[::-1]]

    def _errors(self, shape: Shape, truth: Instance) -> Doubles:
        size = object_size(truth.shape, self.scheme)
        errors = np.linalg.norm(shape - truth.shape, axis=1) * 100 / (size if size > 0 else size_of(truth))
        return np.where(truth.known, np.nan_to_num(errors, nan=np.inf), 0.0)
