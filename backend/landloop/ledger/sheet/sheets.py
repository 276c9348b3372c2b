"""The sheets that were dealt, and each verdict's way from the page to Label Studio."""

import secrets
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from landloop.ledger.project import Table

HOLD_SECONDS = 180.0
"""A sheet's tasks are its own for this long after its page was last heard from."""
ASIDE_SECONDS = 1800.0
"""A task that was left to Label Studio stays off the sheets for this long."""
UNDECIDED_KEPT_SECONDS = 7 * 86400.0
_FOREVER = float("inf")


class Mark(StrEnum):
    GOOD = "good"
    BAD = "bad"
    UNUSABLE = "unusable"
    LEFT = "left"
    """No verdict."""


class Outcome(StrEnum):
    SAVED = "saved"
    LEFT = "left"
    OVERTAKEN = "overtaken"
    """Someone worked on the task in Label Studio meanwhile."""
    REFUSED = "refused"


class Tile(NamedTuple):
    """What a sheet showed of a task: a fit, or finished work."""

    task: int
    offer: str
    """Empty for finished work."""
    version: int
    """The task's revision, or the clock of the finished work's label."""
    author: int = 0


class Ruling(NamedTuple):
    """A reviewer's mark on a tile."""

    sheet: str
    tile: Tile
    mark: Mark
    reviewer: int
    seconds: float


class Sheets(Table):
    def add(self, seat: str, reviewer: int, tiles: Sequence[Tile]) -> str:
        sheet, now = secrets.token_hex(12), self.db.now()
        with self.db.transaction():
            self.db.insert("sheets", id=sheet, project=self.id, seat=seat, reviewer=reviewer, dealt_at=now)
            for tile in tiles:
                self.db.insert(
                    "tiles", sheet=sheet, project=self.id, held_until=now + HOLD_SECONDS, **tile._asdict()
                )
        return sheet

    def offers(self, sheet: str) -> dict[int, str]:
        """A sheet's tasks, each with its tile's offer."""
        rows = self.db.rows("SELECT task, offer FROM tiles WHERE sheet = ? AND +project = ?", sheet, self.id)
        return {row["task"]: row["offer"] for row in rows}

    def hold(self, sheets: Sequence[str], seconds: float = HOLD_SECONDS) -> None:
        """Keep the tasks of these undecided sheets from other sheets, or with no seconds let them go."""
        sql = "UPDATE tiles SET held_until = ? WHERE sheet = ? AND +project = ? AND mark IS NULL"
        with self.db.transaction():
            for sheet in sheets:
                self.db.run(sql, self.db.now() + seconds, sheet, self.id)

    def vacate(self, seat: str) -> None:
        """Let go of what a tab holds, and forget the sheets that were abandoned long ago."""
        undecided = "SELECT id FROM sheets WHERE project = ? AND decided_at IS NULL"
        long_ago = self.db.now() - UNDECIDED_KEPT_SECONDS
        with self.db.transaction():
            self.hold(self.db.column(f"{undecided} AND seat = ?", self.id, seat), 0)
            for table, column in (("tiles", "sheet"), ("sheets", "id")):
                self.db.run(
                    f"DELETE FROM {table} WHERE {column} IN ({undecided} AND dealt_at < ?)", self.id, long_ago
                )

    def decide(self, sheet: str, marks: Mapping[int, Mark], seconds: float) -> bool:
        """Keep a mark for each of a sheet's tasks. False if it has been sealed with other marks."""
        sql = "UPDATE sheets SET decided_at = ?, seconds = ? WHERE id = ? AND project = ? AND NOT sealed"
        with self.db.transaction():
            if not self.db.run(sql, self.db.now(), seconds, sheet, self.id).rowcount:
                kept = self.db.rows("SELECT task, mark FROM tiles WHERE sheet = ?", sheet)
                return {row["task"]: row["mark"] for row in kept} == marks
            for task, mark in marks.items():
                self.db.run(
                    "UPDATE tiles SET mark = ?, held_until = ? WHERE sheet = ? AND task = ?",
                    *(mark, _FOREVER, sheet, task),
                )
        return True

    def undo(self, sheet: str) -> bool:
        """False if it is too late."""
        sql = "UPDATE sheets SET decided_at = NULL WHERE id = ? AND project = ? AND NOT sealed"
        with self.db.transaction():
            if not self.db.run(sql, sheet, self.id).rowcount:
                return False
            self.db.run("UPDATE tiles SET mark = NULL WHERE sheet = ?", sheet)
            self.hold([sheet])
        return True

    def take_due(self, decided_by: float, limit: int) -> list[Ruling]:
        """The oldest rulings that wait to be written. From here on their sheets can't be undone."""
        sql = f"""SELECT * FROM tiles INDEXED BY tiles_by_outcome CROSS JOIN sheets ON sheets.id = sheet
            WHERE tiles.{_PENDING} AND decided_at <= ? ORDER BY decided_at, tiles.rowid LIMIT ?"""
        if not self.db.row(sql, self.id, decided_by, 1):  # Most turns need no write lock.
            return []
        with self.db.transaction():
            rows = self.db.rows(sql, self.id, decided_by, limit)
            for sheet in {row["sheet"] for row in rows}:
                self.db.run("UPDATE sheets SET sealed = 1 WHERE id = ?", sheet)
        return [
            Ruling(
                row["sheet"],
                Tile(*(row[name] for name in Tile._fields)),
                Mark(row["mark"]),
                row["reviewer"],
                row["seconds"],
            )
            for row in rows
        ]

    def settle(self, ruling: Ruling, outcome: Outcome, reason: str = "") -> None:
        held_until = 0 if outcome is Outcome.SAVED else self.db.now() + ASIDE_SECONDS
        self.db.run(
            "UPDATE tiles SET outcome = ?, reason = ?, held_until = ? WHERE sheet = ? AND task = ?",
            *(outcome, reason, held_until, ruling.sheet, ruling.tile.task),
        )

    def count_pending(self) -> int:
        sql = f"SELECT count(*) FROM tiles INDEXED BY tiles_by_outcome WHERE {_PENDING} AND mark != 'left'"
        return int(self.db.value(sql, self.id))

    def count(self, outcome: Outcome) -> int:
        sql = "SELECT count(*) FROM tiles WHERE project = ? AND mark IS NOT NULL AND outcome = ?"
        return int(self.db.value(sql, self.id, outcome))

    def refusals(self) -> list[str]:
        """Why Label Studio refused verdicts on tasks that are still set aside."""
        sql = """SELECT DISTINCT reason FROM tiles INDEXED BY tiles_by_outcome WHERE project = ?
            AND mark IS NOT NULL AND outcome = 'refused' AND held_until > ? LIMIT 3"""
        return self.db.column(sql, self.id, self.db.now())


_PENDING = "project = ? AND mark IS NOT NULL AND outcome IS NULL"
