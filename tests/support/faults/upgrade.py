"""A start from a released workspace, whose upgrade is killed in mid-course."""

import lzma
import secrets
import shutil
from collections import Counter
from pathlib import Path
from unittest import mock

from landloop.ledger import open_ledger
from landloop.ledger.database import Database
from landloop.workspace import Workspace

RELEASED = Path(__file__).parents[2] / "released"
PROJECT = 1


class Upgrade:
    """Puts the workspace in `folder`, and upgrades a copy of its ledger in peace to compare with."""

    def __init__(self, folder, ledger_format):
        shutil.unpack_archive(RELEASED / "workspace.zip", folder)
        workspace = Workspace(folder / "workspace")
        workspace.remember(backend_password=secrets.token_hex())  # The archive holds no secret.
        path = workspace.root / "ledger.sqlite"
        if ledger_format > 1:
            packed = RELEASED / f"ledger-format-{ledger_format}.sqlite.xz"
            path.write_bytes(lzma.decompress(packed.read_bytes()))
        copy = Path(shutil.copy(path, folder / "undisturbed.sqlite"))
        with mock.patch.object(Database, "run", autospec=True, side_effect=Database.run) as run:
            self._undisturbed = open_ledger(copy)
        statements = [call.args[1] for call in run.call_args_list]
        last = next(at for at, sql in enumerate(statements) if sql.startswith("PRAGMA user_version ="))
        self.statements = range(statements.index("BEGIN IMMEDIATE") + 1, last + 1)
        """The numbers of those in the upgrade's transaction, among all that open the ledger."""
        self._undisturbed.of(PROJECT).retry_unfitted()  # As every server does when it starts.

    def check(self, ledger):
        """Label Studio does not have the released project, so all that is known of it must stay as it was."""
        found, expected = (_contents(each.db) for each in (ledger, self._undisturbed))
        assert found.keys() == expected.keys() and expected["reviews"]
        for name, rows in expected.items():
            assert found[name] == rows, f"The released project's {name} have changed."
        assert ledger.db.value("PRAGMA integrity_check") == "ok"


def _contents(database):
    contents = {"definitions": set(database.column("SELECT sql FROM sqlite_master"))}
    for table in database.column("SELECT name FROM sqlite_master WHERE type = 'table'"):
        # An upgrade stamps the labels that it withdraws with its own time.
        columns = database.column("SELECT name FROM pragma_table_info(?) WHERE name != 'changed_at'", table)
        if "project" in columns:
            rows = database.rows(f"SELECT {', '.join(columns)} FROM {table} WHERE project = ?", PROJECT)
            contents[table] = Counter(map(tuple, rows))
    return contents
