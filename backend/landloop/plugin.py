"""Landloop for those who deploy with `label-studio-ml`, in its 1.0.9 or its 2.x interface.

Both build a model object for each request, so the service lives beside them, once in the process.
"""

import atexit
import multiprocessing
import os
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from label_studio_ml.model import LabelStudioMLBase

from landloop.service import Service
from landloop.workspace import Workspace

_starting = threading.Lock()
_services: dict[int, Service] = {}


def _workspace() -> Workspace:
    return Workspace(Path(os.environ.get("LANDLOOP_WORKSPACE", "landloop-workspace")), create=True)


def service() -> Service | None:
    """This process's service. None in a process that `label-studio-ml` forked for a job."""
    if multiprocessing.parent_process() or (_services and os.getpid() not in _services):
        return None
    with _starting:
        if not _services:
            workspace = _workspace()
            with ExitStack() as stack:
                stack.enter_context(workspace.serving())
                workspace.adopt_environment()
                started = Service(workspace, os.environ.get("REDIS_URL", ""), names_itself=False)
                stack.enter_context(started.running())
                atexit.register(stack.pop_all().close)
            _services[os.getpid()] = started
    return _services[os.getpid()]


class LandloopModel(LabelStudioMLBase):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        service()

    def predict(self, tasks: list[dict[str, Any]], context: Any = None, **options: Any) -> list[Any]:
        running = service()
        assert running, "Predictions are asked for in the server's own process."
        return running.predict(int(tasks[0]["project"]), [task["id"] for task in tasks]) if tasks else []

    def fit(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        """An event is a nudge: 2.x passes it by position, and 1.0.9 by name."""
        event, data = (options["event"], options["data"]) if "event" in options else arguments[:2]
        if running := service():
            running.nudge(data["project"]["id"], event)
        return {}

    def process_event(
        self, event: str, data: dict[str, Any], *arguments: Any, **options: Any
    ) -> dict[str, Any]:
        """Pass on every event. 1.0.9 calls this in a forked process, where only the ledger can be told."""
        if (
            event == "START_TRAINING"
            and not service()
            and (ledger := _workspace().ledger.find(data["project"]["id"]))
        ):
            ledger.models.request_training()
        return self.fit(event, data)
