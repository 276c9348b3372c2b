"""The sheets that were assigned, and each verdict's way from the page to Label Studio."""

import secrets
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from landloop.ledger import ProjectLedger
from landloop.loop.states import Held, SetAside

HOLD_SECONDS = 180.0
"""A sheet's tasks are its own for this long after its page was last heard from."""
ASIDE_SECONDS = 1800.0
"""A task that was skipped, or left to Label Studio, stays off the sheets for this long."""
UNDECIDED_KEPT_SECONDS = 7 * 86400.0
RETRY_SECONDS = 10.0
_PENDING = "project = ? AND mark IS NOT NULL AND delivery IS NULL"
_UNDECIDED = "SELECT id FROM sheets WHERE project = ? AND decided_at IS NULL"


class Mark(StrEnum):
    GOOD = "good"
    BAD = "bad"
    UNUSABLE = "unusable"
    LEFT = "left"
    """No verdict."""


class Delivery(StrEnum):
    """What became of a mark."""

    SAVED = "saved"
    LEFT = "left"
    OVERTAKEN = "overtaken"
    """Someone worked on the task in Label Studio meanwhile."""
    REFUSED = "refused"


class Tile(NamedTuple):
    """What a sheet showed of a task: a fit, or finished work."""

    task: int
    prediction: str
    """Empty for finished work."""
    version: int
    """The task's revision, or the finished work's version."""
    author: int = 0


class Decision(NamedTuple):
    """A reviewer's mark on a tile."""

    sheet: str
    tile: Tile
    mark: Mark
    reviewer: int
    seconds: float


