"""Everything that `up` runs, as one block."""

import logging
import os
import shutil
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from landfit.errors import LandfitError, WeightsError
from landfit.fitting.pretrained import weights
from landfit.system import HAS_UNIX_SOCKETS
from landloop import settings
from landloop.intake.batches import batch_left
from landloop.jobs.manifests import QueueName
from landloop.launch import programs
from landloop.launch.children import Child
from landloop.launch.ports import listen, local_url, public_url
from landloop.launch.warming import warm_up_fitting
from landloop.ledger import ProjectLedger
from landloop.service import Service
from landloop.studio.client import answers
from landloop.web.app import serving
from landloop.workspace import Workspace

STUDIO_PORT, BACKEND_PORT = 8080, 9090
STUDIO_START_SECONDS = 900
FIRST_FITS_SECONDS = 180
SMALL_BATCH = 500
SWITCH_SECONDS = 0.0002
"""A fit gives up the GIL at each of its many kernels, and waits this long for a busy thread to return it."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stack:
    service: Service
    children: list[Child]

    def wait_for_first_fits(self, ledger: ProjectLedger) -> None:
        """So that the first task doesn't open bare. A large batch goes on in the background."""
        deadline = time.monotonic() + FIRST_FITS_SECONDS
        if batch_left(ledger) and (ledger.models.generation() or ledger.labels.version()):
            log.info("Training and fitting.")
        while (
            batch_left(ledger) and time.monotonic() < deadline and not ledger.jobs.failures(QueueName.TRAIN)
        ):
            if ledger.tasks.ranked() and ledger.tasks.counts().total > SMALL_BATCH:
                break
            time.sleep(0.2)

    def watch(self) -> None:
        """Until interrupted."""
        while True:
            time.sleep(1)
            for child in self.children:
                child.revive()


@contextmanager
def backend(workspace: Workspace, host: str, port: int | None, redis_url: str) -> Iterator[Service]:
    """The service on a port, with no child."""
    with (
        _backend_listener(workspace, host, port) as listener,
        _serve(workspace, listener, redis_url) as service,
    ):
        yield service


def _backend_listener(workspace: Workspace, host: str, port: int | None) -> socket.socket:
    listener = listen(host, port, urlsplit(workspace.access.backend_url).port or BACKEND_PORT)
    port = listener.getsockname()[1]
    workspace.remember(
        backend_url=settings.address("LANDLOOP_BACKEND_URL", local_url(host, port)),
        backend_page=settings.address("LANDLOOP_BACKEND_PAGE", public_url(host, port)),
    )
    return listener


@contextmanager
def _serve(workspace: Workspace, listener: socket.socket, redis_url: str) -> Iterator[Service]:
    workspace.studio().check_token()
    workspace.adopt_environment()
    sys.setswitchinterval(SWITCH_SECONDS)
    service = Service(workspace, redis_url)
    with serving(service, listener):
        yield service


def _await_studio(studio: Child, url: str, host: str) -> None:
    """Until something answers there. The client then has it prove that it is ours."""
    try:
        studio.wait_until(lambda: answers(url), STUDIO_START_SECONDS)
    except LandfitError:
        listen(host, urlsplit(url).port).close()  # It says so if another program has taken the port.
        raise


def _fetch_weights() -> None:
    with suppress(WeightsError):  # Whatever needs them tries again, and says what follows.
        weights.graph_file()


@contextmanager
def whole_stack(
    workspace: Workspace, host: str, port: int | None, backend_port: int | None, *, pretrained: bool = False
) -> Iterator[Stack]:
    """`port` is Label Studio's if we start one, and otherwise the backend's.

    With `pretrained`, a new workspace's weights are fetched while Label Studio starts.
    """
    with workspace.serving(), ExitStack() as stack:
        children, studio = [], None
        if workspace.has_own_studio:
            with listen(host, port, urlsplit(workspace.access.studio_url).port or STUDIO_PORT) as trial:
                port = trial.getsockname()[1]
                listener = stack.enter_context(_backend_listener(workspace, host, backend_port))
            ours = urlsplit(workspace.access.backend_url)
            reachable = f"{ours.hostname}:{ours.port}" if ours.port else f"{ours.hostname}"
            studio = programs.label_studio(workspace, host, port, [reachable])
            stack.enter_context(studio)
            children.append(studio)
            log.info("Starting Label Studio. The first run after an install takes up to half a minute.")
        else:
            listener = stack.enter_context(_backend_listener(workspace, host, backend_port or port))

        redis_url = os.environ.get("REDIS_URL", "")
        if not redis_url and HAS_UNIX_SOCKETS and shutil.which("redis-server"):
            address = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="landloop-"))) / "redis"
            children.append(stack.enter_context(programs.redis_server(address, workspace.root / "logs")))
            children[-1].wait_until(address.exists, 30)
            redis_url = f"unix://{address}"
            workspace.remember(redis_url=redis_url)
            stack.callback(workspace.remember, redis_url="")
        if redis_url:
            children.append(stack.enter_context(programs.worker(workspace, redis_url)))
        if studio:
            if not workspace.ledger.project_ids():
                stack.enter_context(programs.training_warm_up(workspace))
                if pretrained and weights.wanted():
                    threading.Thread(target=_fetch_weights, name="weights", daemon=True).start()
            warm_up_fitting()
            _await_studio(studio, workspace.access.studio_url, host)
        yield Stack(stack.enter_context(_serve(workspace, listener, redis_url)), children)
