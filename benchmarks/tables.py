"""Markdown tables, and their places in a page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from landfit import LandfitError
from landfit.files import atomic_write

NOT_RUN = "not run"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def rewrite(page: Path, name: str, text: str) -> None:
    """Replace what lies between `<!-- name -->` and `<!-- /name -->`."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    content, count = re.subn(
        f"(?s){start}.*?{end}", lambda _: f"{start}\n\n{text}\n\n{end}", page.read_text("utf-8")
    )
    if count != 1:
        raise LandfitError(f"{page} must have {start} and {end}, once each.")
    with atomic_write(page) as stream:
        stream.write(content.encode())
