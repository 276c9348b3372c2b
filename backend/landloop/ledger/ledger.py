"""What belongs to the whole workspace: its projects, files, people and the server's heartbeat."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from landfit.errors import LandfitError
from landfit.records import Scheme
from landloop.ledger.database import Database
from landloop.ledger.project import Project, ProjectSettings, stored_scheme
from landloop.ledger.project_ledger import ProjectLedger

HEARTBEAT_SECONDS = 2.0
SILENCE_SECONDS = 5 * HEARTBEAT_SECONDS
"""A server that has been silent for this long is not running."""
_FAULTS = {"project": 0, "activity": "health"}
"""The row of `problems` that belongs to no project, and holds the server's faults."""


class Part(StrEnum):
    """What can be out of order, under `doctor`'s name for it."""

    DISK = "Disk"
    BACKEND = "Backend"
    REDIS = "Redis"
    WORKER = "Worker"
    STUDIO = "Label Studio"
    TOKEN = "Token"
    PROJECT = "Project"


class Fault(NamedTuple):
    part: Part
    message: str
    """The cause and the fix."""
    project: int = 0
    """0 if it bears on all."""


class KeptFile(NamedTuple):
    """One of the user's images: where it is, and the key of its copy in the store."""

    path: str
    name: str
    stat: str
    digest: str
    key: str


class Ledger:
    def __init__(self, database: Database) -> None:
        self.db = database

    def project_ids(self, *, removed: bool = False) -> list[int]:
        """Those that are served, or else those that were removed."""
        sql = "SELECT id FROM projects WHERE coalesce(json_extract(settings, '$.removed'), 0) = ? ORDER BY id"
        return self.db.column(sql, removed)

    def ledgers(self, *, removed: bool = False) -> list[ProjectLedger]:
        return list(filter(None, map(self.find, self.project_ids(removed=removed))))

    def projects(self) -> list[Project]:
        return [ledger.project for ledger in self.ledgers()]

    def find(self, project_id: int) -> ProjectLedger | None:
        row = self.db.row("SELECT * FROM projects WHERE id = ?", project_id)
        if row is None:
            return None
        scheme = stored_scheme(self.db, row["scheme"])
        settings = ProjectSettings.model_validate_json(row["settings"])
        return ProjectLedger(
            self.db, Project(row["id"], row["title"], scheme, row["scheme"], row["config"], settings)
        )

    def of(self, project_id: int | None = None) -> ProjectLedger:
        """A project's part of the ledger. With no id, that of the only project."""
        ids = self.project_ids()
        if project_id is None and len(ids) == 1:
            project_id = ids[0]
        if ledger := self.find(project_id or 0):
            return ledger
        if named := [*map(str, ids), *(f"{each} (removed)" for each in self.project_ids(removed=True))]:
            raise LandfitError(f"Choose a project with --project: this workspace has {', '.join(named)}.")
        raise LandfitError("This workspace has no project yet; run `landloop up` or `landloop connect`.")

    def save_project(
        self, project_id: int, title: str, scheme: Scheme, config: str, settings: ProjectSettings
    ) -> ProjectLedger:
        text = json.dumps(scheme.to_json())
        with self.db.transaction():
            self.db.run("INSERT OR IGNORE INTO schemes (json) VALUES (?)", text)
            self.db.run(
                """INSERT INTO projects (id, title, scheme, config, settings)
                VALUES (?, ?, (SELECT id FROM schemes WHERE json = ?), ?, ?) ON CONFLICT DO UPDATE SET
                title = excluded.title, scheme = excluded.scheme, config = excluded.config,
                settings = excluded.settings""",
                *(project_id, title, text, config, settings.model_dump_json()),
            )
        return self.of(project_id)

    def remove_project(self, project_id: int) -> None:
        sql = "UPDATE projects SET settings = json_set(settings, '$.removed', json('true')) WHERE id = ?"
        self.db.run(sql, project_id)

    def erase_project(self, project_id: int) -> None:
        """Delete its rows from every table."""
        sql = """SELECT each.name FROM sqlite_master AS each, pragma_table_info(each.name) AS columns
            WHERE each.type = 'table' AND columns.name = 'project'"""
        with self.db.transaction():
            for table in self.db.column(sql):
                self.db.run(f"DELETE FROM {table} WHERE project = ?", project_id)
            self.db.run("DELETE FROM projects WHERE id = ?", project_id)

    def kept_file(self, path: Path, name: str) -> KeptFile | None:
        row = self.db.row("SELECT * FROM files WHERE path = ? AND name = ?", str(path), name)
        return KeptFile(*row) if row else None

    def keep_files(self, files: Iterable[KeptFile]) -> None:
        with self.db.transaction():
            for file in files:
                self.db.insert("files", replace=True, **file._asdict())

    def files_under(self, folder: Path) -> list[KeptFile]:
        rows = self.db.rows("SELECT * FROM files WHERE instr(path, ?) = 1", str(folder))
        return [KeptFile(*row) for row in rows if Path(row["path"]).parent == folder]

    def key_with_digest(self, digest: str) -> str:
        return self.db.value("SELECT key FROM files WHERE digest = ? LIMIT 1", digest) or ""

    def files_with_key(self, key: str) -> list[KeptFile]:
        """Newest first: a folder that has moved is known in both places."""
        rows = self.db.rows("SELECT * FROM files WHERE key = ? ORDER BY rowid DESC", key)
        return [KeptFile(*row) for row in rows]

    def people(self) -> dict[int, str]:
        return {row["id"]: row["name"] for row in self.db.rows("SELECT * FROM people")}

    def name_people(self, names: Mapping[int, str]) -> None:
        with self.db.transaction():
            for user, name in names.items():
                self.db.insert("people", replace=True, id=user, name=name)

    def beat(self, workers: int, faults: Sequence[Fault] = ()) -> None:
        with self.db.transaction(durable=False):
            self.db.insert("heartbeat", replace=True, id=1, at=self.db.now(), workers=workers)
            self.db.insert("problems", replace=True, **_FAULTS, message=json.dumps(faults))

    def faults(self) -> list[Fault] | None:
        """What the server found wrong at its last heartbeat; None when no server is running."""
        if self.workers() is None:
            return None
        told = self.db.value(
            "SELECT message FROM problems WHERE project = ? AND activity = ?", *_FAULTS.values()
        )
        return [Fault(Part(part), *rest) for part, *rest in json.loads(told or "[]")]

    def stop_beating(self) -> None:
        self.db.run("DELETE FROM heartbeat")

    def await_server(self, seconds: float) -> None:
        """Give a server that was started a moment ago the time to come up."""
        deadline = time.monotonic() + seconds
        while self.workers() is None and time.monotonic() < deadline:
            time.sleep(0.1)

    def workers(self) -> int | None:
        """How many workers are listening; None when no server is running."""
        recent = self.db.now() - SILENCE_SECONDS
        return self.db.value("SELECT workers FROM heartbeat WHERE at > ?", recent)  # type: ignore[no-any-return]
