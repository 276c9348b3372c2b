"""What `up` and `connect` tell the user once a project is ready."""

from urllib.parse import urlsplit

from landloop.intake.tasks import Intake
from landloop.ledger import ProjectLedger
from landloop.studio.client import is_loopback
from landloop.studio.sync import Sync
from landloop.workspace import STUDIO_USER, Workspace


def welcome(sync: Sync, ledger: ProjectLedger, intake: Intake, order: str = "") -> str:
    return (
        f"\nProject {ledger.id} has {ledger.tasks.counts().total:,} tasks, {intake.added:,} of them new.\n"
        f"{intake}\n{directions(sync, ledger, order)}\n"
        "Ctrl+C stops everything, and the same command resumes.\n"
    )


def editor_address(workspace: Workspace, ledger: ProjectLedger, order: str = "") -> str:
    return f"{workspace.access.backend_page}/projects/{ledger.id}/edit" + f"?order={order}" * bool(order)


def directions(sync: Sync, ledger: ProjectLedger, order: str = "") -> str:
    """Where to go, with which login, and what to do there."""
    workspace, access = sync.workspace, sync.workspace.access
    ours, studio = bool(access.backend_page), workspace.project_page(ledger.id)  # The plugin has no pages.
    lines = {"Annotate at": editor_address(workspace, ledger, order) if ours else studio}
    if workspace.has_own_studio:
        lines["  log in as"] = f"{STUDIO_USER}  password {access.studio_password}"
        if not is_loopback(urlsplit(access.studio_page).hostname or ""):
            invitation = urlsplit(sync.studio.call("GET", "/api/invite")["invite_url"])
            lines["  invite others"] = f"{access.studio_page}{invitation.path}?{invitation.query}"
    elif ours:
        lines["  log in with"] = "your Label Studio account"
    if ours:
        lines["Accept many at once"] = f"{access.backend_page}/projects/{ledger.id}/sheet"
        lines["Progress and export"] = f"{access.backend_page}/projects/{ledger.id}"
        lines["Label Studio"] = studio
    table = "".join(f"  {name:<21}{value}\n" for name, value in lines.items())
    return f"{table}\n{_in_our_editor(ledger) if ours else _in_label_studio(ledger)}"


def _has_model(ledger: ProjectLedger) -> bool:
    """Or will in a moment."""
    return bool(ledger.models.generation() or ledger.labels.version())


def _in_our_editor(ledger: ProjectLedger) -> str:
    habit = (
        "Where a fit is wrong, drag its worst point: the rest follows. Enter saves and shows the next image."
    )
    first = (
        "There is no model yet, so the first image asks for each point in turn. The others open with a fit."
    )
    return habit if _has_model(ledger) else f"{first}\n{habit}"


def _in_label_studio(ledger: ProjectLedger) -> str:
    has_template = ledger.project.scheme.template is not None
    how = "drag each point to its place" if has_template else "pick each point's label and click its place"
    first = f" There is no model yet, so on the first image {how}.\nThe others then open with a fit."
    return 'Press "Label All Tasks" there.' + first * (not _has_model(ledger))
