"""Background threads that take turns through the projects."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from redis import RedisError

from landfit.errors import LandfitError
from landloop.ledger import Ledger, ProjectLedger
from landloop.service.monitor import Monitor

PeriodicTask: TypeAlias = Callable[[ProjectLedger], bool]
"""Does what is due for a project, and says whether anything was."""

IDLE_SECONDS = 0.2
RETRY_SECONDS = 2.0
LASTING_SECONDS = 9.0
"""An error is told once it has lasted this long, by when the monitor has found any outage behind it."""

log = logging.getLogger(__name__)


class _Failure(NamedTuple):
    retry_at: float
    since: float
    """When it began to fail for a reason of its own."""
    logged: str


class PeriodicThread(threading.Thread):
    """Runs its tasks over and over. One that keeps failing is reported in the ledger, and tried again."""

    def __init__(
        self, ledger: Ledger, tasks: Mapping[str, PeriodicTask], monitor: Monitor, stopped: threading.Event
    ) -> None:
        super().__init__(name=", ".join(tasks), daemon=True)
        self._ledger = ledger
        self._tasks = tasks
        self._monitor = monitor
        self._stopped = stopped
        self._failed: dict[tuple[int, str], _Failure] = {}
        self.wake = threading.Event()

    def run(self) -> None:
        while not self._stopped.is_set():
            self.wake.clear()
            busy = False
            with suppress(sqlite3.Error):  # The ledger itself is out of order, as on a full disk.
                for project in self._ledger.project_ids():
                    for name, tick in self._tasks.items():
                        if self._monitor.may_work_on(project) and (ledger := self._ledger.find(project)):
                            busy |= self._attempt(ledger, name, tick)
            if not busy:
                self.wake.wait(IDLE_SECONDS)

    def _attempt(self, ledger: ProjectLedger, name: str, tick: PeriodicTask) -> bool:
        failure = self._failed.get((ledger.id, name))
        if (failure and time.monotonic() < failure.retry_at) or self._stopped.is_set():
            return False
        busy, problem = False, ""
        try:
            busy = tick(ledger)
            self._failed.pop((ledger.id, name), None)
        except Exception as error:
            problem = "" if self._stopped.is_set() else self._note(ledger.id, name, error)
        ledger.set_problem(name, problem)
        return busy

    def _note(self, project: int, name: str, error: Exception) -> str:
        """Record a failure, and return what to tell of it, if anything."""
        now, message = time.monotonic(), str(error) or repr(error)
        _, since, logged = self._failed.get((project, name), (0.0, now, ""))
        since = now if self._monitor.explains(error) else since
        lasting = now - since >= LASTING_SECONDS
        foreseen = isinstance(error, LandfitError | OSError | RedisError | sqlite3.OperationalError)
        if message != logged and (lasting or not foreseen):
            log.warning("Project %s, %s: %s", project, name, message, exc_info=None if foreseen else error)
            logged = message
        self._failed[project, name] = _Failure(now + RETRY_SECONDS, since, logged)
        return message if lasting else ""
