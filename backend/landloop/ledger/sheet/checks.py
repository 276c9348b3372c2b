"""Checks of finished work. A flag asks for a correction, and leaves every annotation as it is."""

from typing import NamedTuple

from landloop.ledger.models import Models
from landloop.ledger.notes import FLAGGED
from landloop.ledger.project import Table
from landloop.loop.records import Instances

FINISHED = "status IN ('accepted', 'corrected')"
AUTHOR = """(SELECT reviewer FROM reviews INDEXED BY reviews_figures WHERE reviews.project = tasks.project
    AND reviews.task = tasks.id AND verdict = tasks.status ORDER BY serial DESC LIMIT 1)"""
"""Who finished the row of `tasks`."""
CURRENT = (
    "EXISTS (SELECT 1 FROM labels WHERE labels.project = checks.project AND labels.clock = checks.clock)"
)
"""The shapes are still those that the row of `checks` judged."""
BY_ANOTHER = "checker != author AND +review IS NULL"
"""The row of `checks` is a look at someone else's work."""

OPEN_FLAGS = f"""FROM checks INDEXED BY checks_flagged
    WHERE project = ?1 AND flagged AND NOT dismissed AND {CURRENT}"""


def sampled(column: str, share: float) -> str:
    """Whether a task's id is among those for a second look. Golden-ratio steps spread them evenly."""
    return f"({column} % 2147483648 * 2654435769) % 4294967296 < {round(share * 2**32)}"


class Work(NamedTuple):
    """A finished task's shapes."""

    instances: Instances
    clock: int
    author: int


class Checks(Table):
    def work(self, task: int) -> Work | None:
        row = self.db.row(
            f"""SELECT labels.*, {AUTHOR} AS author FROM tasks CROSS JOIN labels
            ON labels.project = tasks.project AND labels.key = 'task-' || tasks.id
            WHERE tasks.project = ? AND tasks.id = ? AND lot IS NOT NULL""",
            *(self.id, task),
        )
        return Work(self._instances(row), row["clock"], row["author"] or 0) if row else None

    def add(
        self, task: int, clock: int, author: int, checker: int, flagged: bool, review: int | None = None
    ) -> None:
        with self.db.transaction():
            self.db.insert(
                "checks",
                project=self.id,
                task=task,
                clock=clock,
                author=author,
                checker=checker,
                flagged=flagged,
                review=review,
                made_at=self.db.now(),
            )
            sql = "DELETE FROM reopened WHERE project = ? AND task = ? AND author != ?"
            self.db.run(sql, self.id, task, checker)
            if flagged:
                self._flags_changed()

    def flag_late_rejections(self, after: int) -> int:
        """Flag the work that someone rejected in Label Studio once it was finished.

        This reads the reviews past the serial `after`, and returns the last one's.
        """
        newest: int = self.db.value("SELECT max(serial) FROM reviews WHERE project = ?", self.id) or 0
        if newest == after:
            return after
        with self.db.transaction():
            for serial, task, reviewer in self.db.rows(
                """SELECT serial, late.task, reviewer FROM reviews AS late INDEXED BY reviews_by_project
                CROSS JOIN labels ON labels.project = late.project AND key = 'task-' || late.task
                WHERE late.project = ? AND serial > ? AND verdict = 'rejected'
                AND lot IS NOT NULL AND recorded_at > changed_at
                AND NOT EXISTS (SELECT 1 FROM checks WHERE review = late.serial)
                AND NOT EXISTS (SELECT 1 FROM reviews INDEXED BY reviews_figures WHERE project = late.project
                    AND task = late.task AND annotation = late.annotation AND serial > late.serial)""",
                *(self.id, after),
            ):
                if work := self.work(task):
                    self.add(task, work.clock, work.author, reviewer, True, serial)
            self.align_notes()
        return newest

    def flags(self) -> dict[int, int]:
        """The tasks that wait for a correction, each with who flagged it."""
        rows = self.db.rows(f"SELECT task, checker {OPEN_FLAGS} ORDER BY serial", self.id)
        return {row["task"]: row["checker"] for row in rows}

    def dismiss(self, task: int) -> None:
        with self.db.transaction():
            self.db.run("UPDATE checks SET dismissed = 1 WHERE project = ? AND task = ?", self.id, task)
            self._flags_changed()

    def _flags_changed(self) -> None:
        """Flagged shapes don't train, so every model that has or lacks this one must learn again."""
        Models(self.db, self.project).request_training()
        self.align_notes()

    def align_notes(self) -> None:
        """A task says that it is flagged for exactly as long as it is."""
        self.db.run(
            f"""UPDATE tasks SET note = iif(note = '', ?2, '') WHERE project = ?1 AND note IN ('', ?2)
            AND id IN (SELECT task FROM checks INDEXED BY checks_flagged WHERE project = ?1 AND flagged)
            AND (note = '') = (id IN (SELECT task {OPEN_FLAGS}))""",
            *(self.id, FLAGGED),
        )

    def reopen(self, author: int) -> None:
        """Ask for a second look at all that a reviewer has finished so far."""
        self.db.run(
            f"""REPLACE INTO reopened SELECT project, id, ?2 FROM tasks
            WHERE project = ?1 AND {FINISHED} AND {AUTHOR} = ?2""",
            *(self.id, author),
        )

    def close(self, author: int) -> None:
        self.db.run("DELETE FROM reopened WHERE project = ? AND author = ?", self.id, author)

    def count_reopened(self) -> dict[int, int]:
        """By author, the tasks that still wait for their second look."""
        rows = self.db.rows(
            f"""SELECT author, count(*) FROM reopened CROSS JOIN tasks ON tasks.project = reopened.project
            AND id = task WHERE reopened.project = ? AND {FINISHED} GROUP BY author""",
            self.id,
        )
        return {row[0]: row[1] for row in rows}

    def by_author(self) -> dict[int, tuple[int, int]]:
        """How many of each reviewer's tasks others flagged at their first look, and how many they checked."""
        rows = self.db.rows(
            f"""SELECT author, sum(flagged), count(*) FROM (SELECT author, flagged, min(serial) FROM checks
            WHERE project = ? AND {BY_ANOTHER} GROUP BY task, author) GROUP BY author""",
            self.id,
        )
        return {author: (flagged, checked) for author, flagged, checked in rows}

    def of_sample(self) -> tuple[int, int]:
        """How many of the sampled tasks their second look flagged, and how many have had it."""
        share = self.project.settings.second_look
        ((flagged, checked),) = self.db.rows(
            f"""SELECT total(flagged), count(*) FROM (SELECT flagged, min(serial) FROM checks
            WHERE project = ? AND {BY_ANOTHER} AND {sampled("task", share)} GROUP BY task)""",
            self.id,
        )
        return int(flagged), checked

    def count_checked(self) -> int:
        """The finished tasks that have been checked as they are now."""
        sql = f"SELECT count(DISTINCT task) FROM checks WHERE project = ? AND {CURRENT}"
        return int(self.db.value(sql, self.id))