class Sheets:
    def __init__(self, ledger: ProjectLedger) -> None:
        self.db, self.id, self._tasks = ledger.db, ledger.id, ledger.tasks

    def add(self, tab_id: str, reviewer: int, tiles: Sequence[Tile]) -> str:
        sheet, now = secrets.token_hex(12), self.db.now()
        with self.db.transaction():
            self.db.insert(
                "sheets", id=sheet, project=self.id, tab_id=tab_id, reviewer=reviewer, assigned_at=now
            )
            for tile in tiles:
                self.db.insert("tiles", sheet=sheet, project=self.id, **tile._asdict())
            self.hold([sheet])
        return sheet

    def reviewer(self, sheet: str) -> int | None:
        found: int | None = self.db.value("SELECT reviewer FROM sheets WHERE id = ?", sheet)
        return found

    def predictions(self, sheet: str) -> dict[int, str]:
        """A sheet's tasks, each with its tile's prediction."""
        sql = "SELECT task, prediction FROM tiles WHERE sheet = ? AND +project = ?"
        return {row[0]: row[1] for row in self.db.rows(sql, sheet, self.id)}

    def hold(self, sheets: Sequence[str], seconds: float = HOLD_SECONDS) -> None:
        """Keep the tasks of these undecided sheets from other sheets, or with no seconds let them go."""
        sql = "SELECT task FROM tiles WHERE sheet = ? AND +project = ? AND mark IS NULL"
        with self.db.transaction():
            for sheet in sheets:
                self._tasks.apply_all(
                    self.db.column(sql, sheet, self.id), Held(sheet, self.db.now() + seconds)
                )

    def vacate(self, tab_id: str) -> None:
        """Let go of what a tab holds."""
        self.hold(self.db.column(f"{_UNDECIDED} AND tab_id = ?", self.id, tab_id), 0)
        self.forget_abandoned()

    def release(self, reviewer: int) -> None:
        """Let go of all that someone holds. A page of theirs that is still open takes its tasks again."""
        self.hold(self.db.column(f"{_UNDECIDED} AND reviewer = ?", self.id, reviewer), 0)

    def forget_abandoned(self) -> None:
        """Drop the sheets that were left undecided long ago, unless they carry work from the editor."""
        abandoned = f"""{_UNDECIDED} AND assigned_at < ?
            AND id NOT IN (SELECT sheet FROM tiles INDEXED BY tiles_unsaved WHERE instances IS NOT NULL)"""
        long_ago = self.db.now() - UNDECIDED_KEPT_SECONDS
        with self.db.transaction():
            for table, column in (("tiles", "sheet"), ("sheets", "id")):
                self.db.run(f"DELETE FROM {table} WHERE {column} IN ({abandoned})", self.id, long_ago)

    def decide(self, sheet: str, marks: Mapping[int, Mark], seconds: float) -> bool:
        """Keep a mark for each of a sheet's tasks. False if it has been sealed with other marks."""
        sql = "UPDATE sheets SET decided_at = ?, seconds = ? WHERE id = ? AND project = ? AND NOT sealed"
        with self.db.transaction():
            if not self.db.run(sql, self.db.now(), seconds, sheet, self.id).rowcount:
                kept = self.db.rows("SELECT task, mark FROM tiles WHERE sheet = ?", sheet)
                return {row["task"]: row["mark"] for row in kept} == marks
            for task, mark in marks.items():
                self.db.run("UPDATE tiles SET mark = ? WHERE sheet = ? AND task = ?", mark, sheet, task)
            self._tasks.apply_all(marks, Held(sheet, float("inf")))
        return True

    def undo(self, sheet: str, tab_id: str) -> bool:
        """Give a sheet back to a tab. False if it is too late, or another tab has it back already."""
        sql = """UPDATE sheets SET decided_at = NULL, tab_id = ?1 WHERE id = ?2 AND project = ?3
            AND NOT sealed AND (decided_at IS NOT NULL OR tab_id = ?1)"""
        with self.db.transaction():
            if not self.db.run(sql, tab_id, sheet, self.id).rowcount:
                return False
            self.db.run("UPDATE tiles SET mark = NULL WHERE sheet = ?", sheet)
            self.hold([sheet])
        return True

    def take_due(self, decided_by: float, limit: int) -> list[Decision]:
        """The oldest decisions that wait to be written. From here on their sheets can't be undone.

        The editor's are due at once: it goes back to a task by opening it again.
        """
        sql = f"""SELECT * FROM tiles INDEXED BY tiles_by_delivery CROSS JOIN sheets ON sheets.id = sheet
            WHERE tiles.{_PENDING} AND (decided_at <= ? OR seen IS NOT NULL) AND retry_at <= ?
            ORDER BY decided_at, tiles.rowid LIMIT ?"""
        values = self.id, decided_by, self.db.now()
        if not self.db.row(sql, *values, 1):  # Most turns need no write lock.
            return []
        with self.db.transaction():
            rows = self.db.rows(sql, *values, limit)
            for sheet in {row["sheet"] for row in rows}:
                self.db.run("UPDATE sheets SET sealed = 1 WHERE id = ?", sheet)
        return [
            Decision(
                row["sheet"],
                Tile(*(row[name] for name in Tile._fields)),
                Mark(row["mark"]),
                row["reviewer"],
                row["seconds"],
            )
            for row in rows
        ]

    def settle(self, decision: Decision, delivery: Delivery | None, reason: str = "") -> None:
        """With no `delivery`, the decision is tried again after the others."""
        task, now = decision.tile.task, self.db.now()
        with self.db.transaction():
            sql = "UPDATE tiles SET delivery = ?, reason = ?, retry_at = ? WHERE sheet = ? AND task = ?"
            self.db.run(sql, delivery, reason, now + RETRY_SECONDS, decision.sheet, task)
            if delivery:
                state = self._tasks.apply(task, Held(decision.sheet, 0))
                unchanged = decision.tile.version == (
                    state.revision if decision.tile.prediction else state.version
                )
                if delivery is not Delivery.SAVED and unchanged:
                    self._tasks.apply(task, SetAside(now + ASIDE_SECONDS))

    def count_pending(self) -> int:
        sql = f"SELECT count(*) FROM tiles INDEXED BY tiles_by_delivery WHERE {_PENDING} AND mark != 'left'"
        return int(self.db.value(sql, self.id))

    def count(self, delivery: Delivery) -> int:
        """Of the sheet's own verdicts."""
        sql = """SELECT count(*) FROM tiles WHERE project = ? AND mark IS NOT NULL AND delivery = ?
            AND seen IS NULL"""
        return int(self.db.value(sql, self.id, delivery))

    def refusals(self) -> list[str]:
        """What Label Studio has lately said against verdicts, as sentences."""
        sql = """SELECT DISTINCT reason FROM tiles INDEXED BY tiles_by_delivery WHERE project = ?
            AND mark IS NOT NULL AND delivery IS ? AND reason != '' AND retry_at > ?
            AND seen IS NULL LIMIT 3"""
        return [
            f"A verdict from the sheet {fate}. {reason}"
            for delivery, fate in ((Delivery.REFUSED, "was lost"), (None, "can't be saved yet"))
            for reason in self.db.column(sql, self.id, delivery, self.db.now() - ASIDE_SECONDS)
        ]
