"""The folder that holds a server's state."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from landfit.errors import LandfitError
from landfit.files import atomic_write
from landfit.system import check_versions, when_free
from landloop.jobs.store import Store
from landloop.ledger import Ledger, open_ledger
from landloop.settings import address

if TYPE_CHECKING:
    from landloop.studio.client import Studio

FORMAT = 1
STUDIO_USER = "owner@landloop.local"
BACKEND_USER = "landloop"


class Access(BaseModel, frozen=True):
    """Addresses and secrets, kept in a file that only its owner can read."""

    format: int = FORMAT
    studio_url: str = ""
    studio_token: str = ""
    studio_password: str = ""
    """Set when the Label Studio is the workspace's own, which `up` starts."""
    studio_page: str = ""
    """Label Studio's address for people, where it is not `studio_url`."""
    backend_url: str = ""
    backend_page: str = ""
    backend_password: str = Field(default_factory=lambda: secrets.token_hex(12))
    redis_url: str = ""
    """Of the private Redis, while `up` runs."""
    settings: dict[str, str] = {}
    """The server's changeable settings: those that it started with, and any that `connect` has passed on."""


class Workspace:
    def __init__(self, root: Path, *, create: bool = False) -> None:
        check_versions()
        self.root = root.resolve()
        self._access_file = self.root / "workspace.json"
        self._server_lock = FileLock(self.root / "server.lock", thread_local=False)
        if not self._access_file.exists():
            if not create:
                beside = min(self.root.parent.glob("*/workspace.json"), default=None)
                other = f" {root.parent / beside.parent.name}" if beside else ""
                raise LandfitError(
                    f"{root} is not a workspace; run `landloop up`, or pass --workspace{other}."
                )
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.lock("access"):  # Of two commands that start together, one makes the workspace.
                if not self._access_file.exists():
                    Store(self.root / "store", create=True)
                    self._save(Access())
        if self.access.format != FORMAT:
            raise LandfitError(f"The workspace {root} has format {self.access.format}; upgrade Landloop.")
        self.store = Store(self.root / "store", create=True)

    @cached_property
    def ledger(self) -> Ledger:
        path = self.root / "ledger.sqlite"
        if not path.exists():
            path.touch(mode=0o600)
        return open_ledger(path, alone=self.serving)

    @property
    def access(self) -> Access:
        try:
            return Access.model_validate_json(when_free(self._access_file.read_bytes))
        except ValidationError:
            raise LandfitError(f"{self._access_file} is damaged; restore it from a backup.") from None

    def remember(self, **changes: Any) -> None:
        with self.lock("access"):
            self._save(self.access.model_copy(update=changes))

    def _save(self, access: Access) -> None:
        with atomic_write(self._access_file, mode=0o600) as stream:
            stream.write(access.model_dump_json(indent=2).encode())

    @property
    def password(self) -> str:
        """The backend's login."""
        access, name = self.access, "LANDLOOP_PASSWORD"
        return access.settings.get(name, os.environ.get(name)) or access.backend_password

    def studio(self, *, remembered: bool = False) -> "Studio":
        """The Label Studio that the environment names, or else the one that is `remembered` here."""
        from landloop.studio.client import Studio  # Commands that only read the ledger need no HTTP client.

        named = None if remembered else studio_from_environment()
        url, token = named or (self.access.studio_url, self.access.studio_token)
        if not url:
            raise LandfitError("Set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY, or run `landloop up`.")
        ours = url.rstrip("/") == self.access.studio_url
        return Studio(url, token, self.access.studio_password if ours else "")

    @property
    def has_own_studio(self) -> bool:
        """Whether `up` starts a Label Studio, or has started the one in use."""
        named = studio_from_environment()
        if self.access.studio_password:
            return named is None or named == (self.access.studio_url, self.access.studio_token)
        return named is None and not self.access.studio_url

    def adopt_environment(self) -> None:
        """Keep the environment's Label Studio and token, unless the workspace has another of its own."""
        named, access = studio_from_environment(), self.access
        if named and (not access.studio_password or named[0] == access.studio_url):
            page = address("LANDLOOP_STUDIO_PAGE", access.studio_page)
            self.remember(studio_url=named[0], studio_token=named[1], studio_page=page)

    def project_page(self, project: int) -> str:
        return f"{self.access.studio_page or self.access.studio_url}/projects/{project}/data"

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Hold the workspace, so that no second server opens it."""
        try:
            self._server_lock.acquire(timeout=0)
        except Timeout:
            raise LandfitError(
                f"Another Landloop server is using the workspace {self.root}; stop it first."
            ) from None
        try:
            yield
        finally:
            self._server_lock.release()

    @property
    def webhook_probe(self) -> Path:
        """A file that `doctor` makes and the server removes, which shows that a webhook has arrived."""
        return self.root / "locks" / "webhook_probe"

    @property
    def exports(self) -> Path:
        """The folder in which the progress page's downloads wait to be fetched."""
        return self.root / "exports"

    def holds(self, file: Path) -> bool:
        """Whether a file is one of our copies, as a search of a folder round the workspace would find."""
        return any(file.is_relative_to(self.root / folder) for folder in ("store", "label-studio"))

    def lock(self, name: str) -> FileLock:
        """A lock between the server's threads and commands that run beside it."""
        return FileLock(self.root / "locks" / name, poll_interval=0.01)


def studio_from_environment() -> tuple[str, str] | None:
    url, token = (os.environ.get(name, "").strip() for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"))
    if bool(url) != bool(token):
        raise LandfitError("Set both LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY, or neither.")
    return (url.rstrip("/"), token) if url else None
