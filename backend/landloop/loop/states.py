"""A task's state, the events that change it, and the one function that says how.

docs/architecture.md has the diagram. The ledger stores what `transition` returns, and nothing else.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, TypeAlias, assert_never

from landloop.loop.history import History
from landloop.loop.records import DONE, FLAGS, Prediction, Reason, Scope, Status


class State(StrEnum):
    # Open: in Label Studio's queue, with no review.
    FITTING = "fitting"
    """The background is to fit it, for the first time or again."""
    UNFITTED = "unfitted"
    """There is no model yet."""
    FITTED = "fitted"
    FAILED = "failed"

    # Returning. Each step is recorded once it is done, so a crash only repeats one.
    WAITING = "waiting"
    """It needs a prediction that answers its rejection or its flag."""
    ANSWERED = "answered"
    POSTED = "posted"
    """The prediction, its rank and its note are in Label Studio."""
    CLEARING = "clearing"
    """We intend to delete its annotations. This step alone is recorded first."""

    RETURNED = "returned"
    """It is in the queue again."""
    PARKED = "parked"
    SKIPPED = "skipped"
    RESTORING = "restoring"
    """It is finished, and its annotation is to be written back to Label Studio."""
    FINISHED = "finished"
    DELETED = "deleted"


OPEN = (State.FITTING, State.UNFITTED, State.FITTED, State.FAILED)
RETURNING = (State.WAITING, State.ANSWERED, State.POSTED, State.CLEARING)
SETTLED = (State.RESTORING, State.FINISHED)
"""Its work trains and is exported."""
REFITTED = (Reason.REJECTED, Reason.BLANK)
"""A task that returns for one of these has a new fit, which a sheet may show."""

NOTES = {
    Reason.BY_HAND: "Please correct by hand",
    Reason.BLANK: "This came back because it was submitted blank. Place its points, or mark it unusable.",
    Reason.FLAGGED: "Flagged in a check. Please correct it.",
    Reason.DISPUTED: "Two people's answers to this task disagree. Please settle it.",
    Reason.REPLACED: "The image was replaced after this task was finished. Please do it again.",
    Reason.UNCLEAR: "It was not clear which object some points belong to. Please check them.",
}
PARKED_NOTE = "Parked. Correct it and press Update, or mark it unusable."


class Kind(NamedTuple):
    """What the ledger counts tasks by."""

    state: State
    status: Status
    reason: Reason

    @property
    def in_round(self) -> bool:
        """It has a fit that waits for a verdict, or soon will, and that is not one to correct by hand."""
        if self.state in OPEN:
            return self.status is Status.UNREVIEWED
        return self.state in (*RETURNING[1:], State.RETURNED) and self.reason in REFITTED


@dataclass(frozen=True, slots=True)
class TaskState:
    state: State = State.FITTING
    status: Status = Status.UNREVIEWED
    reason: Reason = Reason.NONE
    revision: int = 0
    """Goes up with every change that makes a fit in progress, or one on a sheet, out of date."""

    prediction: str = ""
    """The id of the one that it opens with."""
    score: float | None = None
    """That prediction's, while the task is open and has a model's fit."""
    failure: str = ""
    """Why it could not be fitted."""
    missing: str = ""
    """The points that its finished shapes lack for no known reason, or else all that its prediction lacks."""
    published: bool = False
    """Label Studio holds a prediction of ours."""
    rank: float | None = None
    """Its place in Label Studio's queue, lowest first."""

    request: int = 0
    """As in `History`."""
    urgent: bool = False
    """Its answer need not wait for the models to learn."""
    tried: int = 0
    """The label version of the newest model that has had its try at a waiting task."""
    intent: int = 0
    """We meant to delete the annotations up to this serial, so nobody has withdrawn them."""
    retry_at: float = 0.0
    obstacle: str = ""
    """What keeps it from returning until then."""

    version: int = 0
    """As in `History`."""
    author: int = 0
    """Who finished it."""
    remark: str = ""
    """What a finished task says until its next review."""

    sheet: str = ""
    held_until: float = 0.0
    """Until then it is on that review sheet, and on no other."""
    aside_until: float = 0.0
    """Until then it is on no sheet, and the round does not wait for it."""

    @property
    def kind(self) -> Kind:
        return Kind(self.state, self.status, self.reason)

    @property
    def note(self) -> str:
        """What the task says to whoever opens it in Label Studio."""
        if self.state is State.PARKED:
            return PARKED_NOTE
        if self.state in (*SETTLED, State.DELETED):
            return self.remark or (
                self.missing and f"Nobody placed {self.missing}. Place what is there, and press Update."
            )
        # A note is slow to write, so of the open tasks only those that come next get this one.
        asking = self.missing and (self.rank is not None or self.reason)
        lacks = asking and f"The fit lacks {self.missing}. Please place what is there."
        return " · ".join(filter(None, (NOTES.get(self.reason), self.failure, lacks or "")))


class Reviewed(NamedTuple):
    """Its history may have changed."""

    history: History
    label_version: int = 0
    """Of the prediction that was last reviewed."""
    missing: str = ""


class Edited(NamedTuple):
    """Its image, its boxes or its predictions have changed behind our back."""


class Deleted(NamedTuple):
    """Label Studio no longer has it."""


class FitRequested(NamedTuple):
    """An open task is to be fitted again."""


class Fitted(NamedTuple):
    prediction: Prediction | None
    """None when there is no model to fit with."""
    failure: str = ""
    missing: str = ""


class Unimproved(NamedTuple):
    """The model of this label version has no better fit for a waiting task."""

    label_version: int


class Advanced(NamedTuple):
    """The answer to this request has been posted, or is about to be cleared for."""

    request: int
    state: State


