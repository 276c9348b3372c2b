"""`landloop export`."""

from pathlib import Path
from typing import Annotated

import typer

from landfit.errors import LandfitError
from landloop.cli import options as o
from landloop.cli.options import ImagesOption, OverwriteOption, SplitsOption, ToOption
from landloop.cli.terminal import progress

commands = typer.Typer()


@commands.command()
def export(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A file, or without a suffix a folder.")],
    to: ToOption = None,
    images: ImagesOption = None,
    splits: SplitsOption = None,
    include_annotated: Annotated[
        bool, typer.Option("--include-annotated", help="Add the images that came annotated.")
    ] = False,
    include_unreviewed: Annotated[
        bool,
        typer.Option(
            "--include-unreviewed", help="Add fits that nobody has reviewed, marked model-labelled."
        ),
    ] = False,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, help="Leave out unreviewed fits that score less.")
    ] = None,
    flagged: Annotated[
        bool, typer.Option(help="Add the flagged work that nobody has corrected, marked in a `flag` column.")
    ] = False,
    refine: Annotated[
        bool, typer.Option("--refine", help="Refit each shape with a model of its person's other images.")
    ] = False,
    overwrite: OverwriteOption = False,
    workspace: o.UsedWorkspaceOption = o.WORKSPACE,
    project: o.ProjectOption = None,
) -> None:
    """Write the project's accepted and corrected work as a dataset."""
    from landfit.export import parse_splits
    from landloop.export.exporting import catch_up, export_project
    from landloop.export.gathering import Selection
    from landloop.studio.sync import Sync
    from landloop.workspace import Workspace

    if min_score is not None and not include_unreviewed:
        raise LandfitError("--min-score chooses among unreviewed fits, so it needs --include-unreviewed.")
    shares = parse_splits(splits) if splits else None
    place = Workspace(workspace)
    sync = Sync(place, place.studio())
    with progress() as show:
        ledger, warning = catch_up(sync, place.ledger.of(project), show)
    if warning:
        typer.echo(warning, err=True)
    selection = Selection(include_annotated, include_unreviewed, min_score or 0, flagged)
    typer.echo(
        export_project(
            sync,
            ledger,
            selection,
            out,
            to,
            stale=bool(warning),
            refined=refine,
            images=images.value if images else None,
            splits=shares,
            overwrite=overwrite,
        )
    )
