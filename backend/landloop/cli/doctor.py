"""`landloop doctor`: a check of the whole chain."""

import typer

from landfit.text import printable
from landloop.cli import options as o

commands = typer.Typer()


@commands.command()
def doctor(workspace: o.UsedWorkspaceOption = o.WORKSPACE, project: o.ProjectOption = None) -> None:
    """Check a deployment, and name the fix for each fault."""
    from landfit.errors import LandfitError
    from landloop.reports.doctor import examine
    from landloop.workspace import Workspace

    failures = 0
    for finding in examine(Workspace(workspace), project):
        failures += not finding.passed
        detail = printable(finding.detail)
        typer.echo(f"{'ok' if finding.passed else 'FAIL':<6}{finding.check:<16}{detail}")
    if failures:
        raise LandfitError(f"{failures} of the checks failed.")
