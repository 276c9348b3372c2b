"""Opening a ledger: making its tables, or bringing those of an earlier release up to date."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from landfit.errors import LandfitError
from landfit.system import check_versions
from landloop.ledger.database import Database
from landloop.ledger.ledger import Ledger

FORMAT = 3


def open_ledger(
    path: Path,
    clock: Callable[[], float] = time.time,
    *,
    durable: bool = True,
    alone: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Ledger:
    """`alone` keeps other servers out during an upgrade, since an older one could not read the result."""
    check_versions()
    database = Database(path, clock, durable=durable)
    try:
        if _format(database) < FORMAT:
            database.run("PRAGMA journal_mode = WAL")
            with database.transaction():  # All or nothing, so an upgrade that is killed starts again.
                if _format(database) == 0:
                    database.run_script(_script("schema"))
                elif upgrade := _UPGRADES.get(_format(database)):
                    with alone():
                        upgrade(database)
                database.run(f"PRAGMA user_version = {FORMAT}")
        if (found := _format(database)) > FORMAT:
            raise LandfitError(f"The ledger {path} has format {found}; upgrade Landloop to open it.")
    except sqlite3.DatabaseError as error:
        damaged = not isinstance(error, sqlite3.OperationalError)  # As opposed to a full disk, or a lock.
        advice = " Restore it from a backup, or move it away to rebuild it from Label Studio." * damaged
        raise LandfitError(f"The ledger {path} can't be opened ({error}).{advice}") from error
    return Ledger(database)


def _format(database: Database) -> int:
    return int(database.value("PRAGMA user_version"))


def _script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text("utf-8")


def _from_format_2(database: Database) -> None:
    database.run_script(_script("from_format_2"))


def _from_format_1(database: Database) -> None:
    def each(kind: str, statement: str, pattern: str = "*") -> None:
        sql = "SELECT name FROM sqlite_master WHERE type = ? AND name GLOB ? AND name NOT GLOB 'sqlite_*'"
        for name in database.column(sql, kind, pattern):
            database.run(statement.format(name))

    each("trigger", "DROP TRIGGER {}")
    each("index", "DROP INDEX {}")
    each("table", "ALTER TABLE {0} RENAME TO old_{0}")
    copying, linking = _script("from_format_1").split("\n-- derive\n")
    database.run_script(_script("schema") + copying)
    whole = Ledger(database)
    for ledger in map(whole.of, whole.project_ids()):
        for task in database.column("SELECT DISTINCT task FROM reviews WHERE project = ?", ledger.id):
            ledger.derive(task)
    database.run_script(linking)
    each("table", "DROP TABLE {}", "old_*")


_UPGRADES = {1: _from_format_1, 2: _from_format_2}
"""Each leads straight to today's format."""
