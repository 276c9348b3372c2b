"""Where commands write, and how they show a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from landfit.errors import LandfitError
from landfit.files import is_empty

if TYPE_CHECKING:
    from landfit.evaluation.report import Report


def check_output(path: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
    """Refuse before the work starts, and never replace an input."""
    if not path.exists() or (path.is_dir() and is_empty(path)):
        return
    if any(each.exists() and path.samefile(each) for each in inputs):
        raise LandfitError(f"{path} is one of the inputs, so it will not be replaced.")
    if not overwrite:
        raise LandfitError(f"{path} exists already; add --overwrite to replace it.")


def report_files(output: Path | None, overwrite: bool, inputs: Sequence[Path]) -> tuple[Path, Path] | None:
    if output is None:
        return None
    stem = output.with_suffix("") if output.suffix.lower() in (".html", ".json") else output
    if output.is_dir():
        stem = output / "report"
    files = Path(f"{stem}.html"), Path(f"{stem}.json")
    for path in files:
        check_output(path, overwrite, inputs)
    return files


def present(report: "Report", files: tuple[Path, Path] | None, as_json: bool) -> None:
    """Print the report. Its files are written even if printing fails, as it does into `head`."""
    try:
        if as_json:
            typer.echo(report.json())
        else:
            report.print()
    finally:
        if files:
            report.save(*files)
            typer.echo(f"Wrote {files[0]} and {files[1]}.", err=as_json)
