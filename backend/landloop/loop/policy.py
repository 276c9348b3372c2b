"""When to retrain, when to refit a rejected task, and when it may go back in the queue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from landfit.metrics import nearly_same
from landloop.loop.records import Instances, Review
from landloop.loop.reviews import Standing

QUIET_SECONDS = 2.0
"""Reviews closer together than this are one burst, and make one retraining."""
LONGEST_BURST_SECONDS = 20.0
RETRY_SECONDS = 15.0
FULL_RETRAIN_GROWTH = 0.5
"""The locator and initialiser retrain when this share of the labels is new to them."""
ROUND_GROWTH, ROUND_LABELS = 0.25, 5
"""A plain rejection waits for this share of new labels, and at least this many."""
IDLE_SECONDS = 600.0
"""With no review for this long, rejections stop waiting: a task that someone left open can't stall them."""
REFITS = 2
NEXT_TASK_SECONDS = 5.0


class Retrain(Enum):
    QUICK = auto()
    """Only the appearance and shape models, which takes a fraction of a second."""
    FULL = auto()


@dataclass(frozen=True)
class Learning:
    """How far a project's models are behind its labels."""

    labels: int
    has_model: bool
    unlearned: int
    """Label changes that the newest model has not seen."""
    since_full: int = 0
    """Label changes since the last full retrain."""
    tainted: bool = False
    """A label that the last full retrain could use has been withdrawn."""
    requested: bool = False
    first_change_at: float = 0.0
    last_change_at: float = 0.0
    running: bool = False
    unfinished: bool = False
    """The last retrain failed or was lost."""
    failures: int = 0
    """Retrains that have failed in a row, the last at `failed_at`."""
    failed_at: float = 0.0

    @property
    def settled(self) -> bool:
        """No better model is on its way."""
        return not self.running and (not self.labels or not self.unlearned or self.failures > 0)


def plan_training(state: Learning, now: float) -> Retrain | None:
    if state.running or not state.labels:
        return None
    if state.requested:
        return Retrain.FULL
    if state.failures and now < state.failed_at + RETRY_SECONDS * 2 ** min(state.failures - 1, 6):
        return None
    if not state.has_model or state.unfinished:
        return Retrain.FULL
    in_burst = now - state.last_change_at < QUIET_SECONDS
    if not state.unlearned or (in_burst and now - state.first_change_at < LONGEST_BURST_SECONDS):
        return None
    grown = state.since_full >= FULL_RETRAIN_GROWTH * state.labels
    return Retrain.FULL if grown or state.tainted else Retrain.QUICK


@dataclass(frozen=True)
class Waiting:
    """A rejected or blank task that has no answer yet."""

    task: int
    pinned: bool
    clock: int
    """How many label changes the model of the rejected fit had learned from."""
    person_learned: bool = False
    """Its person's model has been retrained since."""


@dataclass(frozen=True)
class Round:
    """The state of the project that the waiting tasks belong to."""

    learning: Learning
    clock: int
    """How many label changes the newest model has learned from."""
    unreviewed: int
    last_review_at: float


def plan_refits(waiting: Iterable[Waiting], state: Round, now: float) -> list[Waiting]:
    """The waiting tasks to refit now."""
    nothing_else = not state.unreviewed or now - state.last_review_at >= IDLE_SECONDS
    round_over = nothing_else and state.learning.settled

    def learned(task: Waiting) -> bool:
        new = state.clock - task.clock
        return task.person_learned or new >= max(ROUND_LABELS, ROUND_GROWTH * (state.learning.labels - new))

    return [task for task in waiting if task.pinned or round_over or learned(task)]


def out_of_tries(standing: Standing) -> bool:
    return standing.rounds > REFITS


def needs_hand(refit: Instances, standing: Standing, rejected: Iterable[Instances]) -> bool:
    """Whether a refit must go out with the request to correct it by hand. New pins make any fit new."""
    if not standing.rejections:
        return False
    if out_of_tries(standing) or not refit:
        return True
    return not standing.touched and any(_same(refit, fits) for fits in rejected)


def _same(first: Instances, second: Instances) -> bool:
    return len(first) == len(second) and all(
        any(nearly_same(one.shape, other.shape) for other in second) for one in first
    )


@dataclass(frozen=True)
class Whereabouts:
    """The signs that the author of a review has left its task."""

    reviewed_since: bool
    """They have reviewed another task."""
    alone: bool
    """Nobody else has reviewed anything lately."""
    opened_others_at: Sequence[float] = ()
    """When Label Studio asked for the fits of other tasks, on someone's behalf."""


def has_moved_on(review: Review, signs: Whereabouts, grace: float, now: float) -> bool:
    """Whether the annotation can be deleted without pulling it from under its author."""
    opened_next = any(0 <= at - review.made_at <= NEXT_TASK_SECONDS for at in signs.opened_others_at)
    return signs.reviewed_since or (signs.alone and opened_next) or now - review.recorded_at >= grace
