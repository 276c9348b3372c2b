"""Markdown tables, and their places in a page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from landfit import LandfitError
from landfit.files import atomic_write

NOT_RUN = "not run"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    lines.insert(1, "|" + "---|" * len(header))
    return "\n".join(lines)


def rewrite(page: Path, name: str, text: str) -> None:
    """Replace what lies between `<!-- name -->` and `<!-- /name -->`. A page with neither omits the table."""
    start, end, old = f"<!-- {name} -->", f"<!-- /{name} -->", page.read_text("utf-8")
    if start not in old and end not in old:
        return
    content, count = re.subn(f"(?s){start}.*?{end}", lambda _: f"{start}\n\n{text}\n\n{end}", old)
    if count != 1:
        raise LandfitError(f"{page} must have {start} and {end}, once each.")
    with atomic_write(page) as stream:
        stream.write(content.encode())
