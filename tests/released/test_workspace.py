"""A workspace that release 0.2.0 made on drawn faces, with a task in every state.

Beside it in the archive are its tasks' ids by name, and the status, the export and one fit of that release.
"""

import json
import lzma
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from landfit.errors import LandfitError
from landloop.engine import Engine
from landloop.export.gathering import Selection, gather
from landloop.jobs.queues import InlineQueue
from landloop.ledger import open_ledger
from landloop.loop.records import Reason, Scope
from landloop.loop.states import State
from landloop.reports.status import report
from landloop.sheet.storage import Mark, Sheets
from landloop.studio.sync import Sync
from landloop.workspace import Workspace

STATES = {
    State.FITTED: ["unreviewed", "good on the sheet", "bad on the sheet"],
    State.FAILED: ["failed"],
    State.WAITING: ["waiting", "blank", "flagged", "rejected when finished"],
    State.ANSWERED: ["answered"],
    State.POSTED: ["posted"],
    State.CLEARING: ["clearing"],
    State.RETURNED: ["returned", "by hand"],
    State.PARKED: ["parked"],
    State.SKIPPED: ["skipped"],
    State.DELETED: ["deleted"],
}
"""The others are finished."""


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("workspace.zip"), tmp_path)
    recorded = {file.stem: json.loads(file.read_text()) for file in tmp_path.glob("*.json")}
    return SimpleNamespace(workspace=Workspace(tmp_path / "workspace"), **recorded)


def test_the_counts_and_the_export_are_the_same(old):
    ledger = old.workspace.ledger.of()
    status = asdict(report(ledger))
    status |= status.pop("counts")
    assert [line["id"] for line in status["flagged_tasks"]] == [
        line["id"] for line in old.status.pop("flagged_tasks")
    ]
    assert status["returning"] == old.status.pop("returning") + status["flagged"]
    assert status["warnings"][0].startswith(*old.status.pop("warnings"))
    del old.status["jobs"]  # The one that was running is planned again.
    assert {name: status[name] for name in old.status} == old.status

    exported = gather(Sync(old.workspace, None), ledger, Selection(annotated=True, flagged=True))
    for sample, before in zip(exported, old.export, strict=True):
        fields = {name: value for name, value in sample.fields.items() if name != "flag"}
        assert (sample.name, fields, sample.image.is_file()) == (before["name"], before["fields"], True)
        assert [each.shape.tolist() for each in sample.instances] == before["shapes"]
        assert [each.placed.tolist() for each in sample.instances] == before["placed"]


def test_every_task_is_in_its_state_and_the_sheets_verdicts_still_hold(old):
    ledger = old.workspace.ledger.of()
    states = {name: ledger.tasks.state(task) for name, task in old.tasks.items()}
    expected = dict.fromkeys(states, State.FINISHED) | {
        name: state for state in STATES for name in STATES[state]
    }
    assert {name: each.state for name, each in states.items()} == expected
    assert [states[name].reason for name in ("returned", "by hand", "flagged")] == [
        Reason.REJECTED,
        Reason.BY_HAND,
        Reason.FLAGGED,
    ]
    assert ledger.checks.count_checked() == (2, 0) and ledger.checks.by_author() == {1: (2, 3)}

    good, bad, flag = Sheets(ledger).take_due(float("inf"), 9)
    assert (good.mark, good.tile.version) == (Mark.GOOD, states["good on the sheet"].revision)
    assert (bad.mark, bad.tile.version) == (Mark.BAD, states["bad on the sheet"].revision)
    assert (flag.mark, flag.tile.version) == (Mark.BAD, states["accepted"].version)

    clearing = old.tasks["clearing"]
    ledger.record_removals(clearing, ledger.history(clearing).pending)
    assert ledger.tasks.state(clearing).state is State.RETURNED


def test_its_model_fits_as_before_and_goes_on_learning(old):
    ledger, store = old.workspace.ledger.of(), old.workspace.store
    engine = Engine(store, InlineQueue(store), Sync(old.workspace, None).images, None, 0)
    [fit] = engine.predictor.fit_now(ledger, ledger.tasks.get(old.tasks["unreviewed"])).instances
    assert np.abs(fit.shape - old.fit).max() < 1
    while engine.training.tick(ledger):
        pass
    assert ledger.models.newest(Scope.PROJECT).labels == 17  # Ten annotated, and nine less the two flagged.


def test_an_upgrade_that_is_killed_changes_nothing_and_the_next_makes_a_ledger_like_a_new_one(old, tmp_path):
    def dump(path, sql):
        with closing(sqlite3.connect(path)) as connection:
            return sorted(connection.execute(sql))

    path = old.workspace.root / "ledger.sqlite"
    before = dump(path, "SELECT * FROM reviews")
    script = """import os, sys, pathlib, landloop.ledger as ledger
ledger.ProjectLedger.derive = lambda *_: os._exit(9)
ledger.open_ledger(pathlib.Path(sys.argv[1]))"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert (dump(path, "PRAGMA user_version"), dump(path, "SELECT * FROM reviews")) == ([(1,)], before)

    assert report(old.workspace.ledger.of()).tasks == old.status["tasks"]
    assert [row[: len(before[0])] for row in dump(path, "SELECT * FROM reviews")][: len(before)] == before
    open_ledger(tmp_path / "new")
    tables = "SELECT name, sql FROM sqlite_master WHERE sql NOT NULL"
    assert dump(path, tables) == dump(tmp_path / "new", tables)


def test_it_is_not_upgraded_under_a_running_server(old):
    with Workspace(old.workspace.root).serving(), pytest.raises(LandfitError, match="stop it first"):
        old.workspace.ledger.of()
    with old.workspace.serving():
        assert old.workspace.ledger.of().id == 1


def test_a_ledger_of_format_2_keeps_every_row_and_becomes_like_a_new_one(old, tmp_path):
    """The file is this workspace's ledger as the last code of format 2 upgraded it."""

    def contents(path):
        with closing(sqlite3.connect(path)) as connection:
            names = connection.execute("SELECT name, type FROM sqlite_master ORDER BY name").fetchall()
            columns = {
                name: connection.execute(f"PRAGMA {kind}_info({name})").fetchall() for name, kind in names
            }
            tables = [name for name, kind in names if kind == "table"]
            return columns, {name: connection.execute(f"SELECT * FROM {name}").fetchall() for name in tables}

    path = old.workspace.root / "ledger.sqlite"
    path.write_bytes(lzma.decompress(Path(__file__).with_name("ledger-format-2.sqlite.xz").read_bytes()))
    _, before = contents(path)
    ledger = old.workspace.ledger.of()
    open_ledger(tmp_path / "new")
    columns, after = contents(path)
    assert columns == contents(tmp_path / "new")[0]
    assert after == before | {"tiles": [(*row, *[None] * 6) for row in before["tiles"]], "external": []}
    assert len(Sheets(ledger).take_due(float("inf"), 9)) == 3
