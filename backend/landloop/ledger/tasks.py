"""A project's tasks, and the queries that find work among them without a scan."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from landfit.records import Box
from landloop.ledger.project import Table
from landloop.loop.records import Status, Task

_RANGE = "FROM tasks WHERE project = ? AND id BETWEEN ? AND ? AND status != 'deleted'"


class Tasks(Table):
    def save(self, task: Task, key: str, note: str) -> bool:
        """Store what Label Studio says of a task. True if that changes how a known task is fitted."""
        known = self.get(task.id)
        columns: dict[str, Any] = {
            "address": task.address,
            "data": json.dumps(task.data),
            "key": key,
            "person": task.person,
            "subset": task.subset,
            "boxes": json.dumps(task.boxes),
            "note_shown": note,
        }
        if task.subset:
            self.db.run("INSERT OR IGNORE INTO subsets VALUES (?, ?)", self.id, task.subset)
        if known is None:
            self.db.insert("tasks", project=self.id, id=task.id, note=note, **columns)
            return False
        self.set(task.id, **columns)
        if known.status is Status.DELETED:  # Label Studio was restored from a backup.
            self.set(task.id, status=Status.UNREVIEWED, due=1)
            return True
        if (known.address, known.boxes) != (task.address, task.boxes):
            self.set(task.id, image="", width=None, height=None, failure="", due=1, published=0, score=None)
        return any(
            getattr(known, name) != getattr(task, name) for name in ("address", "person", "subset", "boxes")
        )

    def set(self, task: int, **columns: Any) -> None:
        changes = ", ".join(f"{name} = ?" for name in columns)
        self.db.run(
            f"UPDATE tasks SET {changes} WHERE project = ? AND id = ?", *columns.values(), self.id, task
        )

    def column(self, task: int, name: str) -> Any:
        return self.db.value(f"SELECT {name} FROM tasks WHERE project = ? AND id = ?", self.id, task)

    def get(self, task: int) -> Task | None:
        return next(iter(self._where("id = ?", task)), None)

    def counts(self) -> dict[Status, int]:
        rows = self.db.rows("SELECT status, tasks FROM counts WHERE project = ?", self.id)
        return dict.fromkeys(Status, 0) | {Status(row["status"]): row["tasks"] for row in rows}

    def count(self) -> int:
        return sum(tasks for status, tasks in self.counts().items() if status is not Status.DELETED)

    def count_annotations(self) -> int:
        return int(self.db.value("SELECT annotations FROM projects WHERE id = ?", self.id))

    def totals_between(self, low: int, high: int) -> tuple[int, int]:
        """How many tasks and annotations there are in a range of ids."""
        [(tasks, annotations)] = self.db.rows(
            f"SELECT count(*), sum(annotations) {_RANGE}", self.id, low, high
        )
        return tasks, annotations or 0

    def ids_between(self, low: int, high: int, *, skip: int = 0, limit: int = -1) -> list[int]:
        sql = f"SELECT id {_RANGE} ORDER BY id LIMIT ? OFFSET ?"
        return self.db.column(sql, self.id, low, high, limit, skip)

    def has_key(self, key: str) -> bool:
        sql = "SELECT 1 FROM tasks INDEXED BY tasks_by_key WHERE project = ? AND key = ? AND key != ''"
        return bool(self.db.value(sql, self.id, key))

    def with_status(self, status: Status, limit: int = -1) -> Iterator[Task]:
        sql = "SELECT id FROM tasks INDEXED BY tasks_by_status WHERE project = ? AND status = ? LIMIT ?"
        for task in sorted(self.db.column(sql, self.id, status, limit)):
            yield from self._where("id = ?", task)

    def due(self, limit: int, after: int = 0) -> list[Task]:
        return self._where("due AND id > ? ORDER BY id LIMIT ?", after, limit, index="tasks_due")

    def count_due(self) -> int:
        return int(
            self.db.value(
                "SELECT count(*) FROM tasks INDEXED BY tasks_due WHERE project = ? AND due", self.id
            )
        )

    def make_due(self) -> None:
        """Ask for a fit of every open task that has none."""
        self.db.run(
            """UPDATE tasks SET due = 1 WHERE NOT due AND rowid IN (
                SELECT rowid FROM tasks WHERE project = ?1 AND status = 'failed' UNION ALL
                SELECT rowid FROM tasks WHERE project = ?1 AND status = 'unreviewed' AND score IS NULL)""",
            self.id,
        )

    def unpublished(self, limit: int) -> list[int]:
        """Fitted tasks that have no prediction in Label Studio yet."""
        return self.db.column(
            """SELECT id FROM tasks INDEXED BY tasks_unpublished WHERE project = ?
            AND NOT published AND score IS NOT NULL AND status = 'unreviewed' LIMIT ?""",
            *(self.id, limit),
        )

    def head(self) -> list[Task]:
        """The unreviewed tasks that are ranked, in the order in which they will be shown."""
        return self._where("rank IS NOT NULL AND status = 'unreviewed' ORDER BY rank", index="tasks_ranked")

    def next_rank(self) -> float:
        """A rank behind every other, and above 0, which is for returning tasks."""
        sql = "UPDATE projects SET next_rank = next_rank + 1 WHERE id = ? RETURNING next_rank"
        turn = int(self.db.value(sql, self.id))
        return turn / (turn + 1000)

    def with_stale_note(self, limit: int, *, failed_too: bool = True) -> list[int]:
        sql = """SELECT id FROM tasks INDEXED BY tasks_noted WHERE project = ? AND note != note_shown
            AND (? OR status != 'failed') LIMIT ?"""
        return self.db.column(sql, self.id, failed_too, limit)

    def subsets(self) -> list[str]:
        return self.db.column("SELECT name FROM subsets WHERE project = ?", self.id)

    def _where(self, condition: str, *values: Any, index: str = "") -> list[Task]:
        table = f"tasks INDEXED BY {index}" if index else "tasks"
        rows = self.db.rows(f"SELECT * FROM {table} WHERE project = ? AND {condition}", self.id, *values)
        return [_task(row) for row in rows]


def _task(row: sqlite3.Row) -> Task:
    return Task(
        row["id"],
        row["address"],
        json.loads(row["data"]),
        row["person"],
        row["subset"],
        tuple(Box(*box) for box in json.loads(row["boxes"])),
        row["image"],
        (row["width"], row["height"]) if row["width"] else None,
        Status(row["status"]),
        row["failure"],
        row["revision"],
    )
