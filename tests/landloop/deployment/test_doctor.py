"""Each broken link fails its own check, with the fix."""

import os
import re
from unittest import mock

import pytest

from landfit import Scheme
from landloop.errors import StudioError
from landloop.reports.doctor import examine
from landloop.studio.client import Studio
from landloop.studio.config import label_config
from landloop.workspace import Workspace
from support.servers import free_port, running_redis


def failures(team, workspace=None, **environment):
    with mock.patch.dict(os.environ, team.landloop.environment | environment, clear=True):
        return {each.check: each.detail for each in examine(workspace or team.workspace) if not each.passed}


def only_failure(team, check, **environment):
    found = failures(team, **environment)
    assert list(found) == [check]
    return found[check]


def test_a_sound_deployment_passes_every_check(team):
    team.wait_for(workers=1)
    assert re.findall(r"^ok +(.+?)  ", team.run("doctor").stdout, re.MULTILINE) == [
        *("Disk", "Backend", "Redis", "Worker", "Label Studio", "Token", "Project", "Config", "Image"),
        *("Address guards", "Predictions", "Webhook", "Work"),
    ]
    assert team.landloop.error("doctor", LABEL_STUDIO_API_KEY="wrong") == "Error: 1 of the checks failed."


def test_wrong_settings(team, tmp_path):
    assert "LABEL_STUDIO_API_KEY" in only_failure(team, "Token", LABEL_STUDIO_API_KEY="wrong")
    nowhere = f"127.0.0.1:{free_port()}"
    assert "LABEL_STUDIO_URL" in only_failure(team, "Label Studio", LABEL_STUDIO_URL=f"http://{nowhere}")
    refused = only_failure(team, "Redis", REDIS_URL=f"redis://:hush@{nowhere}")
    assert "REDIS_URL" in refused and "hush" not in refused
    with running_redis() as other:
        assert "landloop worker" in only_failure(team, "Worker", REDIS_URL=other.url)
    unused = failures(team, Workspace(tmp_path, create=True))
    assert "landloop serve" in unused["Backend"] and "landloop connect" in unused["Project"]


@pytest.mark.parametrize(
    ("route", "change", "check"),
    [
        ("/api/webhooks/{webhook}/", {"is_active": False}, "Webhook"),
        ("/api/webhooks/{webhook}/", {"headers": {}}, "Webhook"),
        ("/api/projects/{project}/", {"sampling": "Uniform sampling"}, "Predictions"),
        ("/api/projects/{project}/", {"show_collab_predictions": False}, "Predictions"),
    ],
)
def test_connect_mends_what_was_changed_in_label_studio(team, route, change, check):
    [webhook] = team.studio.call("GET", "/api/webhooks/", project=team.id)
    team.studio.call("PATCH", route.format(webhook=webhook["id"], project=team.id), change)
    try:
        assert "landloop connect" in only_failure(team, check)
    finally:
        team.run("connect")
    assert not failures(team)


def test_an_image_that_does_not_download(team):
    route = f"/api/tasks/{team.annotator().task_ids()[0]}/"
    data = team.studio.call("GET", route, resolve_uri=False)["data"]
    team.studio.call("PATCH", route, {"data": data | {"image": "/data/local-files/?d=nowhere/a.jpg"}})
    try:
        assert "storage settings" in failures(team)["Image"]
        team.studio.call("PATCH", route, {"data": data | {"image": f"/old/place{data['image']}"}})
        assert "browsers are sent to /old/place/data/" in failures(team)["Image"]
    finally:
        team.studio.call("PATCH", route, {"data": data})


def test_a_config_for_another_scheme_and_guards_that_are_on(team):
    call = Studio.call

    def guarded(studio, method, path, *body, **params):
        if method == "PATCH":
            raise StudioError("URL resolves to a reserved network address", 403)
        found = call(studio, method, path, *body, **params)
        return found | {"label_config": label_config(Scheme.numbered(5))} if "/projects/" in path else found

    with mock.patch.object(Studio, "call", guarded):
        found = failures(team)
    assert "--replace-config" in found["Config"]
    assert "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false" in found["Address guards"]
