"""Label Studio's own program, with a few changes.

Some rest on its internals. Where a release lacks a name that one needs, that change drops out.
"""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.backends.signals import connection_created
from django.http import HttpResponse
from label_studio import server
from urllib3.util import parse_url

from landfit.system import use_standard_mime_types
from landloop.launch.studio_database import create_tables
from landloop.settings import allowed_hosts
from landloop.studio.identity import PROOF_ROUTE, SECRET_VARIABLE, proof

BATCHED_IMPORT = "fflag_fix_back_4620_memory_efficient_predictions_import_08012025_short"
"""With this flag, an import of predictions recounts only their tasks, and not the whole project's."""
OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's 700, migrations and large imports spend much of their time collecting garbage."""
STALE_FITS = "A task that is opened from the table keeps its last fit."


@contextmanager
def or_else(consequence: str) -> Iterator[None]:
    """Go on without a change for which this release lacks a name."""
    try:
        yield
    except (ImportError, AttributeError) as error:
        _say_once(f"Landloop does not know this release of Label Studio ({error}). {consequence}")


@cache
def _say_once(line: str) -> None:
    print(line, file=sys.stderr, flush=True)  # Label Studio has yet to set up its logging.


def prove_identity(next_step: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A Django middleware that answers Landloop's challenges."""

    def respond(request: Any) -> Any:
        _, asked, challenge = request.path_info.partition(PROOF_ROUTE)
        return HttpResponse(proof(os.environ[SECRET_VARIABLE], challenge)) if asked else next_step(request)

    return respond


def wait_for_other_writers(connection: Any, **_: Any) -> None:
    """As SQLite comes, an annotator's submit that meets one of our writes fails with "database is locked"."""
    if connection.vendor == "sqlite":
        connection.transaction_mode = "IMMEDIATE"
        connection.connection.execute("PRAGMA busy_timeout = 60000")
        connection.connection.execute("PRAGMA journal_mode = WAL")


def open_guards_to(allowed: set[str]) -> None:
    """Keep the guards against private addresses on, but let these hosts through.

    One guard checks an address when it is saved, and the other checks each connection. Neither is touched
    until both are found.
    """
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
    get, prepare, refit = api.TaskAPI.get, connector._prep_prediction_req, api.evaluate_predictions
    from_table = threading.local()

    def get_refitted(view: Any, *arguments: Any, **options: Any) -> Any:
        try:
            from_table.now = True
            with or_else(STALE_FITS):
                task = view.task
                if task.project.show_collab_predictions and task.predictions.exists() and not task.is_labeled:
                    refit([task])
                    view.task = view.get_object()
            reply = get(view, *arguments, **options)
        finally:
            from_table.now = False
        with or_else(STALE_FITS):
            _drop_markers(view.task.project, reply.data)
        return reply

    def prepare_marked(*arguments: Any, **options: Any) -> Any:
        return prepare(*arguments, **options) | {"from_table": getattr(from_table, "now", False)}

    api.TaskAPI.get, connector._prep_prediction_req = get_refitted, prepare_marked


def _drop_markers(project: Any, task: dict[str, Any]) -> None:
    """The editor would prefer a rank marker, which has the backend's title and an older fit."""
    if project.ml_backends.filter(title=project.model_version).exists():
        marker = project.model_version
        if fits := [each for each in task.get("predictions", ()) if each["model_version"] != marker]:
            task["predictions"] = fits


def keep_to_the_port() -> None:
    """As it comes, it moves to the next port if its own is taken, where nobody would look for it."""
    if server._get_free_port:
        server._get_free_port = lambda port, *_, **__: port


def create_a_new_database_at_once() -> None:
    migrate = server._apply_database_migrations

    def create_and_migrate() -> None:
        create_tables()
        migrate()

    server._apply_database_migrations = create_and_migrate


def finish_once_django_is_up() -> None:
    serve = server._app_run

    def finish_and_serve(*arguments: Any, **options: Any) -> None:
        with or_else(STALE_FITS):
            refit_tasks_opened_from_the_table()
        gc.freeze()
        serve(*arguments, **options)

    server._app_run = finish_and_serve


def main() -> None:
    use_standard_mime_types()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    sys.path.insert(0, str(Path(server.__file__).parent))  # Its modules import each other from there.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "label_studio.core.settings.label_studio")
    os.environ.setdefault(BATCHED_IMPORT, "true")
    connection_created.connect(wait_for_other_writers)
    with or_else("Its address guards stay shut, to the backend too; install label-studio==1.23.2."):
        open_guards_to(allowed_hosts())
    with or_else("If its port is taken, it moves to another, where Landloop does not follow."):
        keep_to_the_port()
    with or_else("A new database takes up to a minute."):
        create_a_new_database_at_once()
    with or_else(STALE_FITS):
        finish_once_django_is_up()
    if os.environ.get(SECRET_VARIABLE):
        settings.MIDDLEWARE.insert(0, f"{__name__}.{prove_identity.__name__}")
    server.main()


if __name__ == "__main__":
    main()
