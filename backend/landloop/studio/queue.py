"""What we write onto waiting tasks: their first predictions, their rank markers and their notes.

Label Studio orders its queue by the scores of the predictions whose version is the backend's title, but
shows those whose version `/setup` names. So one extra prediction, a marker, carries a task's rank.
No prediction is ever deleted: if it were on someone's screen, their submit would fail.
"""

import logging
from collections.abc import Iterable, Iterator
from functools import partial

from pydantic_core import to_json

from landloop.errors import StudioError
from landloop.ledger import ProjectLedger
from landloop.loop.ordering import HEAD, next_in_line
from landloop.loop.records import Prediction, Scope, Task
from landloop.loop.selection import ENOUGH_LABELS
from landloop.loop.states import Published, Ranked, State
from landloop.studio.batching import send_in_batches
from landloop.studio.client import Json, ids_between
from landloop.studio.config import NOTE
from landloop.studio.results import as_json
from landloop.studio.sync import Sync

BULK_LEAST, BULK_USUAL, BULK_MOST = 10, 500, 3000
"""Each bulk request recounts the whole project, so a few predictions go singly and many go together."""

log = logging.getLogger(__name__)


def worth_publishing(ledger: ProjectLedger) -> bool:
    """Not on a project's first few labels alone, since the Data Manager never refreshes a fit."""
    if ledger.models.newest(Scope.START) or ledger.external.exist():
        return True
    model = ledger.models.newest(Scope.PROJECT)
    return model is not None and (
        model.labels >= ENOUGH_LABELS[Scope.PROJECT] or ledger.labels.count_imported() > 0
    )


def _is_fitting(ledger: ProjectLedger) -> bool:
    return bool(ledger.tasks.in_state(State.FITTING, limit=1))


def _predictions(ledger: ProjectLedger, ids: Iterable[int]) -> Iterator[Json]:
    """One at a time: thousands held at once would stall the server in garbage collection."""
    for each in ids:
        if (task := ledger.tasks.get(each)) and (prediction := ledger.predictions.current(each)):
            yield as_json(ledger, task, prediction)


class QueueWriter:
    def __init__(self, sync: Sync) -> None:
        self._studio = sync.studio
        self._in_doubt: dict[int, list[int]] = {}
        """For each project, the tasks of a bulk request that failed, but that may have got through."""

    def publish(self, ledger: ProjectLedger) -> bool:
        """Send the fits of tasks that have no prediction yet."""
        if doubted := self._in_doubt.get(ledger.id):
            self._record_arrivals(ledger, doubted)
        ids = ledger.tasks.unpublished(BULK_MOST) if worth_publishing(ledger) else []
        worthwhile = min(BULK_MOST, max(BULK_USUAL, ledger.tasks.counts().total // 10))
        if not ids or (len(ids) < worthwhile and _is_fitting(ledger)):
            return False
        if len(ids) >= BULK_LEAST:
            encoded = ((body["task"], to_json(body)) for body in _predictions(ledger, ids))
            send_in_batches(self._studio, encoded, lambda each: len(each[1]) + 1, partial(self._send, ledger))
        singly = [task for task in ids if not ledger.tasks.state(task).published]
        for task in singly:
            for body in _predictions(ledger, [task]):
                self._try("POST", "/api/predictions/", body)
            ledger.tasks.apply(task, Published())
        return True

    def _send(self, ledger: ProjectLedger, batch: list[tuple[int, bytes]]) -> None:
        self._in_doubt[ledger.id] = ids = [task for task, _ in batch]
        route = f"/api/projects/{ledger.id}/import/predictions"
        try:
            created = self._studio.post_all(route, (body for _, body in batch))["created"]
        except StudioError as error:
            if 400 <= error.status < 500:
                del self._in_doubt[ledger.id]
            raise
        self._record_arrivals(ledger, ids, certain=created == len(ids))

    def _record_arrivals(self, ledger: ProjectLedger, ids: list[int], *, certain: bool = False) -> None:
        lacking = () if certain else self._without_prediction(ledger, min(ids), max(ids))
        ledger.tasks.apply_all(set(ids).difference(lacking), Published())
        del self._in_doubt[ledger.id]

    def _try(self, method: str, path: str, body: Json) -> None:
        """A write that a task can do without. If it is refused, the other tasks still get theirs."""
        try:
            self._studio.call(method, path, body)
        except StudioError as error:
            if error.status not in (400, 404, 413):
                raise
            log.warning("%s", error)

    def _without_prediction(self, ledger: ProjectLedger, low: int, high: int) -> set[int]:
        none = {"filter": "filter:tasks:total_predictions", "operator": "equal", "type": "Number", "value": 0}
        return {
            task["id"]
            for page in self._studio.pages(ledger.id, ids_between(low, high), none)
            for task in page.tasks
        }

    def extend_head(self, ledger: ProjectLedger) -> bool:
        """Rank one more task, behind those already ranked, so that no rank is ever rewritten."""
        ahead = ledger.tasks.ranked()
        if len(ahead) >= HEAD or not ledger.project.settings.marker_version:
            return False
        for task in ledger.tasks.get_all(next_in_line(ledger.tasks.surest(), ahead, 1)):
            if prediction := ledger.predictions.current(task.id):
                self.mark(ledger, task, prediction, ledger.tasks.next_rank())
                return True
        return False

    def mark(self, ledger: ProjectLedger, task: Task, prediction: Prediction, rank: float) -> None:
        if not (version := ledger.project.settings.marker_version):
            return
        body = as_json(ledger, task, prediction, version) | {"score": rank}
        known = ledger.tasks.marker(task.id)
        route = f"/api/predictions/{known}/"
        # A Label Studio that was restored from a backup gives the id to another task's prediction.
        ours = known and (self._studio.find("GET", route) or {}).get("task") == task.id
        marker = ours and self._studio.find("PATCH", route, body)
        marker = marker or self._studio.call("POST", "/api/predictions/", body)
        with ledger.db.transaction():
            ledger.tasks.save_marker(task.id, marker["id"])
            ledger.tasks.apply(task.id, Ranked(rank))

    def write_notes(self, ledger: ProjectLedger) -> bool:
        """A note costs Label Studio as much as fifty fits, so those of a batch's failures follow its end."""
        stale = ledger.tasks.with_stale_note(1, failed_too=not _is_fitting(ledger))
        for task in stale:
            self.write_note(ledger, task)
        return bool(stale)

    def write_note(self, ledger: ProjectLedger, task: int) -> None:
        note = ledger.tasks.state(task).note
        if note == ledger.tasks.note_shown(task):
            return
        # The whole of a task's data goes back, so read it as it is now and as it is stored.
        for found in self._studio.page(ledger.id, ids_between(task, task)).tasks:
            self._try("PATCH", f"/api/tasks/{task}/", {"data": found["data"] | {NOTE: note}})
        ledger.tasks.save_note_shown(task, note)
