"""`landloop prelabel`."""

from pathlib import Path
from typing import Annotated

import typer

from landloop.cli import options as o
from landloop.cli.terminal import progress

commands = typer.Typer()


@commands.command()
def prelabel(
    images: Annotated[
        Path | None,
        typer.Argument(metavar="[IMAGES]", help="A folder, a video, or a CSV with an `image` column."),
    ] = None,
    predictions: o.PredictionsOption = None,
    person: o.PersonOption = None,
    subset: o.SubsetOption = None,
    scale: o.ScaleOption = None,
    image_folder: o.ImageFolderOption = None,
    frames: o.FramesOption = o.FRAMES,
    wait: Annotated[bool, typer.Option(help="Show progress until every task has its fit.")] = True,
    workspace: o.WorkspaceOption = o.WORKSPACE,
    project: o.ProjectOption = None,
) -> None:
    """Add a batch of images, or a video's most doubtful frames, and fit every task that has no fit."""
    from landfit.formats import read_images
    from landfit.morphometrics.scales import with_scale
    from landloop.intake.batches import follow_batch
    from landloop.intake.frames import further_frames
    from landloop.intake.options import ProjectOptions
    from landloop.intake.predictions import adding_predictions
    from landloop.intake.tasks import Fate, add_images
    from landloop.loop.records import Status
    from landloop.studio.sync import Sync
    from landloop.workspace import Workspace

    place = Workspace(workspace)
    sync, ledger = Sync(place, place.studio()), place.ledger.of(project)
    listed = read_images(images, person, subset, image_folder=image_folder) if images else ()
    with progress() as show:
        samples = further_frames(place, ledger, with_scale(listed, scale), frames, show)
    with adding_predictions(sync, ledger, ProjectOptions(predictions=predictions, image_folder=image_folder)):
        intake = add_images(sync, ledger, samples)
    if images:
        typer.echo(f"Added {intake.added:,} tasks.\n{intake}", nl=False)
    if wait:
        with progress() as show:
            follow_batch(place, ledger, show)
        failed = ledger.tasks.counts().having(Status.FAILED)
        typer.echo(f"All are fitted but {failed:,}; see `landloop status`." if failed else "All are fitted.")
    if Fate.TOO_LARGE in intake:
        raise typer.Exit(1)
