"""Who is signed in. Sessions are kept here and not in the cookie, so that one can be ended."""

import hashlib
import secrets
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from landfit.files import atomic_write
from landloop.workspace import Workspace


class Account(NamedTuple):
    """A user of Label Studio."""

    id: int
    name: str
    """Their email address."""


_STORED = TypeAdapter(Account)


class Sessions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # Browsers share cookies between a host's ports, with Label Studio and with other workspaces.
        self.cookie = f"landloop_{workspace.store.id}_session"

    def start(self, account: Account) -> str:
        """Returns the cookie's value."""
        token = secrets.token_urlsafe(32)
        self._workspace.ledger.name_people({account.id: account.name})
        with atomic_write(self._file(token), mode=0o600) as stream:
            stream.write(_STORED.dump_json(account))
        return token

    def find(self, token: str) -> Account | None:
        file = self._file(token)
        return _STORED.validate_json(file.read_bytes()) if file.exists() else None

    def _file(self, token: str) -> Path:
        return self._workspace.root / "sessions" / hashlib.sha256(token.encode()).hexdigest()
