"""Label Studio as the engine's requeue sees it."""

from landloop.ledger import ProjectLedger
from landloop.loop.records import Prediction, Review, Task
from landloop.studio.annotations import delete_unchanged, write_back
from landloop.studio.queue import QueueWriter
from landloop.studio.results import as_json, saved_at
from landloop.studio.sync import Sync


class StudioTool:
    def __init__(self, sync: Sync, writer: QueueWriter) -> None:
        self._sync = sync
        self._studio = sync.studio
        self._writer = writer

    def refresh(self, ledger: ProjectLedger, task: int) -> None:
        self._sync.refresh(ledger, [task])

    def post(self, ledger: ProjectLedger, task: Task, prediction: Prediction, rank: float) -> None:
        self._writer.mark(ledger, task, prediction, rank)
        self._studio.call("POST", "/api/predictions/", as_json(ledger, task, prediction))
        self._writer.write_note(ledger, task.id)

    def has_draft(self, task: int, since: float) -> bool:
        drafts = self._studio.find("GET", f"/api/tasks/{task}/drafts") or []
        return any(saved_at(draft) > since for draft in drafts)

    def delete(self, review: Review) -> None:
        delete_unchanged(self._studio, review)

    def write_back(self, ledger: ProjectLedger, review: Review) -> None:
        write_back(self._studio, ledger, review)
