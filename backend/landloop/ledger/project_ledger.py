"""One project's part of the ledger, and the changes that span its tables."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from landloop.ledger.checks import Checks
from landloop.ledger.database import Database
from landloop.ledger.external import External
from landloop.ledger.history import Predictions, Reviews
from landloop.ledger.jobs import Jobs
from landloop.ledger.labels import Labels
from landloop.ledger.models import Models
from landloop.ledger.project import Project, ProjectTable, zoomed
from landloop.ledger.statistics import Statistics
from landloop.ledger.tasks import Tasks
from landloop.loop.history import History, replay
from landloop.loop.records import Label, Prediction, Review, Size, Task, Verdict
from landloop.loop.reviews import judge, same_shapes, unplaced
from landloop.loop.states import SETTLED, Deleted, Edited, FitRequested, Fitted, Reviewed, State


class ProjectLedger(ProjectTable):
    def __init__(self, database: Database, project: Project) -> None:
        super().__init__(database, project)
        self.tasks = Tasks(database, project)
        self.predictions = Predictions(database, project)
        self.reviews = Reviews(database, project)
        self.labels = Labels(database, project)
        self.models = Models(database, project)
        self.external = External(database, project)
        self.jobs = Jobs(database, project)
        self.checks = Checks(database, project)
        self.statistics = Statistics(database, project)

    def history(self, task: int) -> History:
        return replay(self.reviews.of(task))

    def record_task(self, task: Task, key: str = "", note: str = "") -> None:
        """Take in a new task, or the data that a known one has now."""
        with self.db.transaction():
            known = self.tasks.stamp(task.id) is not None
            changed = self.tasks.save(task, key, note)
            back = known and self.tasks.state(task.id).state is State.DELETED  # From a backup.
            if changed & {"address", "boxes"}:
                self.tasks.apply(task.id, Edited())
            if back or changed & {"person", "subset"}:
                self.derive(task.id, revive=True)

    def record_image(self, task: Task, image: str, size: Size, *, replaced: bool = False) -> None:
        """Take in the image that was fetched for a task. `replaced` means another picture than its last."""
        with self.db.transaction(durable=False):
            known = self.tasks.get(task.id)
            if known is None or (known.address, known.fetched_from) != (task.address, task.fetched_from):
                return  # It has been edited again, or another thread was quicker.
            self.tasks.save_image(task, image, size)
            if known.size not in (None, size):
                self.tasks.apply(task.id, Edited())
            if replaced or (known.size != size and self.reviews.of(task.id)):
                self._record([Review(task.id, 0, Verdict.REPLACED)] * replaced, task.id)

    def record_submission(
        self, submitted: Review, original: Sequence[Any] = (), size: Size | None = None
    ) -> Review:
        """Take in an annotation, new or edited, whose shapes are in an image of `size`.

        `submitted.prediction` names what it started from.
        """
        with self.db.transaction():
            if (task := self.tasks.get(submitted.task)) and task.size and size and task.size != size:
                shapes = tuple(zoomed(each, np.divide(task.size, size)) for each in submitted.instances)
                submitted, size = replace(submitted, instances=shapes), task.size
            task_id, history, state = (
                submitted.task,
                self.history(submitted.task),
                self.tasks.state(submitted.task),
            )
            earlier = (history.answers | history.live).get(submitted.annotation)
            # With all its points deleted, an annotation no longer names its prediction.
            named = submitted.prediction or ("" if submitted.instances else state.prediction)
            shown = self.predictions.get(task_id, named)
            review = judge(
                submitted, shown, earlier, asked=bool(earlier and state.state in SETTLED and state.missing)
            )
            self.reviews.add(review, original, size)
            doubts = []
            if review.instances and not same_shapes(
                review.instances, history.result
            ):  # Not known work again.
                if review.unclear and review.verdict in (Verdict.ACCEPTED, Verdict.CORRECTED):
                    doubts.append(Verdict.UNCLEAR)
                if shown and not earlier and self.predictions.is_of_another_picture(shown):
                    doubts.append(Verdict.REPLACED)
            self._record([Review(task_id, 0, doubt) for doubt in doubts], task_id)
        return review

    def record_removals(self, task: int, gone: Iterable[Review], *, lost: bool = False) -> None:
        """Take in that annotations are gone: by our own declared intent, with a backup, or by a person."""
        with self.db.transaction():
            intent = self.tasks.state(task).intent

            def removal(review: Review) -> Review:
                ours = review.serial <= intent and review.verdict is not Verdict.SKIPPED
                verdict = Verdict.LOST if lost else Verdict.CLEARED if ours else Verdict.WITHDRAWN
                return Review(task, review.annotation, verdict, reviewer=review.reviewer)

            if removals := list(map(removal, gone)):
                self._record(removals, task)

    def record_restored(self, review: Review) -> None:
        self._record([Review(review.task, review.annotation, Verdict.RESTORED)], review.task)

    def record_check(self, task: int, version: int, author: int, checker: int, *, flagged: bool) -> None:
        """A check of a version that has been corrected since flags nothing."""
        with self.db.transaction():
            self.checks.add(task, version, author, checker, flagged)
            state = self.tasks.state(task)
            if flagged and state.version == version and state.state in SETTLED:
                self._record([Review(task, 0, Verdict.FLAGGED, reviewer=checker)], task)

    def record_dismissal(self, task: int) -> None:
        with self.db.transaction():
            if self.history(task).flags:
                self._record([Review(task, 0, Verdict.DISMISSED)], task)

    def record_deletion(self, task: int) -> None:
        with self.db.transaction():
            self.tasks.apply(task, Deleted())
            # Its time stays, to tell a backup by. With no totals, it is read whole should it come back.
            self.tasks.save_stamp(task, (self.tasks.stamp(task) or "").partition(" ")[0], 0)
            self.derive(task)

    def record_loss(self, task: int) -> None:
        """Take in that a task went with a backup, so that Label Studio will give its id to another."""
        with self.db.transaction():
            wanted = self.tasks.state(task).state is not State.DELETED and self.history(task).last
            self.record_deletion(task)
            self.tasks.retire(task, import_again=bool(wanted))

    def record_return(self, retired: int, task: int) -> None:
        """Take in that a lost task has been imported again, under a new id and without its annotations."""
        with self.db.transaction():
            if self.tasks.get(task):  # A poll was quicker, or a deleted task had this id.
                self.record_loss(task)
            self.tasks.move(retired, task, stamp="")
            self.record_removals(task, self.history(task).live.values(), lost=True)
            self.derive(task, revive=True)

    def record_prediction(self, prediction: Prediction, failure: str = "") -> None:
        """Make a prediction the one that its task opens with. An empty one may give a `failure`."""
        with self.db.transaction(durable=False):  # A lost one is read back from Label Studio.
            self.predictions.add(prediction)
            missing = unplaced(prediction.instances, self.project.scheme, absent_too=True)
            self.tasks.apply(prediction.task, Fitted(prediction, failure, missing))

    def retry_unfitted(self) -> None:
        """Ask for a fit of every open task that has none."""
        self.tasks.apply_all(self.tasks.in_state(State.UNFITTED, State.FAILED), FitRequested())

    def _record(self, entries: Iterable[Review], task: int) -> None:
        with self.db.transaction():
            for entry in entries:
                self.reviews.add(entry)
            self.derive(task)

    def derive(self, task_id: int, *, revive: bool = False) -> None:
        """Bring a task's state and its label in line with its history."""
        task, state, history = self.tasks.get(task_id), self.tasks.state(task_id), self.history(task_id)
        assert task is not None
        if revive or state.state is not State.DELETED:
            last = history.last if history.reason else None
            shown = last and self.predictions.get(task_id, last.prediction)
            missing = unplaced(history.result, self.project.scheme)
            state = self.tasks.apply(task_id, Reviewed(history, shown.label_version if shown else 0, missing))
        shapes = tuple(each for each in history.result if each.known.any()) if state.state in SETTLED else ()
        self.labels.save(Label(f"task-{task_id}", shapes, task_id, person=task.person, subset=task.subset))

    def synced_to(self) -> float:
        return float(self.db.value("SELECT synced_to FROM projects WHERE id = ?", self.id))

    def set_synced_to(self, moment: float) -> None:
        self.db.run("UPDATE projects SET synced_to = ? WHERE id = ?", moment, self.id)

    def rolled_back(self) -> bool:
        return bool(self.db.value("SELECT rolled_back FROM projects WHERE id = ?", self.id))

    def set_rolled_back(self, rolled_back: bool) -> None:
        self.db.run("UPDATE projects SET rolled_back = ? WHERE id = ?", rolled_back, self.id)

    def problems(self) -> dict[str, str]:
        """What keeps each of the server's activities from working, and any task from returning."""
        rows = self.db.rows("SELECT activity, message FROM problems WHERE project = ?", self.id)
        held = {f"task {task}": self.tasks.state(task).obstacle for task in self.tasks.obstructed(20)}
        return {row["activity"]: row["message"] for row in rows} | held

    def set_problem(self, activity: str, message: str) -> None:
        where = "FROM problems WHERE project = ? AND activity = ?"
        if message == (self.db.value(f"SELECT message {where}", self.id, activity) or ""):
            return
        if message:
            self.db.insert("problems", replace=True, project=self.id, activity=activity, message=message)
        else:
            self.db.run(f"DELETE {where}", self.id, activity)
