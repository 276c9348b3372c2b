"""Another model's predictions. They are kept by image, since its task may come later."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from landloop.ledger.project import ProjectTable, size_column
from landloop.loop.records import Instances, Size


@dataclass(frozen=True)
class ExternalEntry:
    key: str
    """The image's digest or, for a frame and for a file that was not found, its path."""
    path: str
    name: tuple[str, ...]
    """As `loop.external.name_parts` gives it."""
    size: Size | None
    """None if the image could not be read."""
    instances: Instances
    generation: int = 0
    """The project's model generation that it came with."""


class External(ProjectTable):
    def save(self, entry: ExternalEntry, generation: int) -> bool:
        """In place of the image's earlier predictions. False if those were the same."""
        columns = {"path": entry.path, "name": json.dumps(entry.name)}
        columns |= self._shape_columns(entry.instances)
        size = size_column(entry.size)
        known = self.db.row("SELECT * FROM external WHERE project = ? AND key = ?", self.id, entry.key)
        if known and known["size"] == size and all(known[name] == value for name, value in columns.items()):
            return False
        self.db.insert(
            "external",
            replace=True,
            project=self.id,
            key=entry.key,
            size=size,
            generation=generation,
            **columns,
        )
        return True

    def exist(self) -> bool:
        return bool(self.db.value("SELECT 1 FROM external WHERE project = ? LIMIT 1", self.id))

    def count(self) -> int:
        """The images that have any."""
        return int(
            self.db.value("SELECT count(*) FROM external WHERE project = ? AND instances != '[]'", self.id)
        )

    def with_keys(self, keys: Iterable[str]) -> list[ExternalEntry]:
        return [entry for key in keys for entry in self._where("key = ?", key)]

    def namesakes(self, name: tuple[str, ...], after: int) -> list[ExternalEntry]:
        """Those of a later generation with this stem, unless the two names have different folders.

        The index tells the folders apart, since every specimen's folder may hold a `dorsal.jpg`.
        """
        start = json.dumps(name[:2]).removesuffix("]")
        found = self._where("name BETWEEN ? AND ? AND generation > ?", f"{start},", f"{start}]", after)
        if len(name) > 1:
            found += self._where("name = ? AND generation > ?", json.dumps(name[:1]), after)
        return found

    def _where(self, condition: str, *values: object) -> list[ExternalEntry]:
        rows = self.db.rows(f"SELECT * FROM external WHERE project = ? AND {condition}", self.id, *values)
        return list(map(self._entry, rows))

    def _entry(self, row: sqlite3.Row) -> ExternalEntry:
        name, size = tuple(json.loads(row["name"])), row["size"] and tuple(json.loads(row["size"]))
        return ExternalEntry(row["key"], row["path"], name, size, self._instances(row), row["generation"])
