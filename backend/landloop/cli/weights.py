"""`landloop weights`."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def weights(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[FOLDER]", help="Put a copy here, for a machine on a closed network."),
    ] = None,
) -> None:
    """Fetch the pretrained weights now, and not at their first use."""
    from landfit.files import atomic_write
    from landfit.fitting.pretrained.weights import FOLDER_VARIABLE, graph_file

    graph = graph_file()
    if folder is None:
        typer.echo(f"The weights are in {graph}.")
        return
    content = graph.read_bytes()
    with atomic_write(folder / graph.name) as stream:
        stream.write(content)
    typer.echo(f"Wrote {folder / graph.name}. On the other machine, name its folder in {FOLDER_VARIABLE}.")
