"""When a rejected task is refitted, and which fit it returns with.

A plain rejection gains only from what the models learn, as in Algorithm 1 of Sagonas et al. (2013): each
round's accepted fits retrain the models, and those refit the rest.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landfit.metrics import box_size, nearly_same
from landfit.records import Box, Fit, Instance, PointState
from landloop.loop.history import History
from landloop.loop.records import Instances, Prediction, Scope
from landloop.loop.training import TrainingState

ROUND_GROWTH, ROUND_LABELS = 0.25, 5
"""In mid-round a plain rejection is tried again after this share of new labels, and at least this many."""
IDLE_SECONDS = 600.0
"""With no review for this long the round is over: a task that someone left open can't stall it."""
REFITS = 2
"""After so many rejected refits, a task asks for correction by hand. Further refits save nothing."""
CLOSE = 0.1
"""Fits that are farther apart, as a share of the object's size, found different things.
Closer ones are averaged, since the model's expectation of which is better can be wrong."""
CLEARLY_BETTER = 0.8
"""A fit that far away needs this ratio of expected errors. With a higher one, it is as often worse."""


class Waiting(NamedTuple):
    """A task that has no answer yet. The first fields are those of its `TaskState`."""

    task: int
    urgent: bool
    tried: int
    person_learned: bool = False
    """Its person's model has been retrained since its last try."""


@dataclass(frozen=True)
class Round:
    """The state of the project that the waiting tasks belong to."""

    training: TrainingState
    label_version: int
    """Of the newest model."""
    remaining: int
    """Fits that wait for a verdict, and so may yet teach the models something."""
    last_review_at: float


class Plan(NamedTuple):
    tasks: list[int]
    final: bool = False
    """They return even if they get no better fit."""


def plan_refits(waiting: Sequence[Waiting], state: Round, now: float) -> Plan:
    """Which of the tasks that are not urgent to refit now."""
    idle = now - state.last_review_at >= IDLE_SECONDS
    round_over = (idle or not state.remaining) and state.training.settled

    def worth_trying(task: Waiting) -> bool:
        new = state.label_version - task.tried
        enough = 1 if round_over else max(ROUND_LABELS, ROUND_GROWTH * (state.training.labels - new))
        return new >= (1 if task.person_learned else enough)

    tries = [task.task for task in waiting if worth_trying(task)]
    return Plan(tries) if tries or not round_over else Plan([task.task for task in waiting], final=True)


def reopened(hint: Instance, rejected: Iterable[Prediction]) -> Instance:
    """Without the absences that only a model has claimed, so that a refit decides them anew.

    A point that a person deleted was in one of the `rejected` predictions.
    """
    shown = [fit.states for each in rejected for fit in each.instances if fit.id == hint.id]
    claimed = (np.array([hint.states, *shown]) == PointState.ABSENT).all(axis=0) & bool(shown)
    return hint.replace(states=np.where(claimed, np.uint8(PointState.UNLABELLED), hint.states))


class Answer(NamedTuple):
    instances: Instances
    scope: Scope
    by_hand: bool = False


def answer(history: History, shown: Prediction | None, refit: Answer, *, final: bool) -> Answer | None:
    """What a task returns with: the best fit that we have. None if it should go on waiting for a better.

    `shown` is the rejected prediction, or a later one that already answers the rejection.
    """
    if history.answers and history.hints and not (history.touched and refit.instances):
        return Answer(history.hints, Scope.REVIEW)
    if history.answers or not history.rejections or shown is None:
        return refit
    answered = shown.request == history.request
    by_hand = history.rounds > REFITS or (answered and shown.by_hand)
    if refit.instances and (history.touched or not history.hints):
        return refit._replace(by_hand=by_hand)

    # A review has the point states that the person set, and only the prediction has the scores.
    scored = {each.id: each for each in shown.instances}
    rejected = tuple(
        scored.get(hint.id, hint).replace(shape=hint.shape, states=hint.states, placed=hint.placed)
        for hint in history.hints
    )
    held = shown.instances if answered else rejected or shown.instances
    fits = {each.id: each for each in refit.instances}
    best = tuple(better_of(each, fits.get(each.id, each)) for each in held)
    new = any(not nearly_same(one.shape, other.shape) for one, other in zip(best, held, strict=True))
    if not (new or final or by_hand):
        return None
    return Answer(best, shown.scope if best == held else refit.scope, by_hand or not (new or answered))


def better_of(held: Instance, refit: Instance) -> Instance:
    """The fit that we hold, unless the refit is expected to be better.

    Then, if they lie close, it is their inverse-variance weighted mean: an expectation can be wrong, and
    the mean is far less often much worse than the fit that it replaces.
    """
    before, after = _expected_error(held), _expected_error(refit)
    if not after < before:
        return held
    step = np.nan_to_num(held.shape - refit.shape)
    if np.linalg.norm(step, axis=1).mean() > CLOSE * box_size(refit.shape):
        return refit if after <= CLEARLY_BETTER * before else held
    return refit.replace(shape=refit.shape + step / (1 + (before / after) ** 2))


def _expected_error(fit: Instance) -> float:
    """As a share of the object's size, so that a fit gains nothing by shrinking."""
    if not isinstance(fit, Fit) or fit.uncertainty is None or not fit.known.any():
        return np.inf
    return max(float(np.nanmean(fit.uncertainty)) / np.nan_to_num(box_size(fit.shape), nan=1), 1e-9)


def same_object(one: Instance, other: Instance) -> bool:
    """Whether the middle of either lies within the other's box."""

    def inside(instance: Instance, box: Box) -> bool:
        offset = np.nanmean(instance.shape, axis=0) - box[:2]
        return bool(((offset >= 0) & (offset <= box[2:])).all())

    return inside(one, other.box or Box.around(other.shape)) or inside(
        other, one.box or Box.around(one.shape)
    )
