"""The SQLite file, with one connection for each thread."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Database:
    def __init__(self, path: Path, clock: Callable[[], float] = time.time, *, durable: bool = True) -> None:
        self.path = path
        self.now = clock
        self._durable = durable
        self._local = threading.local()

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self.path, timeout=60, isolation_level=None)
            connection.row_factory = sqlite3.Row
            self._local.connection = connection
            self._set_durable(True)
        return self._local.connection  # type: ignore[no-any-return]

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self._connection.execute(sql, values)

    def run_script(self, script: str) -> None:
        """One statement at a time, since `executescript` would end the transaction."""
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                self.run(statement)
                statement = ""

    def rows(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        return self.run(sql, *values).fetchall()

    def row(self, sql: str, *values: Any) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: Any) -> Any:
        return next(iter(self.column(sql, *values)), None)

    def insert(self, table: str, *, replace: bool = False, **columns: Any) -> int:
        """Add a row and return its rowid."""
        marks = ", ".join("?" * len(columns))
        sql = f"{'REPLACE' if replace else 'INSERT'} INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self.run(sql, *columns.values()).lastrowid or 0

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """All or nothing. An inner transaction joins the outer one.

        One that is not `durable` does not wait for the disk, so a power cut may undo it: that is for
        what can be worked out again.
        """
        if self._connection.in_transaction:
            yield
            return
        self._set_durable(durable)
        try:
            with self._connection:
                self.run("BEGIN IMMEDIATE")
                yield
        finally:
            self._set_durable(True)

    def _set_durable(self, durable: bool) -> None:
        self.run(f"PRAGMA synchronous = {('FULL' if durable else 'NORMAL') if self._durable else 'OFF'}")
