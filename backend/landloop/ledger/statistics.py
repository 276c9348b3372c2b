"""The progress page's figures, summed in SQL from indexes that hold no shapes."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple

from landloop.ledger.project import ProjectTable
from landloop.loop.records import Status

STRETCHES, LEAST_STRETCH = 30, 10

# A person's review of a prediction counts once. With one max(), SQLite takes the other columns from its row.
_LOOKS = """SELECT task, annotation, verdict, reviewer, drags, seconds, made_at, max(serial)
    FROM reviews INDEXED BY reviews_figures WHERE project = ?1 AND via != 'imported'
    AND verdict IN ('accepted', 'corrected', 'rejected', 'unusable') GROUP BY task, prediction, reviewer"""


class Stretch(NamedTuple):
    """A run of images, in the order of their first reviews."""

    images: int
    accepted: float
    """The share that was accepted at the first look."""
    drags: float
    """For each image, over all its rounds."""
    ended_at: float


class Habits(NamedTuple):
    """One reviewer's means over all their reviews."""

    reviewer: int
    reviews: int
    accepted: float
    drags: float
    seconds: float | None


class Statistics(ProjectTable):
    def by_group(self, field: Literal["subset", "person"]) -> dict[str, Counter[Status]]:
        groups: dict[str, Counter[Status]] = defaultdict(Counter)
        for name, status, tasks in self.db.rows(
            f"""SELECT {field}, status, count(*) FROM tasks INDEXED BY tasks_figures
            WHERE project = ? AND status != 'deleted' GROUP BY status, {field}""",
            self.id,
        ):
            groups[name][Status(status)] = tasks
        return groups

    def people(self, limit: int) -> list[str]:
        sql = """SELECT DISTINCT person FROM tasks INDEXED BY tasks_figures WHERE project = ?
            AND person != '' ORDER BY person LIMIT ?"""
        return self.db.column(sql, self.id, limit)

    def trend(self) -> list[Stretch]:
        rows = self.db.rows(
            f"""WITH firsts AS MATERIALIZED (
                SELECT min(annotation) AS turn, verdict, made_at, sum(drags) AS drags FROM ({_LOOKS})
                WHERE verdict != 'unusable' GROUP BY task)
            SELECT count(*), avg(verdict = 'accepted'), avg(drags), max(made_at) FROM (
                SELECT *, ntile((SELECT max(1, min(?2, count(*) / ?3)) FROM firsts))
                OVER (ORDER BY turn) AS stretch FROM firsts)
            GROUP BY stretch ORDER BY stretch""",
            *(self.id, STRETCHES, LEAST_STRETCH),
        )
        return [Stretch(*row) for row in rows]

    def habits(self, longest_seconds: float) -> list[Habits]:
        """The busiest reviewer first. No review counts for more than `longest_seconds`."""
        rows = self.db.rows(
            f"""SELECT reviewer, count(*), avg(verdict = 'accepted'), avg(drags),
            avg(min(nullif(seconds, 0), ?2)) FROM ({_LOOKS}) GROUP BY reviewer ORDER BY count(*) DESC""",
            *(self.id, longest_seconds),
        )
        return [Habits(*row) for row in rows]
