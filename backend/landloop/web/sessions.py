"""Who is signed in. Sessions are files in the workspace, so they can be ended, and outlast a restart."""

import hashlib
import secrets
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from landfit.files import atomic_write
from landfit.system import when_free
from landloop.studio.accounts import Account
from landloop.workspace import Workspace

__all__ = ["SESSION_SECONDS", "Account", "Session", "Sessions"]

SESSION_SECONDS = 14 * 86400


class Session(NamedTuple):
    account: Account
    login: str
    """The login to Label Studio that the browser holds too; empty where we can't see its cookie."""
    started_at: float


_STORED = TypeAdapter(Session)


class Sessions:
    """A token is the value of a cookie. Only its digest is kept, as the name of a file."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.root / "sessions"
        # Browsers share cookies between a host's ports, with Label Studio and with other workspaces.
        self.cookie = f"landloop_{workspace.store.id}_session"

    def start(self, account: Account, login: str = "") -> str:
        """Returns the token."""
        token = secrets.token_urlsafe(32)
        self._workspace.ledger.name_people({account.id: account.name})
        with atomic_write(self._file(token, ".json"), mode=0o600) as stream:
            stream.write(_STORED.dump_json(Session(account, login, time.time())))
        return token

    def find(self, token: str) -> Session | None:
        return self._read(self._file(token, ".json"))

    def end(self, token: str) -> None:
        if session := self.find(token):
            self.bar(session.login)
        when_free(self._file(token, ".json").unlink, missing_ok=True)

    def bar(self, login: str) -> None:
        """Label Studio goes on accepting a copy of its cookie after a logout, so we remember not to."""
        if login:
            with atomic_write(self._file(login, ".ended"), mode=0o600):
                pass

    def is_barred(self, login: str) -> bool:
        return self._file(login, ".ended").exists()

    def prune(self, members: Callable[[], Collection[Account]]) -> None:
        """Forget the sessions that are over, and end those of anyone who is no longer a member."""
        files = list(self._folder.glob("*.json"))  # First, or someone who joins meanwhile would be put out.
        present = members() if files else ()
        for file in files:
            if (session := self._read(file)) is None or session.account not in present:
                when_free(file.unlink, missing_ok=True)

    def _read(self, file: Path) -> Session | None:
        try:
            session = _STORED.validate_json(when_free(file.read_bytes))
        except (FileNotFoundError, ValidationError):
            return None
        over = time.time() > session.started_at + SESSION_SECONDS or self.is_barred(session.login)
        return None if over else session

    def _file(self, secret: str, suffix: str) -> Path:
        return self._folder / (hashlib.sha256(secret.encode()).hexdigest() + suffix)
