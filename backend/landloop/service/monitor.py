"""Watching what the server depends on, and leaving word of it in the ledger with each heartbeat."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError

from landloop.errors import StudioError
from landloop.ledger.ledger import HEARTBEAT_SECONDS, Fault, Part
from landloop.reports.health import WRITE_FAILED, disk_faults
from landloop.reports.probes import probe_queue, probe_studio
from landloop.studio.client import Studio
from landloop.workspace import Workspace

PROBE_SECONDS = 2.0

log = logging.getLogger(__name__)


class Monitor:
    """Each probe has a thread, so that a hung server delays neither the other probe nor the heartbeat."""

    def __init__(
        self, workspace: Workspace, studio: Studio, redis_url: str, stopped: threading.Event
    ) -> None:
        self._workspace = workspace
        self._studio = studio
        self._redis_url = redis_url
        self._stopped = stopped
        self._workers = 0 if redis_url else 1
        self._queue_faults: list[Fault] = []
        self._studio_faults: list[Fault] = []
        self._gone: set[int] = set()
        self._unconfirmed = {each.id for each in workspace.ledger.projects() if each.settings.created_at}
        self._logged: list[Fault] = []
        self._beating = threading.Lock()
        steps = [(self._beat, HEARTBEAT_SECONDS), (self._ask_studio, PROBE_SECONDS)]
        steps += [(self._ask_queue, PROBE_SECONDS)] * bool(redis_url)
        self.threads = [
            threading.Thread(target=self._repeat, args=step, name="monitor", daemon=True) for step in steps
        ]

    def is_gone(self, project: int) -> bool:
        """Whether Label Studio lacks the project, so that there is nothing to do for it."""
        return project in self._gone

    def may_work_on(self, project: int) -> bool:
        """Not before the first probe: while we were away, its id may have become another project's."""
        return project not in self._unconfirmed and not self.is_gone(project)

    def explains(self, error: Exception) -> bool:
        """Whether an activity's error follows from a fault that is already told."""
        if isinstance(error, RedisError):
            return any(fault.part is Part.REDIS for fault in self._queue_faults)
        if isinstance(error, StudioError):
            return any(not fault.project for fault in self._studio_faults)
        return isinstance(error, OSError | sqlite3.Error) and bool(disk_faults(self._workspace.root))

    def _repeat(self, step: Callable[[], None], seconds: float) -> None:
        while True:
            try:
                step()
            except Exception as error:
                log.warning("A health check failed: %r", error)
            if self._stopped.wait(seconds):
                return

    def _ask_queue(self) -> None:
        found = probe_queue(self._workspace, self._redis_url)
        if found != (self._workers, self._queue_faults):
            self._workers, self._queue_faults = found
            self._beat()

    def _ask_studio(self) -> None:
        found = probe_studio(self._workspace, self._studio, self._workspace.ledger.projects())
        if all(fault.project for fault in found):  # An outage says nothing of the projects.
            self._gone = {fault.project for fault in found}
            self._unconfirmed = set()
        if found != self._studio_faults:
            self._studio_faults = found
            self._beat()

    def _beat(self) -> None:
        with self._beating:
            if self._stopped.is_set():
                return
            root, found = self._workspace.root, self._studio_faults + self._queue_faults
            try:
                self._workspace.ledger.beat(self._workers, found)
                (root / WRITE_FAILED).unlink(missing_ok=True)
            except (OSError, sqlite3.Error):
                with suppress(OSError):
                    (root / WRITE_FAILED).touch()
            self._log_changes(disk_faults(root) + found)

    def _log_changes(self, found: list[Fault]) -> None:
        for fault in found:
            if fault not in self._logged:
                log.warning("%s", fault.message)
        for part in {fault.part for fault in self._logged} - {Part.PROJECT, *(each.part for each in found)}:
            log.info("%s: in order again.", part)
        self._logged = found
