"""Bringing the ledger up to date with Label Studio, whose API is the truth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from landfit.errors import ImageError
from landfit.formats.regions.tags import overruled_by
from landloop.errors import StudioError
from landloop.ledger import ProjectLedger
from landloop.loop.records import Review, Task, Verdict
from landloop.loop.states import Edited, State
from landloop.studio.client import Json, Studio, ids_between, updated_after
from landloop.studio.config import NOTE, read_layout
from landloop.studio.images import TaskImages
from landloop.studio.importing import import_again
from landloop.studio.names import key_of
from landloop.studio.results import (
    read_submission,
    read_task,
    recover_prediction,
    result_of,
    saved_at,
    stated_size,
)
from landloop.workspace import Workspace

OVERLAP_SECONDS = 5
"""Each poll looks back this far, for changes that were stamped before they were committed."""
SKEW_SECONDS = 1
"""Two changes to one task may be committed in the other order than they were stamped in."""
WHOLE_TASKS = 50
LISTED_AT_ONCE = 500
LAST_ID = 2**31 - 1


class Sync:
    def __init__(self, workspace: Workspace, studio: Studio) -> None:
        self.workspace = workspace
        self.studio = studio
        self.images = TaskImages(workspace.store, studio)

    def catch_up(self, ledger: ProjectLedger, *, thorough: bool = True) -> ProjectLedger:
        """Read the tasks that have changed. `thorough` also looks for deleted tasks and a changed config."""
        if not thorough:
            return self._poll(ledger)
        ledger = self.read_project(ledger)
        # A poll can't see a task go back in time. If any has, the one that changed last has too.
        for newest in ledger.reviews.recent(1):
            ledger = self._take_listed(
                ledger, self.studio.page(ledger.id, ids_between(newest.task, newest.task)).tasks
            )
        for _ in range(2):  # The totals also differ when someone submits just after a poll.
            ledger = self._poll(ledger)
            totals = self.studio.page(ledger.id, size=1)
            if (totals.total, totals.annotations) == (
                ledger.tasks.counts().total,
                ledger.tasks.count_annotations(),
            ):
                break
        else:
            self._reconcile(ledger, 0, LAST_ID, ledger.tasks.counts().total)
        if ledger.rolled_back():
            self._reconcile(ledger, 0, LAST_ID, ledger.tasks.counts().total)
            with self.workspace.lock(f"sync-{ledger.id}"):
                import_again(self.studio, ledger)
            ledger = self._poll(ledger, everything=True)
            ledger.set_rolled_back(bool(ledger.tasks.to_import()))
        return ledger

    def _poll(self, ledger: ProjectLedger, *, everything: bool = False) -> ProjectLedger:
        since, started = 0 if everything else ledger.synced_to(), None
        for page in self.studio.pages(
            ledger.id, *([updated_after(since - OVERLAP_SECONDS)] if since else [])
        ):
            started = started or page.asked_at
            ledger = self._take_listed(ledger, page.tasks)
        if started:
            ledger.set_synced_to(started)
        return ledger

    def read_project(self, ledger: ProjectLedger) -> ProjectLedger:
        """Follow the project's settings. If its labels were edited, they are the scheme from now on."""
        with self.workspace.lock(f"project-{ledger.id}"):  # `up` or `connect` may be changing them.
            return self._read_project(self.workspace.ledger.of(ledger.id))

    def _read_project(self, ledger: ProjectLedger) -> ProjectLedger:
        found, project = self.studio.project(ledger.id), ledger.project
        if project.settings.created_at not in ("", found["created_at"]):
            raise StudioError(
                f"Project {ledger.id} at {self.studio.url} is not the one that this workspace knows."
            )
        layout = read_layout(found["label_config"])
        scheme = layout.scheme(project.scheme)
        ranked = found["sampling"] == "Uncertainty sampling"
        changes = {
            "created_at": found["created_at"],
            "marker_version": (ranked and found["model_version"]) or "",
        }
        current = (found["title"], scheme, found["label_config"], project.settings.model_copy(update=changes))
        if current == (project.title, project.scheme, project.config, project.settings):
            return ledger
        return self.workspace.ledger.save_project(ledger.id, *current)

    def refresh(self, ledger: ProjectLedger, ids: Sequence[int]) -> ProjectLedger:
        """Read these tasks afresh, with their annotations."""
        for start in range(0, len(ids), WHOLE_TASKS):
            wanted = ids[start : start + WHOLE_TASKS]
            # Under the lock, an older reading can't be recorded after a newer one.
            with self.workspace.lock(f"sync-{ledger.id}"):
                tasks = self.studio.whole_tasks(ledger.id, wanted)
                if any(
                    _has_new_label(ledger, annotation) for task in tasks for annotation in task["annotations"]
                ):
                    ledger = self.read_project(ledger)
                for task in tasks:
                    self._take_whole(ledger, task)
                gone = [
                    task
                    for task in sorted(set(wanted) - {task["id"] for task in tasks})
                    if ledger.tasks.state(task).state is not State.DELETED
                ]
                for each in gone:
                    (ledger.record_loss if ledger.rolled_back() else ledger.record_deletion)(each)
        return ledger

    def _take_listed(self, ledger: ProjectLedger, listed: Sequence[Json]) -> ProjectLedger:
        """A new task without annotations is complete as listed. Any other that has changed is read whole."""
        changed = []
        with ledger.db.transaction():
            for task in listed:
                stamp = ledger.tasks.stamp(task["id"])
                if stamp is None and not task["total_annotations"] and not task["cancelled_annotations"]:
                    self._take_data(ledger, task)
                    ledger.tasks.save_stamp(task["id"], _stamp(task), 0)
                elif stamp != _stamp(task):
                    changed.append(task["id"])
        return self.refresh(ledger, changed)

    def _take_data(self, ledger: ProjectLedger, found: Json) -> None:
        task = read_task(found, ledger.project)
        ledger.record_task(task, key_of(task), str(task.data.get(NOTE) or ""))

    def _take_whole(self, ledger: ProjectLedger, found: Json) -> None:
        _notice_backup(ledger, found)
        self._take_data(ledger, found)
        task, history = ledger.tasks.get(found["id"]), ledger.history(found["id"])
        assert task is not None
        known = history.answers | history.live
        annotations = [
            each
            for each in sorted(found["annotations"], key=saved_at)
            if each["id"] not in history.answers or saved_at(each) >= known[each["id"]].made_at
        ]
        gone = [history.live[each] for each in history.live.keys() - {each["id"] for each in annotations}]
        new = [
            each
            for each in annotations
            if each["id"] not in history.live or known[each["id"]].made_at != saved_at(each)
        ]
        if not task.size and any(not each.get("lead_time") for each in new):
            with suppress(ImageError):  # Only the editor can be trusted to state the image's size.
                task = self.images.ensure(ledger, task)
        reviews = [_submission(ledger, task, annotation) for annotation in new]
        with ledger.db.transaction():
            ledger.record_removals(
                task.id, gone, lost=ledger.rolled_back() or len(annotations) < len(found["annotations"])
            )
            for review, annotation in zip(reviews, new, strict=True):
                _recover_prediction(ledger, task, review, annotation, found["predictions"])
                ledger.record_submission(review, result_of(annotation), task.size or stated_size(annotation))
            count = sum(not annotation["was_cancelled"] for annotation in found["annotations"])
            ledger.tasks.save_stamp(task.id, _stamp(found), count)
        if task.size and task.fetched_from != task.address and history.request:
            with suppress(ImageError):  # Its shapes follow a copy of the picture, and another reopens it.
                self.images.ensure(ledger, task)
        if {review.reviewer for review in reviews} - {0} - self.workspace.ledger.people().keys():
            self._learn_names({review.reviewer for review in reviews})

    def _learn_names(self, reviewers: set[int]) -> None:
        names = {user["id"]: user["email"] for user in self.studio.call("GET", "/api/users/")}
        self.workspace.ledger.name_people({user: f"user {user}" for user in reviewers} | names)

    def _reconcile(self, ledger: ProjectLedger, low: int, high: int, known: int) -> None:
        """Narrow down to the ids whose totals differ, since a deleted task leaves no trace in a poll."""
        if known <= LISTED_AT_ONCE:
            ours = set(ledger.tasks.ids_between(low, high))
            listed = [
                task for page in self.studio.pages(ledger.id, ids_between(low, high)) for task in page.tasks
            ]
            self._take_listed(ledger, listed)
            self.refresh(ledger, sorted(ours - {task["id"] for task in listed}))
            return
        for middle in ledger.tasks.ids_between(low, high, skip=known // 2, limit=1):
            for start, end in ((low, middle - 1), (middle, high)):
                totals = self.studio.page(ledger.id, ids_between(start, end), size=1)
                if (totals.total, totals.annotations) != (counted := ledger.tasks.totals_between(start, end)):
                    self._reconcile(ledger, start, end, counted[0])


def _submission(ledger: ProjectLedger, task: Task, annotation: Json) -> Review:
    review = read_submission(annotation, task, ledger.project)
    blank = review.verdict is Verdict.ACCEPTED and not review.instances
    if blank and (result_of(annotation) or not ledger.tasks.state(task.id).prediction):
        return replace(review, verdict=Verdict.SKIPPED)  # It is other work than ours, so it must stay.
    return review


def _recover_prediction(
    ledger: ProjectLedger, task: Task, review: Review, annotation: Json, predictions: list[Json]
) -> None:
    """Read back the one that a review names, if the ledger has lost it."""
    if not review.prediction or ledger.predictions.get(task.id, review.prediction):
        return
    # What our pages wrote is its own fit, and names its pins and what it overrules.
    carriers = [*predictions, annotation] if review.via else predictions
    if prediction := recover_prediction(review.prediction, carriers, task, ledger.project):
        overruled = overruled_by(result_of(annotation))
        seen = (each.serial for each in ledger.reviews.of(task.id) if each.annotation in overruled)
        ledger.predictions.add(replace(prediction, request=max(seen, default=0)))


def _notice_backup(ledger: ProjectLedger, found: Json) -> None:
    """Only a restored database has a task that is older than we know it, or a new one under a known id."""
    for updated_at in (ledger.tasks.stamp(found["id"]) or "").split()[:1]:
        known = datetime.fromisoformat(updated_at).timestamp()
        if saved_at(found, "created_at") > known + SKEW_SECONDS:
            ledger.set_rolled_back(True)
            ledger.record_loss(found["id"])
        elif saved_at(found) < known - SKEW_SECONDS:
            ledger.set_rolled_back(True)
            ledger.tasks.apply(found["id"], Edited())  # Its predictions may be gone too.


def _stamp(task: Json) -> str:
    return f"{task['updated_at']} {task['total_annotations']} {task['cancelled_annotations']}"


def _has_new_label(ledger: ProjectLedger, annotation: Json) -> bool:
    points = set(ledger.project.scheme.points)
    values = (region.get("value") for region in result_of(annotation))
    return any(
        str(label) not in points
        for value in values
        if isinstance(value, dict) and isinstance(value.get("keypointlabels"), list)
        for label in value["keypointlabels"]
    )
