"""The shapes that may train, and bounded samples of them."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from landloop.ledger.project import Table
from landloop.ledger.sheet.checks import OPEN_FLAGS
from landloop.loop.records import Kind, Label
from landloop.loop.selection import NEWEST_SHARE, SAMPLE_SIZE, lot


class Labels(Table):
    def save(self, label: Label) -> None:
        """Add or change a label, or withdraw it if it has no instances. A change moves the clock."""
        with self.db.transaction():
            known = self.db.row("SELECT * FROM labels WHERE project = ? AND key = ?", self.id, label.key)
            columns = {"image": label.image, "person": label.person, "subset": label.subset}
            columns |= {"fields": json.dumps(dict(label.fields)), **self._shape_columns(label.instances)}
            if (known is None or known["lot"] is None) and not label.instances:
                return
            if known and all(known[name] == value for name, value in columns.items()):
                return
            clock = self.db.value(
                "UPDATE projects SET clock = clock + 1 WHERE id = ? RETURNING clock", self.id
            )
            alike = self.count_of(Kind.PERSON, label.person), self.count_of(Kind.SUBSET, label.subset)
            self.db.insert(
                "labels",
                replace=True,
                project=self.id,
                key=label.key,
                task=label.task,
                born=known["born"] if known else clock,
                clock=clock,
                changed_at=self.db.now(),
                lot=lot(label, *alike) if label.instances else None,
                **columns,
            )

    def count_of(self, kind: Kind, name: str) -> int:
        """How many labels a subset or person has, up to a number past which it makes little difference."""
        sql = f"""SELECT count(*) FROM (SELECT 1 FROM labels WHERE project = ? AND {kind} = ?
            AND lot IS NOT NULL LIMIT 500)"""
        return int(self.db.value(sql, self.id, name)) if name else 0

    def has(self, key: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM labels WHERE project = ? AND key = ?", self.id, key))

    def clock(self) -> int:
        return int(self.db.value("SELECT clock FROM projects WHERE id = ?", self.id))

    def count_imported(self) -> int:
        sql = "SELECT count(*) FROM labels INDEXED BY labels_imported WHERE project = ? AND task IS NULL"
        return int(self.db.value(sql, self.id))

    def imported(self) -> Iterator[Label]:
        return iter(self._where("labels_imported", "task IS NULL"))

    def change_times(self, since: int) -> tuple[float, float]:
        """When the first and the last change after the clock `since` were made."""
        sql = "SELECT changed_at FROM labels WHERE project = ? AND clock > ? ORDER BY clock {} LIMIT 1"
        first, last = (self.db.value(sql.format(order), self.id, since) or 0.0 for order in ("ASC", "DESC"))
        return first, last

    def withdrawn_since(self, clock: int) -> bool:
        """Whether a label that existed at `clock` has been withdrawn."""
        sql = """SELECT 1 FROM labels INDEXED BY labels_withdrawn WHERE project = ?1 AND lot IS NULL
            AND clock > ?2 AND born <= ?2"""
        return bool(self.db.value(sql, self.id, clock))

    def born_since(self, clock: int, limit: int) -> list[Label]:
        condition = "clock > ? AND born > ? ORDER BY clock DESC LIMIT ?"
        return self._unflagged(self._where("labels_by_clock", condition, clock, clock, limit))

    def groups(self, kind: Kind, changed_since: int = 0) -> list[str]:
        """The subsets or people with a label that has changed since the given clock."""
        sql = f"SELECT DISTINCT {kind} FROM labels INDEXED BY labels_by_clock WHERE project = ? AND clock > ?"
        return sorted(name for name in self.db.column(sql, self.id, changed_since) if name)

    def sample(self) -> list[Label]:
        """What the project's model trains on: the newest labels, and those with the lowest lots.

        If all are flagged they train nonetheless, since there would be no model without them.
        """
        size = SAMPLE_SIZE[Kind.PROJECT]
        newest = self._where("labels_by_clock", "1 ORDER BY clock DESC LIMIT ?", int(size * NEWEST_SHARE))
        drawn = self._where("labels_by_lot", "1 ORDER BY lot LIMIT ?", size)
        chosen = {label.key: label for label in self._unflagged(newest + drawn) or drawn}
        return sorted(list(chosen.values())[:size], key=lambda label: label.key)

    def sample_of(self, kind: Kind, name: str, count: int) -> list[Label]:
        """Up to `count` of a subset's or a person's labels."""
        return self._unflagged(
            self._where(f"labels_by_{kind}", f"{kind} = ? ORDER BY lot LIMIT ?", name, count)
        )

    def without_subset(self, count: int) -> list[Label]:
        """The newest labels of tasks that have no subset."""
        condition = "task IS NOT NULL AND subset = '' ORDER BY clock DESC LIMIT ?"
        return self._unflagged(self._where("labels_by_clock", condition, count))

    def _unflagged(self, labels: list[Label]) -> list[Label]:
        """Shapes that wait for a correction don't train."""
        flagged = set(self.db.column(f"SELECT task {OPEN_FLAGS}", self.id))
        return [label for label in labels if label.task not in flagged]

    def _where(self, index: str, condition: str, *values: Any) -> list[Label]:
        sql = f"SELECT * FROM labels INDEXED BY {index} WHERE project = ? AND lot IS NOT NULL AND {condition}"
        return [self._label(row) for row in self.db.rows(sql, self.id, *values)]

    def _label(self, row: sqlite3.Row) -> Label:
        plain = {name: row[name] for name in ("task", "image", "person", "subset")}
        return Label(row["key"], self._instances(row), fields=json.loads(row["fields"]), **plain)
