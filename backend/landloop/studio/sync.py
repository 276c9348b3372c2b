"""Bringing the ledger up to date with Label Studio, whose API is the truth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from landfit.errors import ImageError
from landloop.errors import StudioError
from landloop.ledger import Book
from landloop.loop.records import Review, Task, Verdict
from landloop.studio.client import Json, Studio, ids_between, updated_after
from landloop.studio.config import NOTE, read_layout
from landloop.studio.images import TaskImages
from landloop.studio.names import key_of
from landloop.studio.results import read_submission, read_task, recover_offer, result_of, saved_at
from landloop.workspace import Workspace

OVERLAP_SECONDS = 5
"""Each poll looks back this far, for changes that were stamped before they were committed."""
WHOLE_TASKS = 50
LISTED_AT_ONCE = 500
LAST_ID = 2**31 - 1


class Sync:
    def __init__(self, workspace: Workspace, studio: Studio) -> None:
        self.workspace = workspace
        self.studio = studio
        self.images = TaskImages(workspace.store, studio)

    def catch_up(self, book: Book, *, thorough: bool = True) -> Book:
        """Read the tasks that have changed. `thorough` also looks for deleted tasks and a changed config."""
        if not thorough:
            return self._poll(book)
        book = self.read_project(book)
        for _ in range(2):  # The totals also differ when someone submits just after a poll.
            book = self._poll(book)
            totals = self.studio.page(book.id, size=1)
            if (totals.total, totals.annotations) == (book.tasks.count(), book.tasks.count_annotations()):
                return book
        self._reconcile(book, 0, LAST_ID, book.tasks.count())
        return book

    def _poll(self, book: Book) -> Book:
        since, started = book.synced_to(), None
        for page in self.studio.pages(book.id, *([updated_after(since - OVERLAP_SECONDS)] if since else [])):
            started = started or page.asked_at
            book = self._take_listed(book, page.tasks)
        if started:
            book.set_synced_to(started)
        return book

    def read_project(self, book: Book) -> Book:
        """Follow the project's settings. If its labels were edited, they are the scheme from now on."""
        with self.workspace.lock(f"project-{book.id}"):  # `up` or `connect` may be changing them.
            return self._read_project(self.workspace.ledger.book(book.id))

    def _read_project(self, book: Book) -> Book:
        found, project = self.studio.project(book.id), book.project
        if project.settings.created_at not in ("", found["created_at"]):
            raise StudioError(
                f"Project {book.id} at {self.studio.url} is not the one that this workspace knows."
            )
        layout = read_layout(found["label_config"])
        scheme = layout.scheme() if layout.mismatch(project.scheme) else project.scheme
        ranked = found["sampling"] == "Uncertainty sampling"
        changes = {
            "created_at": found["created_at"],
            "marker_version": (ranked and found["model_version"]) or "",
        }
        current = (found["title"], scheme, found["label_config"], project.settings.model_copy(update=changes))
        if current == (project.title, project.scheme, project.config, project.settings):
            return book
        return self.workspace.ledger.save_project(book.id, *current)

    def refresh(self, book: Book, ids: Sequence[int]) -> Book:
        """Read these tasks afresh, with their annotations."""
        for start in range(0, len(ids), WHOLE_TASKS):
            wanted = ids[start : start + WHOLE_TASKS]
            # Under the lock, an older reading can't be recorded after a newer one.
            with self.workspace.lock(f"sync-{book.id}"):
                tasks = self.studio.whole_tasks(book.id, wanted)
                if any(
                    _has_new_label(book, annotation) for task in tasks for annotation in task["annotations"]
                ):
                    book = self.read_project(book)
                for task in tasks:
                    self._take_whole(book, task)
                for gone in set(wanted) - {task["id"] for task in tasks}:
                    if book.tasks.get(gone):
                        book.record_deletion(gone)
        return book

    def _take_listed(self, book: Book, listed: Sequence[Json]) -> Book:
        """A new task without annotations is complete as listed. Any other that has changed is read whole."""
        changed = []
        with book.db.transaction():
            for task in listed:
                stamp = book.tasks.column(task["id"], "stamp")
                if stamp is None and not task["total_annotations"] and not task["cancelled_annotations"]:
                    self._take_data(book, task)
                    book.tasks.set(task["id"], stamp=_stamp(task))
                elif stamp != _stamp(task):
                    changed.append(task["id"])
        return self.refresh(book, changed)

    def _take_data(self, book: Book, found: Json) -> None:
        task = read_task(found, book.project)
        book.record_task(task, key_of(task), str(task.data.get(NOTE) or ""))

    def _take_whole(self, book: Book, found: Json) -> None:
        self._take_data(book, found)
        task = book.tasks.get(found["id"])
        assert task is not None
        live = book.reviews.live(task.id)
        annotations = sorted(found["annotations"], key=saved_at)
        new = [
            each
            for each in annotations
            if each["id"] not in live or live[each["id"]].made_at != saved_at(each)
        ]
        if not task.size and any(not each.get("lead_time") for each in new):
            with suppress(ImageError):  # Only the editor can be trusted to state the image's size.
                task = self.images.ensure(book, task)
        reviews = [self._submission(book, task, annotation, found["predictions"]) for annotation in new]
        with book.db.transaction():
            # Removals first: a new submission ends the requeue that tells ours from a person's.
            book.record_removals([live[gone] for gone in live.keys() - {each["id"] for each in annotations}])
            for review, annotation in zip(reviews, new, strict=True):
                book.record_submission(review, result_of(annotation))
            count = sum(not annotation["was_cancelled"] for annotation in annotations)
            book.tasks.set(task.id, stamp=_stamp(found), annotations=count)
        if {review.reviewer for review in reviews} - {0} - self.workspace.ledger.people().keys():
            self._learn_names({review.reviewer for review in reviews})

    def _submission(self, book: Book, task: Task, annotation: Json, predictions: list[Json]) -> Review:
        review = read_submission(annotation, task, book.project)
        unknown = review.offer and not book.offers.get(task.id, review.offer)
        if unknown and (offer := recover_offer(review.offer, predictions, task, book.project)):
            book.offers.add(offer)
        blank = review.verdict is Verdict.ACCEPTED and not review.instances
        if blank and (result_of(annotation) or not book.offers.latest(task.id)):
            return replace(review, verdict=Verdict.SKIPPED)  # It is other work than ours, so it must stay.
        return review

    def _learn_names(self, reviewers: set[int]) -> None:
        names = {user["id"]: user["email"] for user in self.studio.call("GET", "/api/users/")}
        self.workspace.ledger.name_people({user: f"user {user}" for user in reviewers} | names)

    def _reconcile(self, book: Book, low: int, high: int, known: int) -> None:
        """Narrow down to the ids whose totals differ, since a deleted task leaves no trace in a poll."""
        if known <= LISTED_AT_ONCE:
            ours = set(book.tasks.ids_between(low, high))
            listed = [
                task for page in self.studio.pages(book.id, ids_between(low, high)) for task in page.tasks
            ]
            self._take_listed(book, listed)
            self.refresh(book, sorted(ours - {task["id"] for task in listed}))
            return
        for middle in book.tasks.ids_between(low, high, skip=known // 2, limit=1):
            for start, end in ((low, middle - 1), (middle, high)):
                totals = self.studio.page(book.id, ids_between(start, end), size=1)
                if (totals.total, totals.annotations) != (counted := book.tasks.totals_between(start, end)):
                    self._reconcile(book, start, end, counted[0])


def _stamp(task: Json) -> str:
    return f"{task['updated_at']} {task['total_annotations']} {task['cancelled_annotations']}"


def _has_new_label(book: Book, annotation: Json) -> bool:
    points = set(book.project.scheme.points)
    values = (region.get("value") for region in result_of(annotation))
    return any(
        str(label) not in points
        for value in values
        if isinstance(value, dict) and isinstance(value.get("keypointlabels"), list)
        for label in value["keypointlabels"]
    )
