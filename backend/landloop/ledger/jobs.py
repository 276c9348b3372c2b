"""The jobs that were sent to the workers, and how they ended."""

from itertools import takewhile
from typing import NamedTuple

from landloop.ledger.project import ProjectTable

LOSSES_EXCUSED = 4


class JobEntry(NamedTuple):
    id: str
    queue: str
    state: str
    """running, done, failed or lost"""
    reason: str
    started_at: float
    ended_at: float | None


_SELECT = f"SELECT {', '.join(JobEntry._fields)} FROM jobs"


class Jobs(ProjectTable):
    def add(self, job: str, queue: str) -> None:
        self.db.insert("jobs", id=job, project=self.id, queue=queue, started_at=self.db.now())

    def end(self, job: str, state: str, reason: str = "") -> None:
        sql = "UPDATE jobs SET state = ?, reason = ?, ended_at = ? WHERE id = ?"
        self.db.run(sql, state, reason, self.db.now(), job)

    def running(self, queue: str) -> list[JobEntry]:
        sql = f"{_SELECT} INDEXED BY jobs_running WHERE project = ? AND queue = ? AND state = 'running'"
        return [JobEntry(*row) for row in self.db.rows(sql, self.id, queue)]

    def recent(self, queue: str, limit: int = 10) -> list[JobEntry]:
        """Newest first."""
        sql = f"{_SELECT} WHERE project = ? AND queue = ? ORDER BY serial DESC LIMIT ?"
        return [JobEntry(*row) for row in self.db.rows(sql, self.id, queue, limit)]

    def failures(self, queue: str) -> list[JobEntry]:
        """The jobs that have failed since the queue's last success, newest first.

        Many losses count too: a job that runs its worker out of memory is lost every time.
        """
        since = list(takewhile(lambda job: job.state != "done", self.recent(queue)))
        excused = [job for job in since if job.state == "lost"][-LOSSES_EXCUSED:]
        return [job for job in since if job.state != "running" and job not in excused]
