"""`landloop connect`."""

from typing import Annotated

import typer

from landfit.errors import LandfitError
from landloop.cli import options as o
from landloop.cli.process import start_logging

commands = typer.Typer()

SERVER_START_SECONDS = 5


@commands.command()
def connect(
    project: o.ProjectOption = None,
    annotated: o.AnnotatedOption = None,
    predictions: o.PredictionsOption = None,
    model: o.ModelOption = None,
    image_folder: o.ImageFolderOption = None,
    scheme: o.SchemeOption = None,
    parts: o.PartsOption = None,
    method: o.MethodOption = None,
    every_split: o.EverySplitOption = False,
    several: o.SeveralOption = False,
    vectors: o.VectorsOption = False,
    starter: o.StarterOption = True,
    pretrained: o.ProjectPretrainedOption = None,
    replace_config: o.ReplaceConfigOption = False,
    second_look: o.SecondLookOption = None,
    title: Annotated[
        str | None, typer.Option("--create", metavar="TITLE", help="Make a new project.")
    ] = None,
    tasks_of: Annotated[
        int | None,
        typer.Option(min=1, metavar="PROJECT", help="With --create: copy this project's tasks, unannotated."),
    ] = None,
    backend_url: Annotated[
        str | None,
        typer.Option(
            envvar="LANDLOOP_BACKEND_URL", help="The address at which Label Studio reaches `serve`."
        ),
    ] = None,
    workspace: o.WorkspaceOption = o.WORKSPACE,
) -> None:
    """Attach the running backend to a Label Studio project, and pass it any changed token or setting."""
    from landloop.intake.opening import backend_address, copy_project, new_project, open_project
    from landloop.intake.options import ProjectOptions
    from landloop.intake.predictions import adding_predictions
    from landloop.intake.settings import pass_on
    from landloop.launch.welcome import directions
    from landloop.studio.sync import Sync
    from landloop.workspace import Workspace

    start_logging()
    options = ProjectOptions(
        scheme=scheme,
        parts=parts,
        annotated=annotated,
        predictions=predictions,
        image_folder=image_folder,
        model=model,
        method=method,
        every_split=every_split,
        several=several,
        vectors=vectors,
        starter=starter,
        pretrained=pretrained,
        replace_config=replace_config,
        second_look=second_look,
    )
    options.check()
    if tasks_of and not title:
        raise LandfitError("--tasks-of fills a new project, so it needs --create.")
    place = Workspace(workspace, create=True)
    sync = Sync(place, place.studio())
    sync.studio.check_token()
    place.ledger.await_server(SERVER_START_SECONDS)
    pass_on(sync)
    if title and tasks_of:
        project = copy_project(sync, tasks_of, title, options)
    elif title:
        project = new_project(sync, title, options.scheme_of_new_project, options)
    elif project is None and not place.ledger.project_ids():
        raise LandfitError("Name the project with --project, or make one with --create.")
    elif project is None and len(place.ledger.project_ids()) > 1 and options == ProjectOptions():
        typer.echo("The workspace has this token and these settings. To attach a project, add --project.")
        return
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
    with adding_predictions(sync, ledger, options):
        pass  # The tasks are in Label Studio already.
    typer.echo(
        f"Project {ledger.id} ({ledger.project.scheme.name}) is connected.\n\n{directions(sync, ledger)}"
    )
