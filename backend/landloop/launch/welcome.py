"""What `up` and `connect` tell the user once a project is ready."""

from urllib.parse import urlsplit

from landloop.intake.tasks import Intake
from landloop.ledger import ProjectLedger
from landloop.studio.client import is_loopback
from landloop.studio.sync import Sync
from landloop.workspace import BACKEND_USER, STUDIO_USER


def welcome(sync: Sync, ledger: ProjectLedger, intake: Intake) -> str:
    return (
        f"\nProject {ledger.id} has {ledger.tasks.counts().total:,} tasks, {intake.added:,} of them new.\n"
        f"{intake}\n{directions(sync, ledger)}\nCtrl+C stops everything, and the same command resumes.\n"
    )


def directions(sync: Sync, ledger: ProjectLedger) -> str:
    """Where to go, with which logins, and what to do there."""
    workspace, access = sync.workspace, sync.workspace.access
    lines = {"Annotate at": workspace.project_page(ledger.id)}
    if workspace.has_own_studio:
        lines["  log in as"] = f"{STUDIO_USER}  password {access.studio_password}"
        if not is_loopback(urlsplit(access.studio_page).hostname or ""):
            invitation = urlsplit(sync.studio.call("GET", "/api/invite")["invite_url"])
            lines["  invite others"] = f"{access.studio_page}{invitation.path}?{invitation.query}"
    if access.backend_page:  # The plugin has no pages.
        password = (
            workspace.password if workspace.password == access.backend_password else "$LANDLOOP_PASSWORD"
        )
        lines["Progress and sheet"] = f"{access.backend_page}/projects/{ledger.id}"
        lines["  log in with"] = f"{BACKEND_USER}  password {password}"
    table = "".join(f"  {name:<20}{value}\n" for name, value in lines.items())
    return f'{table}\nPress "Label All Tasks" there.{_first_task(ledger)}'


def _first_task(ledger: ProjectLedger) -> str:
    if ledger.models.generation() or ledger.labels.version():
        return ""
    how = (
        "drag each point to its place"
        if ledger.project.scheme.template is not None
        else "pick each point's label and click its place"
    )
    return f" There is no model yet, so on the first image {how}.\nThe others then open with a fit."
