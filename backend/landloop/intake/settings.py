"""Passing a command's token and settings on to the server, which takes them up as it runs."""

import time

from landfit.errors import LandfitError
from landloop import settings
from landloop.intake.opening import attach_backend
from landloop.ledger.ledger import Part
from landloop.reports.probes import probe_studio
from landloop.studio.sync import Sync
from landloop.workspace import BACKEND_USER, Workspace

TAKE_UP_SECONDS = 12
"""Long enough for a probe of the old address to give up, and for one of the new to follow."""


def pass_on(sync: Sync) -> None:
    """The token must have been checked. Raises if the server still can't use Label Studio afterwards."""
    workspace, before = sync.workspace, sync.workspace.access.settings
    settings.check()
    _check_same_studio(sync)
    page = settings.address("LANDLOOP_BACKEND_PAGE", workspace.access.backend_page)
    workspace.adopt_environment()
    workspace.remember(settings=workspace.access.settings | settings.changeable(), backend_page=page)
    _await_server(workspace)
    if workspace.access.settings.get("LANDLOOP_PASSWORD") != before.get("LANDLOOP_PASSWORD"):
        _renew_logins(sync)


def _check_same_studio(sync: Sync) -> None:
    """Another Label Studio has other projects under the same ids, and they would mix with ours."""
    workspace, projects = sync.workspace, sync.workspace.ledger.projects()
    if projects and workspace.access.studio_url not in ("", sync.studio.url):
        lacking = {fault.project for fault in probe_studio(workspace, sync.studio, projects)}
        if lacking == {project.id for project in projects}:
            raise LandfitError(
                f"Label Studio at {sync.studio.url} has none of this workspace's projects, which are at "
                f"{workspace.access.studio_url}; correct LABEL_STUDIO_URL, or use another --workspace."
            )


def _await_server(workspace: Workspace) -> None:
    deadline = time.monotonic() + TAKE_UP_SECONDS
    while told := [
        each for each in workspace.ledger.faults() or [] if each.part in (Part.STUDIO, Part.TOKEN)
    ]:
        if time.monotonic() > deadline:
            raise LandfitError(
                f"This command reaches Label Studio, but the server does not. {told[0].message}"
            )
        time.sleep(0.1)


def _renew_logins(sync: Sync) -> None:
    """Label Studio keeps the backend's password with each project."""
    gone = {
        fault.project for fault in probe_studio(sync.workspace, sync.studio, sync.workspace.ledger.projects())
    }
    for project in sorted(set(sync.workspace.ledger.project_ids()) - gone):
        backends = sync.studio.call("GET", "/api/ml/", project=project)
        first = min(backends, key=lambda backend: backend["id"], default=None)
        if first and first["basic_auth_user"] == BACKEND_USER:
            attach_backend(sync, sync.studio.project(project), first["url"].rstrip("/"))
