"""A person who knows the truth, and does no more than it takes to bring a fit near enough to it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from landfit.evaluation.objects import size_of
from landfit.fitting.geometry import spread_out
from landfit.metrics import object_size
from landfit.records import Box, Doubles, Indices, Instance, PointState, Scheme, Shape
from landloop.engine.correcting import Corrector

FIRST_CLICKS = 3


class Habit(StrEnum):
    LIVE = "live"
    """In the editor: drag the worst point, see the refit, and go on until the fit is acceptable."""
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
    every_point: bool = False
    """The threshold holds for each point, in percent of the object's diagonal, and none may be invented."""

    def error(self, shape: Shape, truth: Instance) -> float:
        """Over the points that the truth has; infinite if the shape lacks one of them."""
        return float(self._errors(shape, truth).sum() / truth.known.sum())

    def respond(self, fit: Instance | None, truth: Instance, *, by_hand: bool = False) -> Response:
        """What they make of a fit, or of an image that has none."""
        may_reject = not by_hand and self.habit not in (Habit.LIVE, Habit.PEERS)
        shown, marks = self._without_invented(fit or _nothing(truth, PointState.ABSENT), truth)
        needed = self._to_drag(shown.shape, truth)
        if fit is None and may_reject:
            known = np.flatnonzero(truth.known)
            dragged = known[spread_out(truth.shape[known], FIRST_CLICKS)]
        elif may_reject and self.habit is not Habit.CORRECT:
            dragged = needed[: self.pins if self.habit is Habit.PINS else 0]
        else:
            dragged = needed
        return Response(_dragged(shown, dragged, truth), len(dragged) + marks, len(dragged) < len(needed))

    def correct_live(self, fit: Instance | None, truth: Instance, corrector: Corrector) -> Response:
        """With no fit they first click on the object, which counts as a drag."""
        clicked = None if fit else corrector.at(*np.nanmean(truth.shape, axis=0), insist=True)
        shown, drags = fit or clicked or _nothing(truth, PointState.UNLABELLED), int(clicked is not None)
        while True:
            shown, marks = self._without_invented(shown, truth)
            drags += marks
            if not len(worst := self._to_drag(shown.shape, truth)[:1]):
                break
            shown, drags = corrector.refit(_dragged(shown, worst, truth)), drags + 1
        states = np.maximum(shown.states, np.uint8(PointState.ABSENT))  # The editor leaves no point unsaid.
        return Response(Instance(shown.shape, states, shown.placed, shown.id or "0"), drags, False)

    def _without_invented(self, fit: Instance, truth: Instance) -> tuple[Instance, int]:
        """With the points that the truth lacks marked absent, if they mind those; and how many that were."""
        invented = fit.known & ~truth.known & self.every_point
        shape = np.where(invented[:, None], np.nan, fit.shape)
        states = np.where(invented, np.uint8(PointState.ABSENT), fit.states)
        return fit.replace(shape=shape, states=states), int(invented.sum())

    def _to_drag(self, shape: Shape, truth: Instance) -> Indices:
        """The points that must go to the truth for the error to be acceptable, worst first."""
        errors = self._errors(shape, truth)
        best_first = np.argsort(errors, kind="stable")
        left = errors[best_first] if self.every_point else np.cumsum(errors[best_first]) / truth.known.sum()
        return best_first[np.flatnonzero(left > self.threshold)[::-1]]

    def _errors(self, shape: Shape, truth: Instance) -> Doubles:
        diagonal = float(np.hypot(*Box.around(truth.shape)[2:]))
        size = diagonal if self.every_point else object_size(truth.shape, self.scheme)
        errors = np.linalg.norm(shape - truth.shape, axis=1) * 100 / (size if size > 0 else size_of(truth))
        return np.where(truth.known, np.nan_to_num(errors, nan=np.inf), 0.0)


def _nothing(truth: Instance, state: PointState) -> Instance:
    nowhere = Instance.from_shape(np.full_like(truth.shape, np.nan), id="0")
    return nowhere.replace(states=np.full_like(nowhere.states, state))


def _dragged(shown: Instance, points: Indices, truth: Instance) -> Instance:
    shape, states = shown.shape.copy(), shown.states.copy()
    shape[points], states[points] = truth.shape[points], PointState.VISIBLE
    return Instance(shape, states, shown.placed | np.isin(np.arange(len(shape)), points), shown.id)
