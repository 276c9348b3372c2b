"""Child processes that log to files, come back if they die, and end with us."""

import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from landfit.errors import LandfitError
from landfit.system import OWN_PROCESS_GROUP
from landloop.launch import watchdog

LOG_BYTES = 20 * 2**20

log = logging.getLogger(__name__)


class Child:
    def __init__(
        self, name: str, command: Sequence[str], logs: Path, environment: Mapping[str, str] = {}
    ) -> None:
        self.name = name
        self.log = logs / f"{name.lower().replace(' ', '-')}.log"
        self._command = [sys.executable, "-I", watchdog.__file__, *command]
        self._environment = {**os.environ, "PYTHONUTF8": "1", **environment}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._output = self.log.open("ab", buffering=0)
        # In a process group of its own, Ctrl+C does not reach it: we stop the children in order.
        self.process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            env=self._environment,
            **OWN_PROCESS_GROUP,
        )

    def stop(self) -> None:
        self.process.communicate()
        self._output.close()

    def wait_until(self, ready: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise LandfitError(f"{self.name} did not start; see {self.log}.")
            time.sleep(0.1)

    def revive(self) -> None:
        """Start it again if it has stopped, and keep its log short."""
        with suppress(OSError):
            if not self._output.closed and self.log.stat().st_size > LOG_BYTES:
                shutil.copyfile(self.log, self.log.with_suffix(".old.log"))
                self._output.seek(0)  # The child shares this position, and on Windows it writes there.
                self._output.truncate()
        if self.process.poll() is not None:
            log.warning("%s stopped, and is starting again; see %s.", self.name, self.log)
            self.stop()
            self.start()
