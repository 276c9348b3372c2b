"""Edits: a task that someone has opened in the editor, and their work on it until Label Studio has that.

An edit is a sheet of one tile. So it holds its task, and its verdict is written, as a sheet's is.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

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
    drafts: Mapping[str, int]
    """The step of each of its author's unsaved edits of the task then, newest first."""
    step: int
    """That of the page's latest message."""
    points: int
    """How many its scheme had then."""
    work: Instances | None
    """None if they have changed nothing, and once Label Studio has it."""
    seconds: float
    mark: Mark | None
    delivery: Delivery | None
    reason: str
    """Why Label Studio last refused it."""

    def lacks(self, other: "Edit") -> bool:
        """Whether another edit has work that this one did not open with."""
        return other.id != self.id and self.drafts.get(other.id) != other.step


class Edits(ProjectTable):
    def __init__(self, ledger: ProjectLedger) -> None:
        super().__init__(ledger.db, ledger.project)
        self._sheets = Sheets(ledger)

    def add(
        self, task: Task, prediction: str, revision: int, seen: int, reviewer: int, drafts: Sequence[Edit]
    ) -> str:
        sql = "UPDATE tiles SET seen = ?, drafts = ?, step = 0, scheme = ?, size = ? WHERE sheet = ?"
        steps = json.dumps({each.id: each.step for each in drafts})
        with self.db.transaction():
            edit = self._sheets.add("", reviewer, [Tile(task.id, prediction, revision)])
            self.db.run(sql, seen, steps, self.project.scheme_id, size_column(task.size), edit)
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

    def is_behind(self, edit: Edit) -> bool:
        """Whether its author has since worked on the task in another tab."""
        return any(map(edit.lacks, self.unsaved(edit.reviewer, edit.task)))

    def keep(self, edit: Edit, step: int, work: Instances | None, seconds: float, mark: Mark | None) -> None:
        """Take in the page's latest word. One that comes late or twice changes nothing."""
        sql = "UPDATE tiles SET step = ?1 WHERE sheet = ?2 AND step < ?1 AND mark IS NULL"
        with self.db.transaction():
            if not self.db.run(sql, step, edit.id).rowcount:
                return
            if work is not None:
                self._forget(edit.drafts.items(), waiting_too=mark in (Mark.GOOD, Mark.UNUSABLE))
                self.db.run("UPDATE tiles SET instances = ? WHERE sheet = ?", json.dumps(pack(work)), edit.id)
            self.db.run("UPDATE sheets SET seconds = ? WHERE id = ?", seconds, edit.id)
            if mark:
                self._sheets.decide(edit.id, {edit.task: mark}, seconds)

    def discard(self, edit: Edit) -> None:
        """Forget the work that an edit shows: its own, and the draft that it began with."""
        with self.db.transaction():
            self._forget([(edit.id, edit.step), *islice(edit.drafts.items(), 1)])

    def _forget(self, drafts: Iterable[tuple[str, int]], *, waiting_too: bool = False) -> None:
        """Those that are still at these steps; by default, not what waits to be written."""
        sql = f"UPDATE tiles SET instances = NULL WHERE sheet = ? AND step = ? AND (? OR NOT ({_WAITING}))"
        for edit, step in drafts:
            self.db.run(sql, edit, step, waiting_too)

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
            drafts=json.loads(row["drafts"] or "{}"),
            work=work,
            mark=row["mark"] and Mark(row["mark"]),
            delivery=row["delivery"] and Delivery(row["delivery"]),
            **{
                name: row[name]
                for name in ("task", "reviewer", "prediction", "seen", "step", "seconds", "reason")
            },
        )
