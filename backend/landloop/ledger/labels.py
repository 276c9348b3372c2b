"""The shapes that may train, and bounded samples of them."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from landloop.ledger.project import ProjectTable
from landloop.loop.records import Label, Scope
from landloop.loop.training import NEWEST_SHARE, SAMPLE_SIZE, sample_key


class Labels(ProjectTable):
    def save(self, label: Label) -> None:
        """Add or change a label, or withdraw it if it has no instances. A change moves the label version."""
        with self.db.transaction():
            known = self.db.row("SELECT * FROM labels WHERE project = ? AND key = ?", self.id, label.key)
            columns = {"image": label.image, "person": label.person, "subset": label.subset}
            columns |= {"fields": json.dumps(dict(label.fields)), **self._shape_columns(label.instances)}
            if (known is None or known["sample_key"] is None) and not label.instances:
                return
            if known and all(known[name] == value for name, value in columns.items()):
                return
            sql = "UPDATE projects SET label_version = label_version + 1 WHERE id = ? RETURNING label_version"
            version = self.db.value(sql, self.id)
            for scope in (Scope.PERSON, Scope.SUBSET):  # The group that it leaves must learn again too.
                for name in filter(None, {columns[scope], known and known[scope]}):
                    self.db.run("REPLACE INTO groups VALUES (?, ?, ?, ?)", self.id, scope, name, version)
            alike = self.count_of(Scope.PERSON, label.person), self.count_of(Scope.SUBSET, label.subset)
            self.db.insert(
                "labels",
                replace=True,
                project=self.id,
                key=label.key,
                task=label.task,
                created_version=known["created_version"] if known else version,
                version=version,
                changed_at=self.db.now(),
                sample_key=sample_key(label, *alike) if label.instances else None,
                **columns,
            )

    def get(self, key: str) -> Label | None:
        row = self.db.row(f"SELECT * FROM labels WHERE {_LIVE} AND key = ?", self.id, key)
        return self._label(row) if row else None

    def version(self) -> int:
        return int(self.db.value("SELECT label_version FROM projects WHERE id = ?", self.id))

    def count_of(self, scope: Scope, name: str) -> int:
        """How many labels a subset or person has, up to a number past which it makes little difference."""
        sql = f"SELECT count(*) FROM (SELECT 1 FROM labels WHERE {_LIVE} AND {scope} = ? LIMIT 500)"
        return int(self.db.value(sql, self.id, name)) if name else 0

    def count_imported(self) -> int:
        sql = f"SELECT count(*) FROM labels INDEXED BY labels_imported WHERE {_LIVE} AND task IS NULL"
        return int(self.db.value(sql, self.id))

    def imported(self) -> list[Label]:
        return self._where("labels_imported", "task IS NULL ORDER BY rowid")

    def sources(self) -> dict[str, set[str]]:
        """The imported labels' keys, by the dataset that they came in."""
        found = defaultdict(set)
        sql = f"SELECT source, key FROM labels INDEXED BY labels_imported WHERE {_LIVE} AND task IS NULL"
        for source, key in self.db.rows(sql, self.id):
            found[source].add(key)
        return found

    def save_source(self, keys: Iterable[str], source: str) -> None:
        for key in keys:
            self.db.run("UPDATE labels SET source = ? WHERE project = ? AND key = ?", source, self.id, key)

    def change_times(self, since: int) -> tuple[float, float]:
        """When the first and the last change after a label version were made."""
        sql = "SELECT changed_at FROM labels WHERE project = ? AND version > ? ORDER BY version {} LIMIT 1"
        first, last = (self.db.value(sql.format(order), self.id, since) or 0.0 for order in ("ASC", "DESC"))
        return first, last

    def withdrawn_since(self, version: int) -> bool:
        """Whether a label that existed at a label version has been withdrawn."""
        sql = """SELECT 1 FROM labels INDEXED BY labels_withdrawn WHERE project = ?1 AND sample_key IS NULL
            AND version > ?2 AND created_version <= ?2"""
        return bool(self.db.value(sql, self.id, version))

    def created_since(self, version: int, limit: int) -> list[Label]:
        condition = "version > ?2 AND created_version > ?2 ORDER BY version DESC LIMIT ?3"
        return self._where("labels_by_version", condition, version, limit)

    def groups(self, scope: Scope, changed_since: int) -> list[str]:
        """The subsets or people that have gained, changed or lost a label since a label version."""
        sql = "SELECT name FROM groups WHERE project = ? AND scope = ? AND version > ? ORDER BY name"
        return self.db.column(sql, self.id, scope, changed_since)

    def sample(self, up_to: int = 2**62) -> list[Label]:
        """What the project's model trains on: the newest labels, and those with the lowest sample keys.

        Labels that were made after the label version `up_to` are left out.
        """
        size, old = SAMPLE_SIZE[Scope.PROJECT], "created_version <= ?"
        newest = self._where(
            "labels_by_version", f"{old} ORDER BY version DESC LIMIT ?", up_to, int(size * NEWEST_SHARE)
        )
        drawn = self._where("labels_by_sample_key", f"{old} ORDER BY sample_key LIMIT ?", up_to, size)
        chosen = {label.key: label for label in newest + drawn}
        return sorted(list(chosen.values())[:size], key=lambda label: label.key)

    def sample_of(self, scope: Scope, name: str, count: int) -> list[Label]:
        """Up to `count` of a subset's or a person's labels."""
        return self._where(f"labels_by_{scope}", f"{scope} = ? ORDER BY sample_key LIMIT ?", name, count)

    def without_subset(self, count: int) -> list[Label]:
        """The newest labels of tasks that have no subset."""
        condition = "task IS NOT NULL AND subset = '' ORDER BY version DESC LIMIT ?"
        return self._where("labels_by_version", condition, count)

    def _where(self, index: str, condition: str, *values: Any) -> list[Label]:
        sql = f"SELECT * FROM labels INDEXED BY {index} WHERE {_LIVE} AND {condition}"
        return [self._label(row) for row in self.db.rows(sql, self.id, *values)]

    def _label(self, row: sqlite3.Row) -> Label:
        plain = {name: row[name] for name in ("task", "image", "person", "subset")}
        return Label(row["key"], self._instances(row), fields=json.loads(row["fields"]), **plain)


_LIVE = "project = ? AND sample_key IS NOT NULL"
