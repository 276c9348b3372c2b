"""The two pages, `status` and `doctor` tell each fault in the same words."""

import html
import os
import socket
import sqlite3
from unittest import mock

import pytest
from redis import Redis
from typer.testing import CliRunner

from landfit.errors import LandfitError
from landloop.cli.app import app
from landloop.errors import StudioError
from landloop.intake.opening import new_project
from landloop.intake.options import ProjectOptions
from landloop.jobs import queues, worker
from landloop.ledger import Ledger, ProjectSettings
from landloop.reports import health, probes
from landloop.reports.doctor import examine
from landloop.reports.status import report
from landloop.service import Service, periodic
from landloop.studio.config import label_config
from landloop.studio.setup import create_project
from landloop.studio.sync import Sync
from landloop.web.app import create_app
from landloop.workspace import Workspace
from support.desk import text_of
from support.servers import free_port, running_redis
from support.websites import website


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(probes, "time", mock.Mock())
    for name in [name for name in os.environ if name.startswith(("LABEL_STUDIO_", "REDIS_URL"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def workspace(tmp_path, studio_home, studio, faces):
    made = Workspace(tmp_path / "landloop-demo", create=True)
    made.remember(studio_url=studio.url, studio_token=studio_home.access.studio_token)
    found = create_project(studio, "Health", label_config(faces.scheme))
    settings = ProjectSettings(created_at=found["created_at"])
    made.ledger.save_project(found["id"], "Health", faces.scheme, found["label_config"], settings)
    yield made
    studio.find("DELETE", f"/api/projects/{found['id']}/")


def told(service):
    """After one round of the monitor: the one warning, which all four views must give."""
    workspace, monitor = service.workspace, service._monitor
    monitor._ask_studio()
    if monitor._redis_url:
        monitor._ask_queue()
    monitor._beat()
    ledger = workspace.ledger.of()
    if not (warnings := report(ledger).warnings):
        return ""
    [warning] = warnings
    client = create_app(service).test_client()
    for path in ("/", f"/projects/{ledger.id}"):
        page = client.get(path, auth=("landloop", workspace.password)).text
        words = html.unescape(text_of(page.replace("<code>", "`").replace("</code>", "`")))
        assert words.count(warning) == 1 and "`" not in page and "Errno" not in page
    assert next(each.detail for each in examine(workspace) if not each.passed) == warning
    return warning


def test_redis_and_the_workers(workspace):
    with running_redis() as redis:
        service, connection = Service(workspace, redis.url), Redis.from_url(redis.url)
        assert "No worker is listening" in told(service)
        worker.report(workspace.store, connection, "one")
        with mock.patch.object(queues.RedisQueue, "workers", return_value=1):  # However slow the machine is.
            assert not told(service)
        connection.config_set("maxmemory", 1)
        assert "refuses requests" in told(service)
        connection.config_set("requirepass", "another")
        assert "refuses the password" in told(service)
    assert f"Redis at {redis.url.removeprefix('unix://')} can't be reached" in told(service)


def test_label_studio_and_a_changed_address_or_token(workspace, studio):
    service, right = Service(workspace, ""), workspace.access
    assert not told(service)
    workspace.remember(studio_token="revoked")
    assert "refuses the token" in told(service)
    workspace.remember(studio_url=f"http://127.0.0.1:{free_port()}")
    assert "can't be reached (Connection refused)" in told(service)
    with socket.create_server(("127.0.0.1", 0)) as silent, mock.patch.object(probes, "PATIENCE_SECONDS", 0.1):
        workspace.remember(studio_url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "has not answered" in told(service)
    with website({"/api/projects/": b"<html>"}) as other:
        workspace.remember(studio_url=other.url)
        assert "does not answer like Label Studio" in told(service)
        other.pages["/health"] = "https://studio.invalid/health"
        other.requests.clear()
        assert "redirects" in told(service) and [path for path, _ in other.requests] == ["/health"]
    workspace.remember(studio_url=right.studio_url, studio_token=right.studio_token)
    assert not told(service)

    ledger = workspace.ledger.of()
    before = ledger.project.settings.model_copy(update={"created_at": "before a reset"})
    workspace.ledger.save_project(ledger.id, "Health", ledger.project.scheme, ledger.project.config, before)
    assert "now another project's" in told(service)
    studio.call("DELETE", f"/api/projects/{ledger.id}/")
    assert "it was deleted" in told(service)
    with pytest.raises(LandfitError, match="is not served"):
        service.predict(ledger.id, [1])


def test_only_a_deleted_project_can_be_removed_and_its_id_is_never_reused(workspace, studio):
    client, project = create_app(Service(workspace, "")).test_client(), workspace.ledger.of().id
    login = {"auth": ("landloop", workspace.password)}
    assert "delete it there first" in client.post(f"/projects/{project}/remove", **login).json["error"]
    studio.call("DELETE", f"/api/projects/{project}/")
    assert "1 removed" in client.post(f"/projects/{project}/remove", **login, follow_redirects=True).text
    assert (
        not workspace.ledger.project_ids() and "--erase" in client.get(f"/projects/{project}", **login).text
    )

    # As after a reset of Label Studio, the next id is one under which the workspace keeps work.
    kept = workspace.ledger.of(project).project
    workspace.ledger.save_project(project + 1, "Kept", kept.scheme, kept.config, kept.settings)
    made = new_project(Sync(workspace, studio), "New", kept.scheme, ProjectOptions())
    studio.call("DELETE", f"/api/projects/{made}/")
    assert made == project + 2 and workspace.ledger.of(project + 1).project.title == "Kept"


def test_a_server_that_cannot_write_is_not_taken_for_stopped(workspace, monkeypatch):
    service = Service(workspace, "")
    assert report(workspace.ledger.of()).warnings == [health.NO_SERVER.message]
    with mock.patch.object(Ledger, "beat", side_effect=sqlite3.OperationalError("disk I/O error")):
        assert "can't write" in told(service)
        with mock.patch.object(health, "LEAST_ROOM", 2**60):
            assert "Make room" in told(service)
    assert not told(service)


def test_an_activitys_error_is_told_only_if_it_lasts_and_no_outage_explains_it(desk, monkeypatch):
    monitor, clock = mock.Mock(), mock.Mock()
    monkeypatch.setattr(periodic, "time", clock)
    thread = periodic.PeriodicThread(desk.workspace.ledger, {}, monitor, mock.Mock(is_set=lambda: False))

    def problems(at, explained):
        clock.monotonic.return_value, monitor.explains.return_value = at, explained
        thread._attempt(desk.ledger, "reading", mock.Mock(side_effect=StudioError("It failed.")))
        return health.holdups(desk.ledger)

    assert problems(0, False) == problems(60, True) == problems(63, False) == []
    assert problems(70, False) == ["Reading: It failed."]


def test_after_the_demo_commands_find_its_workspace(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root.parent)
    monkeypatch.delenv("LANDLOOP_WORKSPACE", raising=False)
    assert "Health: 0 tasks" in CliRunner().invoke(app, ["status"]).stdout
    named = CliRunner().invoke(app, ["status", "--workspace", "landloop-workspace"])
    assert "pass --workspace landloop-demo" in str(named.exception)
