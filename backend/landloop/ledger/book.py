"""One project's part of the ledger, and the changes that span its tables."""

from collections.abc import Sequence
from typing import Any

from landloop.ledger.database import Database
from landloop.ledger.history import Offers, Reviews
from landloop.ledger.jobs import Jobs
from landloop.ledger.labels import Labels
from landloop.ledger.models import Models
from landloop.ledger.notes import BY_HAND, WAS_BLANK
from landloop.ledger.project import Project, Table
from landloop.ledger.sheet.checks import Checks
from landloop.ledger.sheet.piles import Piles
from landloop.ledger.sheet.sheets import Sheets
from landloop.ledger.sheet.statistics import Statistics
from landloop.ledger.tasks import Tasks
from landloop.ledger.waiting import Stage, WaitingList
from landloop.loop.records import Kind, Label, Offer, Review, Status, Task, Verdict
from landloop.loop.reviews import Standing, judge, stand


class Book(Table):
    def __init__(self, database: Database, project: Project) -> None:
        super().__init__(database, project)
        self.tasks = Tasks(database, project)
        self.offers = Offers(database, project)
        self.reviews = Reviews(database, project)
        self.labels = Labels(database, project)
        self.waiting = WaitingList(database, project)
        self.models = Models(database, project)
        self.jobs = Jobs(database, project)
        self.sheets = Sheets(database, project)
        self.piles = Piles(database, project)
        self.checks = Checks(database, project)
        self.statistics = Statistics(database, project)

    def standing(self, task: int) -> Standing:
        return stand(self.reviews.of(task))

    def record_task(self, task: Task, key: str = "", note: str = "") -> None:
        """Take in a new task, or the new data of a known one."""
        with self.db.transaction():
            if self.tasks.save(task, key, note):
                self._derive(task.id)

    def record_submission(self, submitted: Review, original: Sequence[Any] = ()) -> Review:
        """Take in an annotation, new or edited; `submitted.offer` names the offer that it started from."""
        with self.db.transaction():
            review = judge(submitted, self.offers.get(submitted.task, submitted.offer))
            self.reviews.add(review, original)
            self._derive(review.task)
        return review

    def record_removals(self, reviews: Sequence[Review]) -> None:
        """Take in that annotations are gone: by our own declared intent, or by a person's hand."""
        with self.db.transaction():
            for review in reviews:
                ours = self.waiting.stage(review.task) is Stage.CLEARING
                ours = ours and review.verdict in (Verdict.REJECTED, Verdict.BLANK)
                verdict = Verdict.CLEARED if ours else Verdict.WITHDRAWN
                self.reviews.add(Review(review.task, review.annotation, verdict, reviewer=review.reviewer))
            for task in {review.task for review in reviews}:
                self._derive(task)

    def record_deletion(self, task: int) -> None:
        with self.db.transaction():
            self.tasks.set(task, status=Status.DELETED, annotations=0, stamp="", note="", note_shown="")
            self._derive(task)

    def record_offer(self, offer: Offer, revision: int, failure: str = "") -> bool:
        """Keep an offer, unless its task has changed since `revision`. An empty one may give a `failure`."""
        with self.db.transaction(durable=False):  # A lost offer is read back from its prediction.
            task = self.tasks.get(offer.task)
            if task is None or task.revision != revision:
                return False
            self.offers.add(offer)
            if task.status in (Status.UNREVIEWED, Status.FAILED):
                self.record_failure(task.id, failure)
                self.tasks.set(
                    task.id,
                    score=offer.score if offer.instances and offer.kind is not Kind.TEMPLATE else None,
                )
            elif offer.answers:
                self.waiting.answered(task.id, offer.answers)
                blank = task.status is Status.BLANK
                self.tasks.set(task.id, note=WAS_BLANK if blank else BY_HAND if offer.by_hand else "")
            return True

    def record_failure(self, task: int, reason: str) -> None:
        """Say why a task can't be fitted, or with no reason that it can. Either way it is no longer due."""
        with self.db.transaction(durable=False):
            known = self.tasks.get(task)
            self.tasks.set(task, failure=reason, due=0)
            if known and known.status in (Status.UNREVIEWED, Status.FAILED) and reason != known.failure:
                self.tasks.set(task, status=Status.FAILED if reason else Status.UNREVIEWED, note=reason)

    def _derive(self, task_id: int) -> None:
        """Bring a task's status, label and place on the waiting list in line with its reviews."""
        task = self.tasks.get(task_id)
        assert task is not None
        standing = Standing(Status.DELETED) if task.status is Status.DELETED else self.standing(task_id)
        status = Status.FAILED if standing.status is Status.UNREVIEWED and task.failure else standing.status
        self.tasks.set(task_id, status=status, revision=task.revision + 1)
        if status not in (Status.UNREVIEWED, Status.FAILED):
            self.tasks.set(task_id, due=0)
        if standing.result:
            self.tasks.set(task_id, note="")

        shapes = tuple(instance for instance in standing.result if instance.known.any())
        label = Label(f"task-{task_id}", shapes, task_id, person=task.person, subset=task.subset)
        self.labels.save(label)

        if standing.pending:
            last = standing.pending[-1]
            shown = self.offers.get(task_id, last.offer)
            pinned = bool(standing.touched) and last.verdict is Verdict.REJECTED
            self.waiting.add(task_id, last.serial, pinned, shown.clock if shown else 0)
        else:
            self.waiting.remove(task_id)

    def synced_to(self) -> float:
        return float(self.db.value("SELECT synced_to FROM projects WHERE id = ?", self.id))

    def set_synced_to(self, moment: float) -> None:
        self.db.run("UPDATE projects SET synced_to = ? WHERE id = ?", moment, self.id)

    def problems(self) -> dict[str, str]:
        """What keeps each of the server's duties from working, if anything."""
        rows = self.db.rows("SELECT duty, message FROM problems WHERE project = ?", self.id)
        return {row["duty"]: row["message"] for row in rows}

    def set_problem(self, duty: str, message: str) -> None:
        if message == self.problems().get(duty, ""):
            return
        if message:
            self.db.insert("problems", replace=True, project=self.id, duty=duty, message=message)
        else:
            self.db.run("DELETE FROM problems WHERE project = ? AND duty = ?", self.id, duty)
