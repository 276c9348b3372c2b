"""The database that we make in one step, beside the one that Label Studio migrates to."""

import re
import sqlite3
from contextlib import closing

from support.servers import migrate_studio

MIGRATING = b"Initializing database"
NOTES = ("core_asyncmigrationstatus", "sqlite_sequence")


def contents(folder):
    """Columns in any order, constraints, indexes, each table's count of rows, and the applied migrations."""
    with closing(sqlite3.connect(folder / "label_studio.sqlite3")) as db:
        found = set(db.execute("SELECT app, name FROM django_migrations"))
        for kind, name, sql in db.execute("SELECT type, name, sql FROM sqlite_master").fetchall():
            parts = re.split(r', (?="|CONSTRAINT)', sql.partition("(")[2][:-1]) if kind == "table" else [sql]
            found |= {(name, part) for part in parts}
            if kind == "table" and name not in NOTES:
                found.add((name, db.execute(f'SELECT count(*) FROM "{name}"').fetchone()))
    return found


def test_both_are_the_same(tmp_path):
    assert MIGRATING not in migrate_studio(tmp_path / "ours"), "This release's migrations are unchecked."
    assert MIGRATING in migrate_studio(tmp_path / "stock", "label_studio.server")
    assert contents(tmp_path / "ours") == contents(tmp_path / "stock")
