"""`landloop serve` and `worker`: the processes that `up` starts."""

import os
from pathlib import Path
from typing import Annotated

import typer

from landfit.errors import LandfitError
from landloop.cli import options as o
from landloop.cli.process import start_logging, stop_on_signals

commands = typer.Typer()


@commands.command()
def serve(
    host: o.HostOption = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 9090,
    workspace: o.WorkspaceOption = o.WORKSPACE,
) -> None:
    """Run the backend alone, for the Label Studio at LABEL_STUDIO_URL."""
    import time

    from landloop.launch.stack import backend
    from landloop.workspace import Workspace

    start_logging()
    stop_on_signals()
    place = Workspace(workspace, create=True)
    with place.serving(), backend(place, host, port, os.environ.get("REDIS_URL", "")):
        typer.echo(f"Serving at {place.access.backend_url}. Attach a project with `landloop connect`.")
        while True:
            time.sleep(60)  # The one wait that Ctrl+C interrupts on every system.


@commands.command()
def worker(
    workspace: o.WorkspaceOption = o.WORKSPACE,
    store: Annotated[
        Path | None,
        typer.Option(envvar="LANDLOOP_STORE", help="The shared store folder, on another machine."),
    ] = None,
) -> None:
    """Train and fit for a server, through the Redis at REDIS_URL."""
    from landloop.jobs.store import Store
    from landloop.jobs.worker import work
    from landloop.workspace import Workspace

    start_logging()
    url = os.environ.get("REDIS_URL") or ("" if store else Workspace(workspace).access.redis_url)
    if not url:
        raise LandfitError("Set REDIS_URL to the Redis that the server uses.")
    work(Store(store) if store else Workspace(workspace, create=True).store, url)
    os._exit(0)  # A detector that is still training is not worth the wait: its job is planned again.
