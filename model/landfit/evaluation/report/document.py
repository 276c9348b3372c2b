"""The pieces of a report, and its three renderings. All text in them is plain text."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json
from rich import box
from rich import table as rich_table
from rich.console import Console
from rich.text import Text

from landfit.files import atomic_write
from landfit.text import printable

FORMAT_VERSION = 1


def _literal(text: str) -> Text:
    """Text that a terminal shows and does not obey."""
    return Text(printable(text))


def _console() -> Console:
    """Into a file or a pipe, tables are not squeezed."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def _print_prose(console: Console, text: str, style: str = "") -> None:
    console.print(_literal(text), style=style, width=min(console.width, 110))


@dataclass(frozen=True)
class ReportTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1
    """How many columns come before the numbers."""
    folded: bool = False
    """Too long for a terminal, and closed at first on the page."""

    def print(self) -> None:
        console = _console()
        table = rich_table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, heading in enumerate(self.header):
            table.add_column(
                _literal(heading), justify="left" if index < self.text_columns else "right", overflow="fold"
            )
        for row in self.rows:
            table.add_row(*map(_literal, row))
        console.print(_literal(self.title), style="bold")
        console.print(table)
        if self.note:
            _print_prose(console, self.note, style="dim")
        console.print()


class Illustration(NamedTuple):
    media_type: str
    content: bytes
    caption: str

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Section:
    title: str
    tables: Sequence[ReportTable] = ()
    pictures: Callable[[], Sequence[Illustration]] = tuple
    """Called only for the page, since drawing is slow."""
    note: str = ""


@dataclass(frozen=True)
class Report:
    title: str
    introduction: str
    sections: Sequence[Section]
    data: Mapping[str, object]

    def print(self) -> None:
        console = _console()
        console.print(_literal(self.title), style="bold")
        _print_prose(console, self.introduction)
        console.print()
        for section in self.sections:
            for table in section.tables:
                if not table.folded:
                    table.print()

    def json(self) -> str:
        """With null for what is not a finite number."""
        return to_json(
            {"format_version": FORMAT_VERSION, **self.data}, indent=1, inf_nan_mode="null"
        ).decode()

    def html(self) -> str:
        """One page that loads nothing and runs nothing."""
        from jinja2 import Environment, PackageLoader, StrictUndefined

        loader = PackageLoader("landfit.evaluation.report", ".")
        environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        return environment.get_template("page.html").render(report=self)

    def save(self, html_path: Path, json_path: Path) -> None:
        for path, render in ((json_path, self.json), (html_path, self.html)):
            with atomic_write(path) as stream:
                stream.write(render().encode())
