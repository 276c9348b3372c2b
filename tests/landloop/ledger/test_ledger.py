"""The ledger's file and its workspace."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from landfit.errors import LandfitError
from landloop.ledger import open_ledger
from landloop.ledger.jobs import LOSSES_EXCUSED
from landloop.loop.records import Task
from landloop.service import Service
from landloop.studio.client import Studio
from landloop.workspace import Workspace


def test_a_damaged_or_newer_ledger_gets_a_sentence(tmp_path):
    (tmp_path / "damaged").write_bytes(b"not a database" * 100)
    with pytest.raises(LandfitError, match="Restore it from a backup"):
        open_ledger(tmp_path / "damaged")
    open_ledger(tmp_path / "newer").db.run("PRAGMA user_version = 99")
    with pytest.raises(LandfitError, match="upgrade Landloop"):
        open_ledger(tmp_path / "newer")


def test_a_change_that_fills_the_disk_leaves_no_part_of_itself(ledger):
    ledger.db.run(f"PRAGMA max_page_count = {ledger.db.value('PRAGMA page_count') + 5}")
    with pytest.raises(sqlite3.OperationalError, match="full"), ledger.db.transaction():
        for task in range(10_000):
            ledger.record_task(Task(task, "a.jpg"))
    ledger.record_task(Task(1, "a.jpg"))
    assert ledger.tasks.counts().total == 1 and ledger.tasks.ids_between(0, 10_000) == [1]


def test_commands_that_start_together_share_one_workspace_and_lose_no_write(tmp_path):
    def start(field):
        workspace = Workspace(tmp_path / "shared", create=True)
        workspace.remember(**{field: "set"})
        workspace.ledger.name_people({len(field): field})
        return workspace.store.id, workspace.password

    fields = ["redis_url", "studio_url", "studio_page", "backend_page"]
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start, fields))) == 1
    workspace = Workspace(tmp_path / "shared")
    assert {getattr(workspace.access, field) for field in fields} == {"set"}
    assert sorted(workspace.ledger.people().values()) == sorted(fields)


def test_only_one_server_holds_a_workspace(workspace):
    with (
        workspace.serving(),
        pytest.raises(LandfitError, match="Another"),
        Workspace(workspace.root).serving(),
    ):
        pass
    with Workspace(workspace.root).serving():
        pass


def test_jobs_that_are_lost_again_and_again_count_as_failures(ledger):
    for number in range(LOSSES_EXCUSED + 1):
        assert not ledger.jobs.failures("train")
        ledger.jobs.add(f"job{number}", "train")
        ledger.jobs.end(f"job{number}", "lost")
    assert [job.id for job in ledger.jobs.failures("train")] == [f"job{LOSSES_EXCUSED}"]
    ledger.jobs.add("good", "train")
    ledger.jobs.end("good", "done")
    assert not ledger.jobs.failures("train")


@pytest.mark.parametrize("name", ["LANDLOOP_CACHE_GB", "LANDLOOP_GRACE_SECONDS"])
@pytest.mark.parametrize("value", ["5GB", "-1", "nan"])
def test_a_bad_number_stops_the_server_from_starting(workspace, monkeypatch, name, value):
    monkeypatch.setattr(Workspace, "studio", lambda _: None)
    monkeypatch.setenv(name, value)
    with pytest.raises(LandfitError, match=f"{name} must be a number"):
        Service(workspace, "")


def test_a_login_in_label_studios_address_is_refused_and_not_shown():
    with pytest.raises(LandfitError, match="can't hold a login") as raised:
        Studio("http://me:hush@studio.test", "token")
    assert "hush" not in str(raised.value)
