"""`landloop status`."""

from typing import Annotated

import typer

from landfit.text import printable
from landloop.cli import options as o

commands = typer.Typer()

NAMED = 10
"""The most tasks of one status that the plain report names."""


@commands.command()
def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    workspace: o.UsedWorkspaceOption = o.WORKSPACE,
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
    if found.predicted:
        fate = (
            "Tasks open with them until Landloop's model proves better."
            if found.predictions_serve
            else "Landloop's model has proved better, and tasks open with its fits."
        )
        lines.append(f"Images with another model's predictions: {found.predicted:,}. {fate}")
    if found.removed:
        lines.append("It is removed, and kept only to be exported.")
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
    lines += [f"{job.title}: {job.state}. {job.reason}" for job in found.jobs] + found.warnings
    typer.echo("\n".join(printable(line).rstrip() for line in lines))
