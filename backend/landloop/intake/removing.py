"""Removing a project that Label Studio no longer has. Its work stays until it is erased."""

from landfit.errors import LandfitError
from landloop.ledger import ProjectLedger
from landloop.reports.probes import probe_studio
from landloop.studio.client import Studio
from landloop.workspace import Workspace


def remove_project(workspace: Workspace, studio: Studio, ledger: ProjectLedger) -> None:
    """Only once Label Studio itself says that it lacks the project."""
    if ledger.project.settings.removed:
        return
    found = probe_studio(workspace, studio, [ledger.project])
    if not found:
        raise LandfitError(f"Label Studio still has project {ledger.id}; delete it there first.")
    if not found[0].project:
        raise LandfitError(found[0].message)
    workspace.ledger.remove_project(ledger.id)
