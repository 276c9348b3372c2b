"""A new Label Studio database, made in one step.

Replaying its migrations one by one takes forty times as long, nearly all of it spent by Django on building
each intermediate model.
"""

import zlib
from typing import Any

from django.core.management import call_command
from django.db import connection
from django.db.migrations import RunPython, RunSQL
from django.db.migrations.executor import MigrationExecutor

CHECKED_MIGRATIONS = 0x1CC91E13
"""A checksum of the names of the migrations that run code or SQL of their own. On an empty SQLite database
these leave nothing but notes that they ran. Renew it when tests/deployment/test_studio_database.py
agrees with a new release."""


def create_tables() -> None:
    """Go straight to the tables that the migrations end with, and record those as applied.

    It is one transaction. Any database but an empty SQLite one of a checked release is left to Label Studio.
    """
    if connection.vendor != "sqlite" or connection.introspection.table_names():
        return
    executor = MigrationExecutor(connection)
    migrations = [each for each, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]
    if checksum(migrations) != CHECKED_MIGRATIONS:
        return
    with connection.schema_editor() as editor:
        for model in executor.loader.project_state().apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for migration in migrations:
            executor.record_migration(migration)
        call_command("migrate", verbosity=0)  # With none left, it only adds content types and permissions.


def checksum(migrations: list[Any]) -> int:
    custom = (x for x in migrations if any(isinstance(step, RunPython | RunSQL) for step in x.operations))
    return zlib.crc32(" ".join(sorted(map(str, custom))).encode())
