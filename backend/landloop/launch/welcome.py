"""What `up` tells the user once all is running."""

from urllib.parse import urlsplit

from landloop.ledger import Book
from landloop.studio.client import is_loopback
from landloop.studio.sync import Sync
from landloop.workspace import BACKEND_USER, STUDIO_USER


def welcome(sync: Sync, book: Book, added: int) -> str:
    workspace, access = sync.workspace, sync.workspace.access
    lines = {"Annotate at": workspace.project_page(book.id)}
    if workspace.has_own_studio:
        lines["  log in as"] = f"{STUDIO_USER}  password {access.studio_password}"
        if not is_loopback(urlsplit(access.studio_page).hostname or ""):
            invitation = urlsplit(sync.studio.call("GET", "/api/invite")["invite_url"])
            lines["  invite others"] = f"{access.studio_page}{invitation.path}?{invitation.query}"
    lines["Progress and sheet"] = f"{access.backend_page}/projects/{book.id}"
    own_password = workspace.password == access.backend_password
    lines["  log in with"] = (
        f"{BACKEND_USER}  password {workspace.password if own_password else '$LANDLOOP_PASSWORD'}"
    )
    table = "\n".join(f"  {name:<20}{value}" for name, value in lines.items())
    return (
        f"\nProject {book.id} has {book.tasks.count():,} tasks, {added:,} of them new.\n\n{table}\n\n"
        'Press "Label All Tasks" there. Ctrl+C stops everything, and the same command resumes.\n'
    )