class Superseded(NamedTuple):
    """A correction in the editor replaces the annotations up to this serial, which we are about to delete."""

    serial: int


class Postponed(NamedTuple):
    until: float
    obstacle: str = ""


class Published(NamedTuple):
    """Label Studio has been given a prediction."""


class Ranked(NamedTuple):
    rank: float


class Held(NamedTuple):
    """A sheet takes it, keeps it, or with a time that has passed lets it go."""

    sheet: str
    until: float


class SetAside(NamedTuple):
    until: float


class Remarked(NamedTuple):
    remark: str


Event: TypeAlias = (
    Reviewed
    | Edited
    | Deleted
    | FitRequested
    | Fitted
    | Unimproved
    | Advanced
    | Superseded
    | Postponed
    | Published
    | Ranked
    | Held
    | SetAside
    | Remarked
)

_STEPS = {State.POSTED: (State.ANSWERED,), State.CLEARING: (State.POSTED, State.CLEARING)}


def transition(task: TaskState, event: Event) -> TaskState:
    """The state after an event. One that has been overtaken changes nothing."""
    match event:
        case Reviewed():
            return _reviewed(task, event)
        case Edited() if task.state in OPEN:
            return TaskState(revision=task.revision + 1, request=task.request)
        case Edited():
            answer = task.prediction if task.reason else ""
            return replace(task, revision=task.revision + 1, prediction=answer, failure="")
        case Deleted():
            return TaskState(State.DELETED, Status.DELETED, revision=task.revision + 1)
        case FitRequested():
            return replace(task, state=State.FITTING) if task.state in OPEN else task
        case Fitted():
            return _fitted(task, event)
        case Unimproved(label_version):
            return replace(task, tried=label_version)
        case Advanced(request, state):
            if request != task.request or task.state not in _STEPS[state]:
                return task
            return replace(task, state=state, intent=request if state is State.CLEARING else task.intent)
        case Superseded(serial):
            return replace(task, intent=max(task.intent, serial))
        case Postponed(until, obstacle):
            return replace(task, retry_at=until, obstacle=obstacle)
        case Published():
            return replace(task, published=True)
        case Ranked(rank):
            return replace(task, rank=rank)
        case Held(sheet, until):
            wins = sheet == task.sheet or until > task.held_until
            return replace(task, sheet=sheet, held_until=until) if wins else task
        case SetAside(until):
            return replace(task, aside_until=until)
        case Remarked(remark):
            return replace(task, remark=remark)
    assert_never(event)


def _reviewed(task: TaskState, event: Reviewed) -> TaskState:
    history = event.history
    status, reason, same = history.status, history.reason, history.request == task.request
    if history.answers and not reason:
        state = State.RESTORING if history.missing else State.FINISHED
    elif status is Status.PARKED:
        state = State.PARKED
    elif status is Status.SKIPPED or history.given_up:
        state = State.SKIPPED
    elif history.pending:
        state = task.state if same and task.state in RETURNING else State.WAITING
    elif reason:
        state = State.RETURNED
    else:
        state = task.state if task.state in OPEN else State.FITTING
        status = Status.FAILED if task.failure else status
    if same and (task.reason, reason) == (Reason.BY_HAND, Reason.REJECTED):
        reason = Reason.BY_HAND

    finishing = history.finishing
    author = finishing[-1].reviewer if finishing else 0
    after = replace(task, state=state, status=status, reason=reason, version=history.version, author=author)
    if history.answers:
        after = replace(after, missing=event.missing)
    if same and state is task.state:
        return after
    # Pins, flags and a fit on the wrong object need no better model.
    said = history.touched or not history.hints
    return replace(
        after,
        revision=task.revision + 1,
        request=history.request,
        score=task.score if state in OPEN else None,
        urgent=reason in FLAGS or bool(said and history.last and history.last in history.last_round),
        tried=event.label_version,
        retry_at=task.retry_at if reason is Reason.FLAGGED else 0.0,  # Its flagger may be correcting it.
        obstacle="",
        remark="",
        aside_until=0.0,
    )


def _fitted(task: TaskState, event: Fitted) -> TaskState:
    prediction, failure, missing = event
    task = replace(task, prediction=prediction.id if prediction else task.prediction, failure=failure)
    if task.state not in SETTLED:
        task = replace(task, missing=missing)
    if task.state in OPEN:
        fit = prediction if prediction and prediction.instances else None
        score = fit.score if fit and fit.scope is not Scope.TEMPLATE else None
        state = State.FAILED if failure else State.UNFITTED if score is None else State.FITTED
        return replace(task, state=state, status=Status.FAILED if failure else Status.UNREVIEWED, score=score)
    if prediction and prediction.by_hand:
        task = replace(task, reason=Reason.BY_HAND)
    return replace(task, state=State.ANSWERED) if task.state is State.WAITING else task


class Counts(dict[Kind, int]):
    """How many of a project's tasks there are of each kind."""

    def having(self, *wanted: State | Status | Reason) -> int:
        """Those whose state, status and reason are each among the wanted ones, where any is named."""
        kinds = list(self)
        for place, family in enumerate((State, Status, Reason)):
            if among := [each for each in wanted if type(each) is family]:
                kinds = [kind for kind in kinds if kind[place] in among]
        return sum(self[kind] for kind in kinds)

    @property
    def total(self) -> int:
        return sum(self.values()) - self.having(State.DELETED)

    @property
    def by_status(self) -> Mapping[Status, int]:
        return {status: self.having(status) for status in Status if status is not Status.DELETED}

    @property
    def done(self) -> int:
        """Accepted, corrected or unusable, and not flagged."""
        return self.having(*SETTLED, *DONE)

    @property
    def finished(self) -> bool:
        return 0 < self.total == self.done
