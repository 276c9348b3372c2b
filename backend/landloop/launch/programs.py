"""How Label Studio, Redis, a worker and the warm-up are started."""

import importlib.util
import secrets
import sys
from collections.abc import Collection
from pathlib import Path

import httpx

from landfit.errors import LandfitError
from landloop.launch.children import Child
from landloop.launch.ports import local_url, public_url
from landloop.settings import address, allowed_hosts
from landloop.studio.client import is_loopback
from landloop.studio.identity import SECRET_VARIABLE
from landloop.workspace import STUDIO_USER, Workspace

_OUR_SECRETS = ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY", "LANDLOOP_PASSWORD", "REDIS_URL")


def label_studio(
    workspace: Workspace, host: str, port: int, backends: Collection[str] = ("127.0.0.1",)
) -> Child:
    """The workspace's own Label Studio: no telemetry, no open sign-up, and no files but the store's.

    It calls no private address but `backends` and the allowed hosts, each a `host` or a `host:port`.
    """
    if importlib.util.find_spec("label_studio") is None:
        raise LandfitError(
            "Label Studio is not installed; install Landloop with its [studio] extra, "
            "or set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY to use a running one."
        )
    if not workspace.access.studio_password:
        workspace.remember(studio_password=secrets.token_hex(10), studio_token=secrets.token_hex(20))
    page = address("LANDLOOP_STUDIO_PAGE", public_url(host, port))
    workspace.remember(studio_url=local_url(host, port), studio_page=page)
    access = workspace.access
    data = workspace.root / "label-studio"
    data.mkdir(exist_ok=True)
    data.chmod(0o700)  # Its database holds everyone's tokens.
    settings = {
        "BASE_DATA_DIR": str(data),
        "USERNAME": STUDIO_USER,
        "PASSWORD": access.studio_password,
        "USER_TOKEN": access.studio_token,
        "HOST": "" if is_loopback(httpx.URL(page).host) else page,
        "CSRF_TRUSTED_ORIGINS": str(httpx.URL(page).copy_with(path="")),
        "DISABLE_SIGNUP_WITHOUT_LINK": "true",
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "ML_BLOCK_LOCAL_IP": "true",
        "SSRF_PROTECTION_ENABLED": "true",
        "LOCAL_FILES_SERVING_ENABLED": "true",
        "LOCAL_FILES_DOCUMENT_ROOT": str(workspace.store.root),
    }
    environment = {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
    environment |= dict.fromkeys(_OUR_SECRETS, "")
    environment[SECRET_VARIABLE] = access.studio_password
    environment["LANDLOOP_ALLOWED_HOSTS"] = " ".join({*backends, *allowed_hosts()})
    command = [
        sys.executable,
        "-P",
        "-m",
        "landloop.launch.studio_main",
        "start",
        "--no-browser",
        "--enable-legacy-api-token",
    ]
    command += ["--internal-host", f"[{host}]" if ":" in host else host, "--port", str(port)]
    return Child("Label Studio", command, workspace.root / "logs", environment)


def redis_server(socket: Path, logs: Path) -> Child:
    """A Redis that only this user can reach, and that keeps nothing: the ledger has it all."""
    command = ["redis-server", "--port", "0", "--unixsocket", str(socket), "--unixsocketperm", "700"]
    return Child("Redis", [*command, "--save", "", "--dir", str(socket.parent)], logs)


def worker(workspace: Workspace, redis_url: str) -> Child:
    command = [sys.executable, "-P", "-m", "landloop", "worker", "--store", str(workspace.store.root)]
    environment = dict.fromkeys(_OUR_SECRETS, "") | {"REDIS_URL": redis_url}
    return Child("Worker", command, workspace.root / "logs", environment)


def training_warm_up(workspace: Workspace) -> Child:
    """It ends by itself."""
    command = [sys.executable, "-P", "-m", "landloop.launch.warming"]
    return Child("Warm-up", command, workspace.root / "logs", dict.fromkeys(_OUR_SECRETS, ""))
