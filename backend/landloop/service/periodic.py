"""Background threads that take turns through the projects."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeAlias

from redis import RedisError

from landfit.errors import LandfitError
from landloop.errors import StudioError
from landloop.ledger import Ledger, ProjectLedger

PeriodicTask: TypeAlias = Callable[[ProjectLedger], bool]
"""Does what is due for a project, and says whether anything was."""

IDLE_SECONDS = 0.2
RETRY_SECONDS = 2.0
GONE_SECONDS = 60.0
"""For a project that Label Studio no longer has."""

log = logging.getLogger(__name__)


class PeriodicThread(threading.Thread):
    """Runs its tasks over and over. One that fails is reported in the ledger, and tried again."""

    def __init__(self, ledger: Ledger, tasks: Mapping[str, PeriodicTask], stopped: threading.Event) -> None:
        super().__init__(name=", ".join(tasks), daemon=True)
        self._ledger = ledger
        self._tasks = tasks
        self._stopped = stopped
        self._failed: dict[tuple[int, str], tuple[float, str]] = {}
        self.wake = threading.Event()

    def run(self) -> None:
        while not self._stopped.is_set():
            self.wake.clear()
            busy = False
            with suppress(sqlite3.Error):  # The ledger itself is out of order, as on a full disk.
                for project in self._ledger.project_ids():
                    for name, tick in self._tasks.items():
                        busy |= self._attempt(self._ledger.of(project), name, tick)
            if not busy:
                self.wake.wait(IDLE_SECONDS)

    def _attempt(self, ledger: ProjectLedger, name: str, tick: PeriodicTask) -> bool:
        retry_at, last_problem = self._failed.get((ledger.id, name), (0.0, ""))
        if time.monotonic() < retry_at or self._stopped.is_set():
            return False
        busy, problem = False, ""
        try:
            busy = tick(ledger)
            self._failed.pop((ledger.id, name), None)
        except Exception as error:
            problem = (
                f"Redis can't be reached ({error})"
                if isinstance(error, RedisError)
                else str(error) or repr(error)
            )
            gone = isinstance(error, StudioError) and error.status == 404 and problem == last_problem
            self._failed[ledger.id, name] = (
                time.monotonic() + (GONE_SECONDS if gone else RETRY_SECONDS),
                problem,
            )
            if problem != last_problem and not self._stopped.is_set():
                foreseen = isinstance(error, LandfitError | OSError | RedisError | sqlite3.OperationalError)
                log.warning("Project %s, %s: %s", ledger.id, name, problem, exc_info=not foreseen)
        ledger.set_problem(name, "" if self._stopped.is_set() else problem)
        return busy
