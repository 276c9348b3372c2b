"""Checks of finished work, and the work that is owed a second look."""

from landloop.ledger.project import ProjectTable

FINISHED = "status IN ('accepted', 'corrected') AND reason = ''"
"""The row of `tasks` has finished shapes that are not flagged."""
_CHECKS = "checks WHERE (checks.project, task, checks.version) = (tasks.project, tasks.id, tasks.version)"
CHECKED = f"EXISTS (SELECT 1 FROM {_CHECKS} AND checker != checks.author)"
"""Someone other than their author has checked its shapes as they are now."""
LOOKED_OVER = f"EXISTS (SELECT 1 FROM {_CHECKS})"
"""Anyone has, if only their author."""


def sampled(column: str, share: float) -> str:
    """Whether a task's id is among those for a second look. Fibonacci hashing spreads them evenly."""
    return f"({column} % 2147483648 * 2654435769) % 4294967296 < {round(share * 2**32)}"


class Checks(ProjectTable):
    def add(self, task: int, version: int, author: int, checker: int, flagged: bool) -> None:
        columns = {"task": task, "version": version, "author": author, "checker": checker, "flagged": flagged}
        self.db.insert("checks", replace=False, project=self.id, made_at=self.db.now(), **columns)
        sql = "DELETE FROM reopened WHERE project = ? AND task = ? AND author != ?"
        self.db.run(sql, self.id, task, checker)

    def reopen(self, author: int) -> None:
        """Ask for a second look at all that a reviewer has finished so far."""
        sql = f"SELECT project, id, author FROM tasks WHERE project = ? AND {FINISHED} AND author = ?"
        self.db.run(f"REPLACE INTO reopened {sql}", self.id, author)

    def close(self, author: int) -> None:
        self.db.run("DELETE FROM reopened WHERE project = ? AND author = ?", self.id, author)

    def count_reopened(self) -> dict[int, int]:
        """By author, the tasks that still wait for their second look."""
        rows = self.db.rows(
            f"""SELECT reopened.author, count(*) FROM reopened CROSS JOIN tasks USING (project)
            WHERE project = ? AND id = task AND {FINISHED} GROUP BY reopened.author""",
            self.id,
        )
        return {row[0]: row[1] for row in rows}

    def by_author(self) -> dict[int, tuple[int, int]]:
        """How many of each reviewer's tasks others flagged at their first look, and how many they checked."""
        rows = self.db.rows(
            """SELECT author, sum(flagged), count(*) FROM (SELECT author, flagged, min(serial) FROM checks
            WHERE project = ? AND checker != author GROUP BY task, author) GROUP BY author""",
            self.id,
        )
        return {author: (flagged, checked) for author, flagged, checked in rows}

    def of_sample(self) -> tuple[int, int]:
        """How many of the sampled tasks their second look flagged, and how many have had it."""
        share = self.project.settings.second_look
        ((flagged, checked),) = self.db.rows(
            f"""SELECT total(flagged), count(*) FROM (SELECT flagged, min(serial) FROM checks
            WHERE project = ? AND checker != author AND {sampled("task", share)} GROUP BY task)""",
            self.id,
        )
        return int(flagged), checked

    def count_checked(self) -> tuple[int, int]:
        """The finished tasks that were checked as they are now: by others, and by their author alone."""
        ((by_others, by_anyone),) = self.db.rows(
            f"""SELECT total(by_other), count(*) FROM (SELECT max(checker != checks.author) AS by_other
            FROM checks CROSS JOIN tasks USING (project, version)
            WHERE project = ? AND id = task AND {FINISHED} GROUP BY task)""",
            self.id,
        )
        return int(by_others), by_anyone - int(by_others)
