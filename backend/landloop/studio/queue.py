"""What we write onto waiting tasks: their first predictions, their rank markers and their notes.

Label Studio orders its queue by the scores of the predictions whose version is the backend's title, but
shows those whose version `/setup` names. So one extra prediction, a marker, carries a task's rank.
No prediction is ever deleted: if it were on someone's screen, their submit would fail.
"""

import logging
from collections.abc import Iterable, Iterator

from landloop.errors import StudioError
from landloop.ledger import Book
from landloop.ledger.lineup import Lineup
from landloop.loop.ordering import HEAD
from landloop.loop.records import Kind, Offer, Status, Task
from landloop.loop.selection import ENOUGH_LABELS
from landloop.studio.client import Json, ids_between
from landloop.studio.config import NOTE
from landloop.studio.results import prediction
from landloop.studio.sync import Sync

BULK_LEAST, BULK_USUAL, BULK_MOST = 10, 500, 3000
"""Each bulk request recounts the whole project, so a few predictions go singly and many go together."""

log = logging.getLogger(__name__)


def worth_publishing(book: Book) -> bool:
    """Not on a project's first few labels alone, since the Data Manager never refreshes a fit."""
    if book.models.newest(Kind.START):
        return True
    model = book.models.newest(Kind.PROJECT)
    return model is not None and (
        model.labels >= ENOUGH_LABELS[Kind.PROJECT] or book.labels.count_imported() > 0
    )


def _predictions(book: Book, ids: Iterable[int]) -> Iterator[Json]:
    """One at a time: thousands held at once would stall the server in garbage collection."""
    for each in ids:
        if (task := book.tasks.get(each)) and (offer := book.offers.latest(each)):
            yield prediction(book, task, offer)


class QueueWriter:
    def __init__(self, sync: Sync) -> None:
        self._studio = sync.studio

    def publish(self, book: Book) -> bool:
        """Send the fits of tasks that have no prediction yet."""
        ids = book.tasks.unpublished(BULK_MOST) if worth_publishing(book) else []
        worthwhile = min(BULK_MOST, max(BULK_USUAL, book.tasks.count() // 10))
        if not ids or (len(ids) < worthwhile and book.tasks.due(1)):
            return False
        singly = ids
        if len(ids) >= BULK_LEAST:
            route = f"/api/projects/{book.id}/import/predictions"
            all_taken = self._studio.post_all(route, _predictions(book, ids))["created"] == len(ids)
            singly = [] if all_taken else sorted(self._without_prediction(book, min(ids), max(ids)) & {*ids})
            with book.db.transaction():
                for task in set(ids).difference(singly):
                    book.tasks.set(task, published=1)
        for task in singly:
            for body in _predictions(book, [task]):
                self._offer("POST", "/api/predictions/", body)
            book.tasks.set(task, published=1)
        return True

    def _offer(self, method: str, path: str, body: Json) -> None:
        """A write that a task can do without. If it is refused, the other tasks still get theirs."""
        try:
            self._studio.call(method, path, body)
        except StudioError as error:
            if error.status not in (400, 404):
                raise
            log.warning("%s", error)

    def _without_prediction(self, book: Book, low: int, high: int) -> set[int]:
        none = {"filter": "filter:tasks:total_predictions", "operator": "equal", "type": "Number", "value": 0}
        return {
            task["id"]
            for page in self._studio.pages(book.id, ids_between(low, high), none)
            for task in page.tasks
        }

    def extend_head(self, book: Book) -> bool:
        """Rank one more task, behind those already ranked, so that no rank is ever rewritten."""
        if len(book.tasks.head()) >= HEAD or not book.project.settings.marker_version:
            return False
        for chosen in Lineup(book.db, book.project).next(1):
            task, offer = book.tasks.get(chosen), book.offers.latest(chosen)
            if task and offer and task.status is Status.UNREVIEWED:
                self.mark(book, task, offer, book.tasks.next_rank())
                return True
        return False

    def mark(self, book: Book, task: Task, offer: Offer, rank: float) -> None:
        if not (version := book.project.settings.marker_version):
            return
        body = prediction(book, task, offer, version) | {"score": rank}
        known = book.tasks.column(task.id, "marker")
        marker = known and self._studio.find("PATCH", f"/api/predictions/{known}/", body)
        marker = marker or self._studio.call("POST", "/api/predictions/", body)
        book.tasks.set(task.id, marker=marker["id"], rank=rank)

    def write_notes(self, book: Book) -> bool:
        """A note costs Label Studio as much as fifty fits, so those of a batch's failures follow its end."""
        stale = book.tasks.with_stale_note(1, failed_too=not book.tasks.due(1))
        for task in stale:
            self.write_note(book, task)
        return bool(stale)

    def write_note(self, book: Book, task: int) -> None:
        note = book.tasks.column(task, "note")
        if note == book.tasks.column(task, "note_shown"):
            return
        # The whole of a task's data goes back, so read it as it is now and as it is stored.
        for found in self._studio.page(book.id, ids_between(task, task)).tasks:
            self._offer("PATCH", f"/api/tasks/{task}/", {"data": found["data"] | {NOTE: note}})
        book.tasks.set(task, note_shown=note)
