"""`landloop remove`."""

from typing import Annotated

import typer

from landloop.cli import options as o

commands = typer.Typer()


@commands.command()
def remove(
    project: Annotated[int, typer.Option(min=1, help="The id that the project had in Label Studio.")],
    erase: Annotated[bool, typer.Option("--erase", help="Delete its annotations too, for good.")] = False,
    workspace: o.UsedWorkspaceOption = o.WORKSPACE,
) -> None:
    """Stop serving a project that was deleted in Label Studio."""
    from landloop.intake.removing import remove_project
    from landloop.workspace import Workspace

    place = Workspace(workspace)
    ledger = place.ledger.of(project)
    remove_project(place, place.studio(), ledger)
    done = ledger.tasks.counts().done
    if erase:
        place.ledger.erase_project(project)
        typer.echo(f"Project {project} is erased, with its {done:,} finished tasks.")
    else:
        typer.echo(
            f"Project {project} is removed. Its {done:,} finished tasks are kept for "
            f"`landloop export --project {project}`, until you run this again with --erase."
        )
