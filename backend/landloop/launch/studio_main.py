"""Label Studio's own program, with a few changes that rest on its internals."""

import gc
import os
import sys
import threading
from importlib import import_module
from typing import Any

from django.db.backends.signals import connection_created
from label_studio import server
from urllib3.util import parse_url

from landloop.settings import allowed_hosts

BATCHED_IMPORT = "fflag_fix_back_4620_memory_efficient_predictions_import_08012025_short"
"""With this flag, an import of predictions recounts only their tasks, and not the whole project's."""
OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's 700, migrations and large imports spend much of their time collecting garbage."""


def wait_for_other_writers(connection: Any, **_: Any) -> None:
    """As SQLite comes, an annotator's submit that meets one of our writes fails with "database is locked"."""
    if connection.vendor == "sqlite":
        connection.transaction_mode = "IMMEDIATE"
        connection.connection.execute("PRAGMA busy_timeout = 60000")
        connection.connection.execute("PRAGMA journal_mode = WAL")


def open_guards_to(allowed: set[str]) -> None:
    """Keep the guards against private addresses on, but let these hosts through.

    One guard checks an address when it is saved, and the other checks each connection.
    """
    sys.path.insert(0, server.LS_PATH)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "label_studio.core.settings.label_studio")
    guards: Any = import_module("core.utils.io")
    guarded = guards._SsrfGuardedConnectionMixin
    check_address, check_connection = guards.validate_url_for_ssrf, guarded._new_conn

    def is_allowed(host: str, port: int) -> bool:
        return not allowed.isdisjoint({host.strip("[]"), f"{host.strip('[]')}:{port}"})

    def validate(url: str, block_local_urls: bool = True) -> None:
        check_address(url, block_local_urls=False)
        parts = parse_url(url)
        if not is_allowed(parts.host or "", parts.port or (443 if parts.scheme == "https" else 80)):
            check_address(url, block_local_urls)

    def connect(connection: Any) -> Any:
        if is_allowed(connection.host, connection.port):
            return super(guarded, connection)._new_conn()
        return check_connection(connection)

    guards.validate_url_for_ssrf, guarded._new_conn = validate, connect


def refit_tasks_opened_from_the_table() -> None:
    """As it comes, only "Label All Tasks" asks for the newest model's fit of a task that has an older one."""
    api: Any = import_module("tasks.api")
    connector: Any = import_module("ml.api_connector").MLApi
    get, prepare, from_table = api.TaskAPI.get, connector._prep_prediction_req, threading.local()

    def get_refitted(view: Any, request: Any, pk: int) -> Any:
        task, project = view.task, view.task.project
        try:
            from_table.now = True
            if project.show_collab_predictions and task.predictions.exists() and not task.is_labeled:
                api.evaluate_predictions([task])
                view.task = view.get_object()
            reply = get(view, request, pk)
        finally:
            from_table.now = False
        if project.ml_backends.filter(title=project.model_version).exists():
            # The editor would prefer a rank marker, which has the backend's title and an older fit.
            fits = [
                each
                for each in reply.data.get("predictions", ())
                if each["model_version"] != project.model_version
            ]
            if fits:
                reply.data["predictions"] = fits
        return reply

    def prepare_marked(*arguments: Any, **options: Any) -> Any:
        return prepare(*arguments, **options) | {"from_table": getattr(from_table, "now", False)}

    api.TaskAPI.get, connector._prep_prediction_req = get_refitted, prepare_marked


def main() -> None:
    serve = server._app_run

    def serve_once_django_is_up(host: str, port: int) -> None:
        refit_tasks_opened_from_the_table()
        gc.freeze()
        serve(host, port)

    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault(BATCHED_IMPORT, "true")
    connection_created.connect(wait_for_other_writers)
    open_guards_to(allowed_hosts())
    server._app_run = serve_once_django_is_up
    server.main()


if __name__ == "__main__":
    main()
