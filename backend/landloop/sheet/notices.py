"""What a reviewer should hear of their verdicts: those that were dropped, or are held up."""

from typing import NamedTuple

from landloop.ledger import Ledger, ProjectLedger
from landloop.loop.states import State, TaskState
from landloop.reports.health import obstacle_to_saving, plain
from landloop.sheet.storage import RETRY_SECONDS, Delivery, Mark
from landloop.studio.names import name_of

SAVING = "saving the sheet's verdicts"
"""The name of the periodic task, under which the ledger has its trouble."""
TOLD_FOR_SECONDS = 7 * 86400.0
_VERDICTS = """FROM tiles INDEXED BY tiles_by_delivery CROSS JOIN sheets ON sheets.id = sheet
    WHERE tiles.project = ? AND reviewer = ? AND mark IS NOT NULL AND mark != 'left'"""


class Dropped(NamedTuple):
    task: int
    name: str
    mark: Mark
    reason: str
    at: float


def dropped(ledger: ProjectLedger, reviewer: int, since: float) -> list[Dropped]:
    """The verdicts that were dropped after a moment, newest first. The editor's are kept, and it says so."""
    since = max(since, ledger.db.now() - TOLD_FOR_SECONDS)
    rows = ledger.db.rows(
        f"""SELECT task, mark, version, reason, retry_at - ? AS at {_VERDICTS}
        AND seen IS NULL AND delivery IN (?, ?) AND at > ? ORDER BY at DESC""",
        *(RETRY_SECONDS, ledger.id, reviewer, Delivery.OVERTAKEN, Delivery.REFUSED, since),
    )
    people = Ledger(ledger.db).people()
    return [
        Dropped(
            task,
            name_of(found) if (found := ledger.tasks.get(task)) else "",
            Mark(mark),
            reason or _overtaken_by(ledger.tasks.state(task), revision, people),
            at,
        )
        for task, mark, revision, reason, at in rows
    ]


def held_up(ledger: ProjectLedger, reviewer: int) -> tuple[int, str]:
    """How many verdicts wait to be saved, and what stands in their way if anything does."""
    reasons = ledger.db.column(f"SELECT reason {_VERDICTS} AND delivery IS NULL", ledger.id, reviewer)
    obstacles = [obstacle_to_saving(ledger), ledger.problems().get(SAVING), *reasons] if reasons else []
    return len(reasons), plain(next(filter(None, obstacles), ""))


def _overtaken_by(state: TaskState, shown_revision: int, people: dict[int, str]) -> str:
    if state.state is State.DELETED:
        return "The task was deleted."
    if state.revision == shown_revision:
        return "It has a draft in Label Studio. Submit that there, or delete it."
    if state.author:
        return f"{people.get(state.author, 'Someone')} has finished it."
    return "It has changed since you saw it."
