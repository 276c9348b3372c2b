"""Putting a task back in the queue, which means deleting its annotations; and writing good work back."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from landloop.errors import StudioError
from landloop.ledger import ProjectLedger
from landloop.loop.presence import Presence
from landloop.loop.records import Prediction, Review, Task
from landloop.loop.states import Advanced, Postponed, State

GRACE_SECONDS = 15.0
"""With no sign that its author has moved on, an annotation stays for this long."""
RECHECK_SECONDS = 10.0
COMPANY_SECONDS = 600.0
"""Whoever has reviewed anything this recently may still be at work."""
URGENT_RANK, PLAIN_RANK = 0.0, 0.0001
HELD_BY_DRAFT = "It returns once the draft that someone left on it is submitted or discarded."


class Tool(Protocol):
    """Where people annotate: Label Studio, or the simulator's stand-in for it."""

    def refresh(self, ledger: ProjectLedger, task: int) -> None:
        """Bring the ledger up to date with the task's annotations."""

    def post(self, ledger: ProjectLedger, task: Task, prediction: Prediction, rank: float) -> None:
        """Give the task its prediction, its place in the queue and its note."""

    def has_draft(self, task: int, since: float) -> bool: ...

    def delete(self, review: Review) -> None:
        """Delete its annotation, unless that has changed since."""

    def write_back(self, ledger: ProjectLedger, review: Review) -> None:
        """Make its annotation again. Doing so twice makes only one."""


class Requeue:
    def __init__(self, tool: Tool, grace: float = GRACE_SECONDS) -> None:
        self._tool = tool
        self.grace = grace
        self.presence: dict[int, Presence] = defaultdict(Presence)

    def tick(self, ledger: ProjectLedger) -> bool:
        """Take one task a step further, so that one with pins never waits behind a whole round."""
        if (task := ledger.tasks.next_to_requeue()) is None:
            return False
        try:
            state = ledger.tasks.state(task).state
            if state is State.ANSWERED:
                self.post(ledger, task)
            elif state is State.RESTORING:
                self.restore(ledger, task)
            elif self._all_have_left(ledger, ledger.history(task).pending):
                self.clear(ledger, task)
            else:
                _postpone(ledger, task, 0.3)
        except StudioError as error:
            if error.outage:
                raise
            # The fault may be this task's alone, and must not keep the others waiting.
            _postpone(ledger, task, RECHECK_SECONDS, f"It can't return yet. {error}")
        return True

    def post(self, ledger: ProjectLedger, task_id: int) -> None:
        self._tool.refresh(ledger, task_id)
        state = ledger.tasks.state(task_id)
        task, prediction = ledger.tasks.get(task_id), ledger.predictions.get(task_id, state.prediction)
        if task and prediction and state.state is State.ANSWERED:
            self._tool.post(ledger, task, prediction, URGENT_RANK if state.urgent else PLAIN_RANK)
            ledger.tasks.apply(task_id, Advanced(state.request, State.POSTED))

    def clear(self, ledger: ProjectLedger, task: int) -> None:
        """Delete the annotations, if fresh reads show that nobody has touched the task since."""
        self._tool.refresh(ledger, task)
        history = ledger.history(task)
        if history.pending and self._tool.has_draft(task, history.pending[0].made_at):
            _postpone(ledger, task, RECHECK_SECONDS, HELD_BY_DRAFT)
            return
        state = ledger.tasks.apply(task, Advanced(history.request, State.CLEARING))
        if (state.state, state.request) == (State.CLEARING, history.request):
            for review in history.pending:
                self._tool.delete(review)
            self._tool.refresh(ledger, task)

    def restore(self, ledger: ProjectLedger, task: int) -> None:
        self._tool.refresh(ledger, task)
        for review in ledger.history(task).missing:
            self._tool.write_back(ledger, review)
            self._tool.refresh(ledger, task)
            ledger.record_restored(review)

    def _all_have_left(self, ledger: ProjectLedger, reviews: Sequence[Review]) -> bool:
        now, presence = ledger.db.now(), self.presence[ledger.id]
        recent = ledger.reviews.submitted_since(now - COMPANY_SECONDS)
        return all(
            now - each.recorded_at >= self.grace or presence.has_left(each, recent) for each in reviews
        )


def _postpone(ledger: ProjectLedger, task: int, seconds: float, obstacle: str = "") -> None:
    ledger.tasks.apply(task, Postponed(ledger.db.now() + seconds, obstacle))
