"""The `landloop` program: it gathers the commands and turns errors into sentences."""

import sys

import typer

from landfit.errors import LandfitError
from landfit.system import print_any_character
from landloop.cli import (
    audit,
    connect,
    convert,
    doctor,
    draw,
    evaluation,
    export,
    models,
    prelabel,
    remove,
    serve,
    simulate,
    status,
    up,
    weights,
)

app = typer.Typer(
    help="Make landmark datasets in Label Studio with as little human work as possible.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 110, "help_option_names": ["-h", "--help"]},
)

for module in (
    *(up, status, prelabel, export),
    *(models, draw, convert, evaluation, audit, simulate),
    *(serve, connect, remove, doctor, weights),
):
    app.add_typer(module.commands)


def main() -> None:
    print_any_character()
    try:
        app(prog_name="landloop")
    except LandfitError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
