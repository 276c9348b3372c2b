"""Opening a task in the editor: the shapes that it starts with, and what the person should know."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from landfit.errors import ImageError, LandfitError
from landloop.engine.predictor import Images, Predictor
from landloop.ledger import Ledger, ProjectLedger
from landloop.loop.history import History, replay
from landloop.loop.records import Instances, Prediction, Reason, Review, Scope, Status, Task, Verdict
from landloop.loop.states import NOTES, SETTLED, Held, State, TaskState
from landloop.sheet.editor.queue import Choices, next_task
from landloop.sheet.editor.storage import Edit, Edits
from landloop.sheet.storage import Delivery, Mark

OPENING_SECONDS = 30.0
"""The next task is held for this long while it is fitted, so that nobody else is given it."""
_TWO_TABS = "You also changed this task in another tab."
_NOTES = NOTES | {
    Reason.REJECTED: "An earlier fit of this task was rejected.",
    Reason.BY_HAND: "Its fits were rejected, so it needs a hand.",
    Reason.DISPUTED: "Two people's answers disagree; the other is drawn in orange. Please settle it.",
}


@dataclass(frozen=True)
class Opening:
    edit: str
    task: Task
    shown: Prediction
    instances: Instances
    """Those of `shown`, or the person's unsaved work on them."""
    others: Instances
    """Shapes to compare with: another answer, or what Label Studio has in place of unsaved work."""
    note: str
    unreadable: str
    """Why there is no image."""
    conflict: str
    """What has happened to the task since the person's unsaved work began."""
    resumed: Edit | None
    """The edit whose unsaved work it starts with."""


class Opener:
    def __init__(self, predictor: Predictor, images: Images) -> None:
        self._predictor = predictor
        self._images = images

    def next(self, ledger: ProjectLedger, reviewer: int, choices: Choices) -> Opening | None:
        with ledger.db.transaction(durable=False):
            if (task := next_task(ledger, reviewer, choices)) is None:
                return None
            ledger.tasks.apply(task, Held("", ledger.db.now() + OPENING_SECONDS))
        return self.open(ledger, task, reviewer)

    def open(self, ledger: ProjectLedger, task_id: int, reviewer: int, prediction: str = "") -> Opening:
        """`prediction` is the one that a sheet has shown. It counts if nobody has reviewed the task since."""
        task, unreadable = ledger.tasks.get(task_id), ""
        if task is None or ledger.tasks.state(task_id).state is State.DELETED:
            raise LandfitError(f"This project has no task {task_id}.")
        try:
            task = self._images.ensure(ledger, task)
        except ImageError as error:
            unreadable = str(error)
        entries = ledger.reviews.of(task_id)  # Read first: any later change then counts as unseen.
        history, state, edits = replay(entries), ledger.tasks.state(task_id), Edits(ledger)
        drafts = edits.unsaved(reviewer, task_id)
        resumed = drafts[0] if drafts else None
        on_sheet = ledger.predictions.get(task_id, prediction)
        if on_sheet and (history.answers or on_sheet.request != (state.request if state.reason else 0)):
            on_sheet = None
        shown = (resumed and ledger.predictions.get(task_id, resumed.prediction)) or on_sheet
        shown = shown or self._shown(ledger, task, state, history)

        holder, people = edits.holder(task_id), Ledger(ledger.db).people()
        notes = [_about(state, people), _unsaved(resumed) if resumed else ""]
        if holder not in (None, reviewer):
            notes.append(f"{people.get(holder or 0, 'Someone')} has it open too.")
        with ledger.db.transaction():
            seen, revision = entries[-1].serial if entries else 0, ledger.tasks.state(task_id).revision
            edit = edits.add(task, shown.id, revision, seen, reviewer, drafts)
        rivals = history.work if resumed else history.work[:-1] if history.disputed else []
        others = tuple(each for review in rivals for each in review.instances)
        conflict = what_changed(ledger, edits.changes(resumed, entries)) if resumed else ""
        if rival := next((each for each in drafts[1:] if drafts[0].lacks(each)), None):
            others, conflict = (*others, *(rival.work or ())), conflict or _TWO_TABS
        return Opening(
            edit,
            task,
            shown,
            shown.instances if resumed is None or resumed.work is None else resumed.work,
            others,
            " ".join(filter(None, notes)),
            unreadable,
            conflict,
            resumed,
        )

    def _shown(self, ledger: ProjectLedger, task: Task, state: TaskState, history: History) -> Prediction:
        """People's work if the task has any, and otherwise its fit. An untouched template is no help."""
        work: Instances = ()
        if state.state in SETTLED:
            work = history.result or history.finishing[-1].instances
        elif state.state is State.WAITING and history.hints and (history.answers or history.touched):
            work = history.hints
        else:
            prediction = self._predictor.current(ledger, task)[1]
            if prediction.instances and prediction.scope is not Scope.TEMPLATE:
                return prediction
            work = history.hints if history.touched else ()
        numbered = tuple(each.replace(id=str(number)) for number, each in enumerate(work))
        shown = Prediction(f"{Scope.REVIEW}-{secrets.token_hex(4)}", task.id, numbered, Scope.REVIEW)
        ledger.predictions.add(shown)
        return shown


def what_changed(ledger: ProjectLedger, changes: Sequence[Review]) -> str:
    """The last of them as a sentence; empty if there is none."""
    if not changes:
        return ""
    last = changes[-1]
    if last.verdict is Verdict.REPLACED:
        return "Its image was replaced while you were working on it."
    who = Ledger(ledger.db).people().get(last.reviewer, "Someone")
    did = "marked this task unusable" if last.verdict is Verdict.UNUSABLE else f"{last.verdict} this task"
    return f"{who} {did} while you were working on it."


def _about(state: TaskState, people: dict[int, str]) -> str:
    if state.state not in SETTLED:
        skipped = "It was skipped in Label Studio." if state.state is State.SKIPPED else ""
        return _NOTES.get(state.reason, skipped)
    did = "Marked unusable" if state.status is Status.UNUSABLE else state.status.capitalize()
    lacks = f" Nobody placed {state.missing}." if state.missing else ""
    return f"{did} by {people.get(state.author, 'someone')}.{lacks} {state.remark}".strip()


def _unsaved(edit: Edit) -> str:
    if edit.delivery is Delivery.REFUSED:
        return f"Your work was not saved. {edit.reason}"
    if edit.mark is Mark.UNUSABLE and not edit.delivery:
        return "You marked it unusable. Saving takes that back."
    return "" if edit.mark and not edit.delivery else "This is your unsaved work."
