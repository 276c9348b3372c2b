"""Following the address and the token that `connect` leaves in the workspace, with no restart."""

import threading
from contextlib import suppress
from typing import Any

from landfit.errors import LandfitError
from landloop.workspace import Workspace


class CurrentStudio:
    """Stands in for a `Studio`, and changes it for a new one when the workspace's address or token changes.

    The whole client is changed, so no request can pair one server's address with another's token.
    """

    __slots__ = ("_changing", "_client", "_login", "_workspace")

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._login = self._remembered()
        self._client = workspace.studio()
        self._changing = threading.Lock()

    def _remembered(self) -> tuple[str, str]:
        access = self._workspace.access
        return access.studio_url, access.studio_token

    def __getattr__(self, name: str) -> Any:
        with self._changing, suppress(LandfitError, OSError):  # The file may be half edited.
            if (login := self._remembered()) != self._login:
                self._client, self._login = self._workspace.studio(remembered=True), login
        return getattr(self._client, name)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self if name in self.__slots__ else self._client, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._client, name)
