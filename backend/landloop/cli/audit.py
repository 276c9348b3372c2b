"""`landloop audit`."""

from pathlib import Path
from typing import Annotated

import typer

from landloop.cli import options as o
from landloop.cli.outputs import check_output, present, report_files
from landloop.cli.terminal import progress

commands = typer.Typer()


@commands.command()
def audit(
    dataset: o.DatasetArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="Write the worst as a dataset, or draw them in an .html page.",
        ),
    ] = None,
    to: o.ToOption = None,
    top: Annotated[int, typer.Option(min=1, help="How many of the worst to list and write.")] = 20,
    scheme: o.SchemeOption = None,
    split: o.SplitOption = None,
    folds: Annotated[
        int, typer.Option(min=2, help="How many groups of people get a model of the others.")
    ] = 2,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole ranking as JSON.")] = False,
    send: Annotated[
        bool, typer.Option("--send", help="Open the worst in a new project of the running server.")
    ] = False,
    overwrite: o.OverwriteOption = False,
    workspace: o.WorkspaceOption = o.WORKSPACE,
) -> None:
    """Find swapped, mirrored and displaced points.

    Each shape is judged by a model that did not train on its person.
    """
    from landfit.evaluation import audit as auditing
    from landfit.evaluation.report import audit_report
    from landfit.formats import read_dataset, write_dataset
    from landfit.formats.catalogue import format_to_write

    is_page = output is not None and output.suffix.lower() == ".html"
    files, output = (report_files(output, overwrite, [dataset]), None) if is_page else (None, output)
    if output:
        format_to_write(output, to)
        check_output(output, overwrite, [dataset])
    labelled = read_dataset(dataset, scheme, split)
    if send:
        from landloop.intake.suspects import reach_server, send_suspects

        sync = reach_server(workspace)
    with progress() as show:
        findings = auditing.audit(labelled, fold_count=folds, progress=show)
    readable = [each for each in findings if each.kind != "unreadable"]
    worst = auditing.suspects_dataset(labelled.scheme, readable[:top])
    try:
        present(audit_report(dataset.resolve().name, labelled.scheme, findings, top), files, as_json)
    finally:  # Printing fails into `head`.
        if output:
            typer.echo(write_dataset(worst, output, to, overwrite), err=as_json)
    if send:
        project = send_suspects(sync, f"Audit of {dataset.resolve().name}", worst, labelled)
        typer.echo(f"Review them at {sync.workspace.project_page(project)}", err=as_json)
