"""A project's tasks: their states, what Label Studio holds of them, and queries that need no scan."""

import json
import sqlite3
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from landfit.records import Box
from landloop.ledger.project import ProjectTable, size_column, zoom_between, zoomed_box
from landloop.loop.ordering import CANDIDATES, Candidate, likeness
from landloop.loop.records import Reason, Size, Status, Task
from landloop.loop.refits import Waiting
from landloop.loop.states import Counts, Event, Kind, State, TaskState, transition

_ROW = "project = ? AND id = ?"
_SELECT_STATE = f"SELECT {', '.join(TaskState.__slots__)} FROM tasks WHERE {_ROW}"
_STORED = (*TaskState.__slots__, "note")
_stored = attrgetter(*_STORED)
_TO_IMPORT = "lost"
_RANGE = "FROM tasks WHERE project = ? AND id BETWEEN ? AND ? AND state != 'deleted'"


class Tasks(ProjectTable):
    def get(self, task: int) -> Task | None:
        row = self.db.row(f"SELECT * FROM tasks WHERE {_ROW}", self.id, task)
        return _task(row) if row else None

    def get_all(self, ids: Iterable[int]) -> list[Task]:
        return list(filter(None, map(self.get, ids)))

    def state(self, task: int) -> TaskState:
        row = self.db.row(_SELECT_STATE, self.id, task)
        if row is None:
            return TaskState(State.DELETED, Status.DELETED)
        return TaskState(State(row[0]), Status(row[1]), Reason(row[2]), *row[3:])

    def apply(self, task: int, event: Event) -> TaskState:
        """The only way in which a task's state is written. Returns the new one."""
        with self.db.transaction():
            before = self.state(task)
            after = transition(before, event)
            values = zip(_STORED, _stored(before), _stored(after), strict=True)
            self._set(task, **{name: new for name, old, new in values if old != new})
        return after

    def apply_all(self, tasks: Iterable[int], event: Event) -> None:
        with self.db.transaction():
            for task in tasks:
                self.apply(task, event)

    def _set(self, task: int, **columns: Any) -> None:
        if changes := ", ".join(f"{name} = ?" for name in columns):
            self.db.run(f"UPDATE tasks SET {changes} WHERE {_ROW}", *columns.values(), self.id, task)

    # What Label Studio holds, and the image.

    def save(self, task: Task, key: str, note: str) -> set[str]:
        """Store a task's data. Returns the columns that this changed in a known task."""
        known = self.db.row(f"SELECT * FROM tasks WHERE {_ROW}", self.id, task.id)
        columns: dict[str, Any] = {name: getattr(task, name) for name in ("address", "person", "subset")}
        columns |= {"data": json.dumps(task.data), "boxes": json.dumps(task.boxes)}
        columns |= {"key": key, "note_shown": note}
        if task.subset:
            self.db.run("INSERT OR IGNORE INTO subsets VALUES (?, ?)", self.id, task.subset)
        if known is None:
            self.db.insert("tasks", project=self.id, id=task.id, **columns)
            return set()
        changes = {name: value for name, value in columns.items() if known[name] != value}
        if "boxes" in changes:
            changes["boxes_size"] = known["size"] if known["fetched_from"] == task.address else None
        self._set(task.id, **changes)
        return set(changes)

    def save_image(self, task: Task, image: str, size: Size) -> None:
        sql = "fetched_from = address, image = ?1, size = ?2, boxes_size = coalesce(boxes_size, ?2)"
        self.db.run(f"UPDATE tasks SET {sql} WHERE {_ROW}", image, size_column(size), self.id, task.id)

    def stamp(self, task: int) -> str | None:
        """What marked a task's state in Label Studio when we last read it; None if we never have."""
        return self.db.value(f"SELECT stamp FROM tasks WHERE {_ROW}", self.id, task)  # type: ignore[no-any-return]

    def save_stamp(self, task: int, stamp: str, annotations: int) -> None:
        self._set(task, stamp=stamp, annotations=annotations)

    def retire(self, task: int, *, import_again: bool) -> None:
        """Move a deleted task and its history to a negative id, which frees its own and its image's key."""
        lowest = self.db.value("SELECT min(id) FROM tasks WHERE project = ?", self.id)
        self.move(task, min(lowest, 0) - 1, key="", stamp=_TO_IMPORT * import_again)

    def move(self, task: int, new_id: int, **columns: str) -> None:
        for table in ("reviews", "predictions", "checks", "tiles", "reopened"):
            self.db.run(f"UPDATE {table} SET task = ? WHERE project = ? AND task = ?", new_id, self.id, task)
        self._set(task, id=new_id, **columns)

    def to_import(self) -> list[int]:
        """The retired tasks that Label Studio has yet to get back."""
        sql = "SELECT id FROM tasks WHERE project = ? AND id < 0 AND stamp = ? ORDER BY id DESC"
        return self.db.column(sql, self.id, _TO_IMPORT)

    def marker(self, task: int) -> int:
        return self.db.value(f"SELECT marker FROM tasks WHERE {_ROW}", self.id, task) or 0

    def save_marker(self, task: int, marker: int) -> None:
        self._set(task, marker=marker)

    def note_shown(self, task: int) -> str:
        return self.db.value(f"SELECT note_shown FROM tasks WHERE {_ROW}", self.id, task) or ""

    def save_note_shown(self, task: int, note: str) -> None:
        self._set(task, note_shown=note)

    def with_key(self, key: str) -> int | None:
        """The task of an image that we added, even if someone has deleted it since."""
        condition = "key = ? AND key != '' ORDER BY state = 'deleted'"
        return next(iter(self._ids("tasks_by_key", condition, key)), None)

    def given(self, key: str) -> dict[str, str]:
        """The fields that the user last gave an image."""
        sql = "SELECT fields FROM given WHERE project = ? AND key = ?"
        return dict(json.loads(self.db.value(sql, self.id, key) or "{}"))

    def save_given(self, key: str, fields: dict[str, str]) -> None:
        self.db.run("REPLACE INTO given VALUES (?, ?, ?)", self.id, key, json.dumps(fields))

    def subsets(self) -> list[str]:
        return self.db.column("SELECT name FROM subsets WHERE project = ?", self.id)

    # Counts.

    def counts(self) -> Counts:
        rows = self.db.rows(
            "SELECT state, status, reason, tasks FROM counts WHERE project = ? AND tasks", self.id
        )
        return Counts({Kind(State(row[0]), Status(row[1]), Reason(row[2])): row[3] for row in rows})

    def count_annotations(self) -> int:
        return int(self.db.value("SELECT annotations FROM projects WHERE id = ?", self.id))

    def totals_between(self, low: int, high: int) -> tuple[int, int]:
        """How many tasks and annotations there are in a range of ids."""
        [(tasks, annotations)] = self.db.rows(
            f"SELECT count(*), total(annotations) {_RANGE}", self.id, low, high
        )
        return tasks, int(annotations)

    # Finding tasks.

    def ids_between(self, low: int, high: int, *, skip: int = 0, limit: int = -1) -> list[int]:
        sql = f"SELECT id {_RANGE} ORDER BY id LIMIT ? OFFSET ?"
        return self.db.column(sql, self.id, low, high, limit, skip)

    def in_state(self, *states: State, limit: int = -1, after: int = 0) -> list[int]:
        """By id, up to `limit` for each state."""
        condition = "state = ? AND id > ? ORDER BY id LIMIT ?"
        return sorted(
            id for each in states for id in self._ids("tasks_by_state", condition, each, after, limit)
        )

    def with_reason(self, *reasons: Reason, limit: int = -1) -> list[int]:
        """By id, up to `limit` for each reason."""
        condition = "reason = ? AND reason != '' ORDER BY id LIMIT ?"
        return sorted(id for each in reasons for id in self._ids("tasks_by_reason", condition, each, limit))

    def unpublished(self, limit: int) -> list[int]:
        """Fitted tasks that have no prediction in Label Studio yet."""
        return self._ids("tasks_unpublished", "score IS NOT NULL AND NOT published LIMIT ?", limit)

    def with_stale_note(self, limit: int, *, failed_too: bool = True) -> list[int]:
        condition = "note != note_shown AND state != 'deleted' AND (? OR status != 'failed') LIMIT ?"
        return self._ids("tasks_noted", condition, failed_too, limit)

    def set_aside(self) -> list[int]:
        return sorted(self._ids("tasks_aside", "aside_until > 0 AND aside_until > ?", self.db.now()))

    def incomplete(self) -> list[int]:
        """Finished tasks that lack a point which nobody has said is absent."""
        return self._ids("tasks_incomplete", "missing != '' AND state = 'finished' ORDER BY id")

    def with_failure(self) -> list[int]:
        """Those that could not be read or fitted, even if someone has rejected them since."""
        condition = """state IN ('failed', 'waiting', 'answered', 'posted', 'clearing', 'returned')
            AND failure != '' ORDER BY id"""
        return self._ids("tasks_by_state", condition)

    def obstructed(self, limit: int) -> list[int]:
        return self._ids("tasks_obstructed", "obstacle != '' LIMIT ?", limit)

    def waiting(self, limit: int) -> list[Waiting]:
        """The urgent first, then those whose models have had longest to learn."""
        rows = self.db.rows(
            """SELECT id, urgent, tried, EXISTS (SELECT 1 FROM models WHERE project = tasks.project
                AND scope = 'person' AND name = person AND label_version > tried AND labels > 0)
            FROM tasks INDEXED BY tasks_waiting WHERE project = ? AND state = 'waiting'
            ORDER BY urgent DESC, tried LIMIT ?""",
            *(self.id, limit),
        )
        return [Waiting(task, bool(urgent), tried, bool(learned)) for task, urgent, tried, learned in rows]

    def next_to_requeue(self) -> int | None:
        condition = """state IN ('answered', 'posted', 'clearing', 'restoring') AND retry_at <= ?
            ORDER BY urgent DESC, request LIMIT 1"""
        return next(iter(self._ids("tasks_by_state", condition, self.db.now())), None)

    # The ranked queue.

    def ranked(self) -> list[Candidate]:
        """The open tasks that have a rank, in the order in which they will be shown."""
        return self._candidates("tasks_ranked", "rank IS NOT NULL ORDER BY rank")

    def surest(self) -> list[Candidate]:
        """Those that are next in line for a rank. A task on someone's review sheet is left to them."""
        condition = "rank IS NULL AND held_until <= ? ORDER BY score DESC LIMIT ?"
        return self._candidates("tasks_unranked", condition, self.db.now(), CANDIDATES)

    def next_rank(self) -> float:
        """A rank behind every other, and above 0, which is for returning tasks."""
        sql = "UPDATE projects SET next_rank = next_rank + 1 WHERE id = ? RETURNING next_rank"
        turn = int(self.db.value(sql, self.id))
        return turn / (turn + 1000)

    def _candidates(self, index: str, condition: str, *values: Any) -> list[Candidate]:
        sql = (
            f"SELECT id, score, person FROM tasks INDEXED BY {index} WHERE project = ? AND score IS NOT NULL"
        )
        rows = self.db.rows(f"{sql} AND {condition}", self.id, *values)
        return [Candidate(task, score, likeness(task, person)) for task, score, person in rows]

    def _ids(self, index: str, condition: str, *values: Any) -> list[int]:
        sql = f"SELECT id FROM tasks INDEXED BY {index} WHERE project = ? AND {condition}"
        return self.db.column(sql, self.id, *values)


def _task(row: sqlite3.Row) -> Task:
    boxes = tuple(Box(*box) for box in json.loads(row["boxes"]))
    if (zoom := zoom_between(row["boxes_size"], row["size"])) is not None:
        boxes = tuple(zoomed_box(box, zoom) for box in boxes)
    plain = {name: row[name] for name in ("id", "address", "person", "subset", "image", "fetched_from")}
    size = row["size"] and tuple(json.loads(row["size"]))
    return Task(data=json.loads(row["data"]), boxes=boxes, size=size, **plain)
