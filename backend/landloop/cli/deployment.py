"""`landloop serve`, `worker` and `connect`: the parts of `up`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from landfit.errors import LandfitError
from landloop.cli import options as o
from landloop.cli.process import start_logging, stop_on_signals

commands = typer.Typer()

SERVER_START_SECONDS = 5


@commands.command()
def serve(
    host: o.HostOption = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 9090,
    workspace: o.WorkspaceOption = o.WORKSPACE,
) -> None:
    """Run the backend alone, for the Label Studio at LABEL_STUDIO_URL."""
    import threading

    from landloop.launch.stack import backend
    from landloop.workspace import Workspace

    start_logging()
    stop_on_signals()
    place = Workspace(workspace, create=True)
    with place.serving(), backend(place, host, port, os.environ.get("REDIS_URL", "")):
        typer.echo(f"Serving at {place.access.backend_url}. Attach a project with `landloop connect`.")
        threading.Event().wait()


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


@commands.command()
def connect(
    project: o.ProjectOption = None,
    annotated: o.AnnotatedOption = None,
    model: o.ModelOption = None,
    image_folder: o.ImageFolderOption = None,
    scheme: o.SchemeOption = None,
    parts: o.PartsOption = None,
    method: o.MethodOption = None,
    several: o.SeveralOption = False,
    vectors: o.VectorsOption = False,
    starter: o.StarterOption = True,
    pretrained: o.ProjectPretrainedOption = None,
    replace_config: o.ReplaceConfigOption = False,
    second_look: o.SecondLookOption = None,
    title: Annotated[
        str | None, typer.Option("--create", metavar="TITLE", help="Make a new project.")
    ] = None,
    backend_url: Annotated[
        str | None,
        typer.Option(
            envvar="LANDLOOP_BACKEND_URL", help="The address at which Label Studio reaches `serve`."
        ),
    ] = None,
    workspace: o.WorkspaceOption = o.WORKSPACE,
) -> None:
    """Attach the running backend to a Label Studio project."""
    from landloop.intake.opening import backend_address, new_project, open_project
    from landloop.intake.options import ProjectOptions
    from landloop.launch.welcome import directions
    from landloop.studio.sync import Sync
    from landloop.workspace import Workspace

    start_logging()
    options = ProjectOptions(
        scheme=scheme,
        parts=parts,
        annotated=annotated,
        image_folder=image_folder,
        model=model,
        method=method,
        several=several,
        vectors=vectors,
        starter=starter,
        pretrained=pretrained,
        replace_config=replace_config,
        second_look=second_look,
    )
    options.check()
    place = Workspace(workspace, create=True)
    sync = Sync(place, place.studio())
    sync.studio.check_token()
    place.adopt_environment()
    place.ledger.await_server(SERVER_START_SECONDS)
    if title:
        project = new_project(sync, title, options.scheme_of_new_project, options)
    elif project is None and not place.ledger.project_ids():
        raise LandfitError("Name the project with --project, or make one with --create.")
    address = (backend_url or backend_address(place)).rstrip("/")
    try:
        ledger = open_project(sync, project, "", options, address)
    except LandfitError:
        if title:
            typer.echo(
                f"Project {project} was made. To go on, use --project {project} in place of --create.",
                err=True,
            )
        raise
    typer.echo(
        f"Project {ledger.id} ({ledger.project.scheme.name}) is connected.\n\n{directions(sync, ledger)}"
    )
