"""Landloop for those who deploy with `label-studio-ml`, in its 1.0.9 or its 2.x interface.

Both build a model object for each request, so the service lives beside them, once in the process. Neither
passes every event on to a model, and 1.0.9 lets no model name its version. So the model only predicts, and
we follow `/setup` and `/webhook` through the signal that Flask sends after each request.
"""

import atexit
import os
import threading
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from flask import Flask, Response, json, request, request_finished
from label_studio_ml.model import LabelStudioMLBase

from landloop.service import Service
from landloop.web.protocol import Event, SetupRequest
from landloop.workspace import Workspace

_starting = threading.Lock()


def service() -> Service:
    """This process's service, which the first call starts."""
    with _starting:
        return _start()


@cache
def _start() -> Service:
    workspace = Workspace(Path(os.environ.get("LANDLOOP_WORKSPACE", "landloop-workspace")), create=True)
    with ExitStack() as stack:
        stack.enter_context(workspace.serving())
        workspace.adopt_environment()
        workspace.remember(backend_page="")  # Our own server may have had this address before.
        started = Service(workspace, os.environ.get("REDIS_URL", ""))
        stack.enter_context(started.running())
        atexit.register(stack.pop_all().close)
    return started


class LandloopModel(LabelStudioMLBase):  # type: ignore[misc]
    def predict(self, tasks: list[dict[str, Any]], context: Any = None, **options: Any) -> list[Any]:
        return service().predict(int(tasks[0]["project"]), [task["id"] for task in tasks]) if tasks else []


def _follow(app: Flask, response: Response, **_: Any) -> None:
    if app.name != "label_studio_ml.api" or response.status_code >= 300:
        return
    if request.path == "/setup":
        # Unless this is the version on our predictions, Label Studio stores another at each opening.
        setup = SetupRequest.model_validate_json(request.get_data())
        response.set_data(json.dumps({"model_version": service().version(setup.project, setup.config or "")}))
    elif request.path == "/webhook":
        event = Event.model_validate_json(request.get_data())
        service().nudge(event.project, event.action)


request_finished.connect(_follow)
