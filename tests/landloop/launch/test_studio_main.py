"""Our changes to Label Studio, on a release that lacks the names that they replace."""

import gc
import os
import sys
from types import SimpleNamespace as Names

import pytest

pytest.importorskip("label_studio", reason="Label Studio is not installed")
from landloop.launch import studio_main


class Guarded:
    def _new_conn(self):
        raise PermissionError


def validate(url, block_local_urls=True):
    if block_local_urls:
        raise PermissionError


@pytest.fixture
def release(monkeypatch):
    """Its `start` runs our `main` on it, and returns the port that it served on."""
    served = []

    def main():
        port = server._get_free_port(8080, False) if hasattr(server, "_get_free_port") else 8081
        getattr(server, "_app_run", serve)(host="127.0.0.1", port=port)

    def serve(host, port):
        served.append(port)

    server = Names(__file__=__file__, main=main, _app_run=serve, _get_free_port=lambda port, debug: port + 1)
    server._apply_database_migrations = list
    guards = Names(validate_url_for_ssrf=validate, _SsrfGuardedConnectionMixin=type("Mixin", (Guarded,), {}))
    api = Names(TaskAPI=Names(get=lambda view, pk: Names(data={"id": pk})), evaluate_predictions=print)
    modules = {"core.utils.io": guards, "tasks.api": api}
    modules["ml.api_connector"] = Names(MLApi=Names(_prep_prediction_req=dict))
    monkeypatch.setattr(studio_main, "server", server)
    monkeypatch.setattr(studio_main, "import_module", modules.get)
    monkeypatch.setattr(studio_main, "gc", Names(set_threshold=gc.is_tracked, freeze=list))
    monkeypatch.setattr(studio_main, "connection_created", Names(connect=id))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(studio_main, "allowed_hosts", lambda: {"backend:9090"})
    monkeypatch.setattr(os, "environ", {})
    studio_main._say_once.cache_clear()
    return Names(server=server, guards=guards, api=api, start=lambda: studio_main.main() or served[0])


def test_with_every_name_it_keeps_its_port_and_lets_the_backend_alone_through(release, capsys):
    assert release.start() == 8080 and not capsys.readouterr().err
    release.guards.validate_url_for_ssrf("http://backend:9090")
    with pytest.raises(PermissionError):
        release.guards.validate_url_for_ssrf("http://backend:9091")


@pytest.mark.parametrize(
    ("holder", "name"),
    [
        ("server", "_app_run"),
        ("server", "_get_free_port"),
        ("server", "_apply_database_migrations"),
        ("api", "TaskAPI"),
        ("api", "evaluate_predictions"),
    ],
)
def test_a_convenience_drops_out_with_one_line(release, capsys, holder, name):
    delattr(getattr(release, holder), name)
    assert release.start()
    [line] = capsys.readouterr().err.splitlines()
    assert name in line
    release.guards.validate_url_for_ssrf("http://backend:9090")


def test_a_view_that_lacks_a_name_still_answers(release, capsys):
    release.start()
    assert [release.api.TaskAPI.get(Names(), pk=7).data for _ in range(2)] == [{"id": 7}] * 2
    assert capsys.readouterr().err.count("keeps its last fit") == 1


@pytest.mark.parametrize("name", ["validate_url_for_ssrf", "_SsrfGuardedConnectionMixin"])
def test_the_address_guards_stay_shut(release, capsys, name):
    mixin = release.guards._SsrfGuardedConnectionMixin
    delattr(release.guards, name)
    assert release.start() and "guards stay shut" in capsys.readouterr().err
    assert vars(release.guards).get("validate_url_for_ssrf", validate) is validate
    assert mixin._new_conn is Guarded._new_conn
