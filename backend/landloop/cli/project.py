"""`landloop status`, `prelabel` and `export`: commands on a project, beside its server."""

from pathlib import Path
from typing import Annotated

import typer

from landfit.errors import LandfitError
from landfit.text import printable
from landloop.cli import options as o
from landloop.cli.options import ImagesOption, OverwriteOption, SplitsOption, ToOption
from landloop.cli.terminal import progress

commands = typer.Typer()

NAMED = 10
"""The most tasks of one status that the plain report names."""


@commands.command()
def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    workspace: o.WorkspaceOption = o.WORKSPACE,
    project: o.ProjectOption = None,
) -> None:
    """Show where a project stands."""
    import json
    from dataclasses import asdict

    from landloop.reports.status import report
    from landloop.workspace import Workspace

    found = report(Workspace(workspace).ledger.of(project))
    if as_json:
        plain = asdict(found)
        typer.echo(json.dumps(plain.pop("counts") | plain, indent=2))
        return
    learned = (
        f"trained on {found.trained_on:,} labels" if found.trained_on else "which the project starts from"
    )
    lines = [
        f"Project {found.project_id}, {found.title}: {found.tasks:,} tasks" + ", finished" * found.finished,
        f"Model {found.model_version} for {found.scheme}, {learned}"
        if found.has_model
        else f"No model for {found.scheme} yet; the first annotation trains one",
        *(f"  {name:<12}{count:>8,}" for name, count in found.counts.items()),
    ]
    if found.to_fit:
        lines.append(f"Being fitted: {found.to_fit:,}")
    if found.returning:
        lines.append(f"On the way back to the queue: {found.returning:,}")
    if found.flagged:
        lines.append(f"Flagged, and so not finished: {found.flagged:,}")
    for name, tasks in (
        ("Failed", found.failed_tasks),
        ("Parked", found.parked_tasks),
        ("Skipped", found.skipped_tasks),
        ("Skipped on the sheet", found.set_aside_tasks),
        ("Flagged", found.flagged_tasks),
        ("Incomplete", found.incomplete_tasks),
    ):
        lines += [f"{name}: task {task.id}, {task.image}. {task.reason}" for task in tasks[:NAMED]]
        lines += [f"{name}: and more; see --json."] * (len(tasks) > NAMED)
    lines += [f"Not learned: {line}" for line in found.left_out[:NAMED]]
    lines += ["Not learned: and more; see --json."] * (len(found.left_out) > NAMED)
    lines += [f"Job {job.kind}: {job.state}. {job.reason}" for job in found.jobs] + found.warnings
    typer.echo("\n".join(printable(line).rstrip() for line in lines))


@commands.command()
def prelabel(
    images: Annotated[
        Path | None, typer.Argument(metavar="[IMAGES]", help="A folder, or a CSV with an `image` column.")
    ] = None,
    person: o.PersonOption = None,
    subset: o.SubsetOption = None,
    image_folder: o.ImageFolderOption = None,
    wait: Annotated[bool, typer.Option(help="Show progress until every task has its fit.")] = True,
    workspace: o.WorkspaceOption = o.WORKSPACE,
    project: o.ProjectOption = None,
) -> None:
    """Add a batch of images, and fit every task that has no fit."""
    from landfit.formats import read_images
    from landloop.intake.batches import follow_batch
    from landloop.intake.tasks import add_images
    from landloop.loop.records import Status
    from landloop.studio.sync import Sync
    from landloop.workspace import Workspace

    place = Workspace(workspace)
    sync, ledger = Sync(place, place.studio()), place.ledger.of(project)
    intake = add_images(
        sync, ledger, read_images(images, person, subset, image_folder=image_folder) if images else ()
    )
    if images:
        typer.echo(f"Added {intake.added:,} tasks.\n{intake}", nl=False)
    if wait:
        with progress() as show:
            follow_batch(place, ledger, show)
        failed = ledger.tasks.counts().having(Status.FAILED)
        typer.echo(f"All are fitted but {failed:,}; see `landloop status`." if failed else "All are fitted.")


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
    workspace: o.WorkspaceOption = o.WORKSPACE,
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
