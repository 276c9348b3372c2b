"""Edits: a task that someone has opened in the editor, and their work on it until Label Studio has that.

An edit is a sheet of one tile. So it holds its task, and its verdict is written, as a sheet's is.
"""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from landloop.ledger import ProjectLedger
from landloop.ledger.project import ProjectTable, size_column, stored_scheme, zoom_between, zoomed
from landloop.loop.corrections import changes_since, edit_of
from landloop.loop.records import Instances, Review, Task
from landloop.packing import pack
from landloop.sheet.storage import Delivery, Mark, Sheets, Tile

_SELECT = """SELECT tiles.*, reviewer, seconds, (SELECT size FROM tasks
    WHERE (project, id) = (tiles.project, tiles.task)) AS size_now FROM tiles {} CROSS JOIN sheets
    ON sheets.id = sheet WHERE tiles.project = ? AND seen IS NOT NULL AND {}"""
_WAITING = "mark IS NOT NULL AND delivery IS NULL"


@dataclass(frozen=True)
class Edit:
    id: str
    """Its sheet's."""
    task: int
    reviewer: int
    prediction: str
    """What was shown before the person began."""
    seen: int
    """The serial of the task's last entry when it was opened."""
    points: int
    """How many its scheme had then."""
    work: Instances | None
    """None if they have changed nothing, and once Label Studio has it."""
    seconds: float
    mark: Mark | None
    delivery: Delivery | None
    reason: str
    """Why Label Studio last refused it."""


class Edits(ProjectTable):
    def __init__(self, ledger: ProjectLedger) -> None:
        super().__init__(ledger.db, ledger.project)
        self._sheets = Sheets(ledger)

    def add(self, task: Task, prediction: str, revision: int, seen: int, reviewer: int) -> str:
        sql = "UPDATE tiles SET seen = ?, step = 0, scheme = ?, size = ? WHERE sheet = ?"
        with self.db.transaction():
            edit = self._sheets.add("", reviewer, [Tile(task.id, prediction, revision)])
            self.db.run(sql, seen, self.project.scheme_id, size_column(task.size), edit)
        return edit

    def get(self, edit: str) -> Edit | None:
        row = self.db.row(_SELECT.format("", "sheet = ?"), self.id, edit)
        return self._edit(row) if row else None

    def unsaved(self, reviewer: int, task: int | None = None) -> list[Edit]:
        """A person's edits whose work Label Studio lacks, newest first."""
        condition = "instances IS NOT NULL AND reviewer = ? AND coalesce(?, task) = task"
        sql = _SELECT.format("INDEXED BY tiles_unsaved", f"{condition} ORDER BY tiles.rowid DESC")
        return list(map(self._edit, self.db.rows(sql, self.id, reviewer, task)))

    def changes(self, edit: Edit, entries: Sequence[Review]) -> list[Review]:
        """Those of its task's entries that an edit's author does not know of.

        They do know of its own save, and of any of theirs that was waiting to be written when they opened it.
        """
        sql = """SELECT 1 FROM sheets AS own, sheets AS other WHERE own.id = ?1
            AND other.id BETWEEN ?2 AND ?2 || 'z' AND other.reviewer = own.reviewer
            AND (other.id = own.id OR other.decided_at <= own.assigned_at)"""
        shown = {each for each in map(edit_of, entries) if each and self.db.row(sql, edit.id, each)}
        return changes_since(entries, edit.seen, edit.reviewer, shown)

    def keep(self, edit: Edit, step: int, work: Instances | None, seconds: float, mark: Mark | None) -> None:
        """Take in the page's latest word. One that comes late or twice changes nothing."""
        sql = "UPDATE tiles SET step = ?1 WHERE sheet = ?2 AND step < ?1 AND mark IS NULL"
        with self.db.transaction():
            if not self.db.run(sql, step, edit.id).rowcount:
                return
            if work is not None:
                self.discard(edit, waiting_too=mark in (Mark.GOOD, Mark.UNUSABLE))
                self.db.run("UPDATE tiles SET instances = ? WHERE sheet = ?", json.dumps(pack(work)), edit.id)
            self.db.run("UPDATE sheets SET seconds = ? WHERE id = ?", seconds, edit.id)
            if mark:
                self._sheets.decide(edit.id, {edit.task: mark}, seconds)

    def discard(self, edit: Edit, *, waiting_too: bool = False) -> None:
        """Forget a person's unsaved work on a task; by default, not what waits to be written."""
        self.db.run(
            f"""UPDATE tiles SET instances = NULL WHERE project = ? AND task = ? AND instances IS NOT NULL
            AND (? OR NOT ({_WAITING})) AND ? = (SELECT reviewer FROM sheets WHERE id = sheet)""",
            *(self.id, edit.task, waiting_too, edit.reviewer),
        )

    def saved(self, edit: Edit) -> None:
        self.db.run("UPDATE tiles SET instances = NULL WHERE sheet = ?", edit.id)

    def holder(self, task: int) -> int | None:
        """Who has a task open in an editor now."""
        sql = """SELECT reviewer FROM tasks JOIN tiles ON (tiles.sheet, task) = (tasks.sheet, tasks.id)
            JOIN sheets ON sheets.id = tiles.sheet WHERE tasks.project = ? AND tasks.id = ?
            AND held_until > ? AND seen IS NOT NULL"""
        return self.db.value(sql, self.id, task, self.db.now())  # type: ignore[no-any-return]

    def _edit(self, row: sqlite3.Row) -> Edit:
        work = self._instances(row) if row["instances"] else None
        if work and (zoom := zoom_between(row["size"], row["size_now"])) is not None:
            work = tuple(zoomed(each, zoom) for each in work)
        return Edit(
            row["sheet"],
            points=len(stored_scheme(self.db, row["scheme"])),
            work=work,
            mark=row["mark"] and Mark(row["mark"]),
            delivery=row["delivery"] and Delivery(row["delivery"]),
            **{name: row[name] for name in ("task", "reviewer", "prediction", "seen", "seconds", "reason")},
        )
