"""A file's content as text, lines or JSON."""

import json
import re
from pathlib import Path
from typing import Any

from landfit.formats.common.faults import fault

MAX_FILE_BYTES = 2 * 2**30
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def _read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise fault(path, None, f"the file is larger than {MAX_FILE_BYTES >> 30} GB")
    return path.read_bytes()


def read_text(path: Path) -> str:
    """The file's text, in whichever of the usual encodings it was saved."""
    from charset_normalizer import from_bytes

    # With no sample to judge, validity alone decides: guessing by language garbles names.
    text = from_bytes(
        _read_bytes(path), steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if text is None:
        raise fault(path, None, "this is not text in UTF-8, UTF-16 or Windows-1252")
    return str(text).lstrip("\ufeff")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise fault(path, error.lineno, f"this is not valid JSON ({error.msg})") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, each with its number."""
    lines = enumerate(map(str.strip, re.split(r"\r\n?|\n", read_text(path))), start=1)
    return [(number, line) for number, line in lines if line and not line.startswith(("#", "//"))]
