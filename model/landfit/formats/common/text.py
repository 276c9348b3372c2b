"""Text files, JSON, YAML and XML in and out, and the errors for a bad one."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from landfit.errors import LandfitError

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

MAX_FILE_BYTES = 2 * 2**30
MAX_YAML_BYTES = 4 * 2**20
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
"""What code raises when it meets a document of another structure than it expects."""
_BLOCK = 2**22
_JSON, _LIST_GAP, _LIST_END = json.JSONDecoder(), re.compile(r"\s*,?\s*"), re.compile(r"\s*]")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def fault(path: Path, line: int | None, cause: str) -> LandfitError:
    """The error for a bad file, as in `labels.csv, line 3: the row names no image.`"""
    return LandfitError(f"{path}{f', line {line}' if line else ''}: {cause}.")


def cause_of(error: Exception) -> str:
    """One of `MALFORMED` as the end of a sentence on a file or a record."""
    return f"it lacks {str(error)[:80]}" if isinstance(error, KeyError) else str(error)[:300].rstrip(".")


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Turn a document's wrong structure, such as a list in place of a number, into an error on `what`."""
    try:
        yield
    except KeyError as error:
        raise LandfitError(f"{what} lacks {str(error)[:80]}.") from error
    except MALFORMED as error:
        raise LandfitError(f"{what} is malformed: {cause_of(error)}.") from error


def read_text(path: Path) -> str:
    """The file's text, in whichever of the usual encodings it was saved."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise fault(path, None, f"the file is larger than {MAX_FILE_BYTES >> 30} GB")
    return str(_decoded(path.read_bytes(), path)).lstrip("\ufeff")


def _decoded(data: bytes, path: Path) -> "CharsetMatch":
    from charset_normalizer import from_bytes

    # With no sample to judge, validity alone decides: guessing by language garbles names.
    text = from_bytes(data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if text is None:
        raise fault(path, None, "this is not text in UTF-8, UTF-16 or Windows-1252")
    return text


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise fault(path, error.lineno, f"this is not valid JSON ({error.msg})") from None


def read_json_items(path: Path) -> Iterator[Any]:
    """The items of a JSON list, one at a time: parsed all at once, they take five times the file's size.

    A document that is no list is its own only item.
    """
    with path.open("rb") as binary:
        start = binary.read(_BLOCK)
    encoding = _decoded(start if len(start) < _BLOCK else start.rpartition(b",")[0], path).encoding
    with path.open(encoding=encoding) as stream:
        text, at, count = stream.read(min(_BLOCK, len(start))).lstrip("\ufeff \t\r\n"), 1, 0
        if not text.startswith("["):
            yield read_json(path)
            return
        while not (end := _LIST_END.match(text, at)):
            try:
                item, at = _JSON.raw_decode(text, next(_LIST_GAP.finditer(text, at)).end())
            except json.JSONDecodeError as error:  # The item may go on in the next block.
                if more := stream.read(max(_BLOCK, len(text) - at)):
                    text, at = text[at:] + more, 0
                    continue
                raise fault(path, None, f"after {count:,} items it is not valid JSON ({error.msg})") from None
            count += 1
            yield item
        if (text[end.end() :] + stream.read(2**12)).strip():
            raise fault(path, None, "this is not valid JSON (more follows its list)")


def read_yaml(path: Path) -> Any:
    import yaml

    if path.stat().st_size > MAX_YAML_BYTES:
        raise fault(path, None, f"the file is larger than {MAX_YAML_BYTES >> 20} MB")
    try:
        return yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise fault(path, mark and mark.line + 1, "this is not valid YAML") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, each with its number."""
    lines = enumerate(map(str.strip, re.split(r"\r\n?|\n", read_text(path))), start=1)
    return [(number, line) for number, line in lines if line and not line.startswith(("#", "//"))]


def read_xml(path: Path) -> Element:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import fromstring

    try:
        return fromstring(read_text(path).lstrip())
    except DefusedXmlException:
        raise fault(path, None, "it declares XML entities, which are not expanded") from None
    except ElementTree.ParseError as error:
        raise fault(path, None, f"this is not valid XML ({error})") from None


def add(parent: Element, tag: str, text: str | None = None, /, **attributes: object) -> Element:
    child = ElementTree.SubElement(parent, tag, {key: str(value) for key, value in attributes.items()})
    child.text = text
    return child


def add_fields(parent: Element, fields: Mapping[str, str]) -> None:
    for name, value in fields.items():
        add(parent, "attribute", value, name=name)


def fields_of(parent: Element) -> dict[str, str]:
    return {each.attrib["name"]: each.text for each in parent.iterfind("attribute") if each.text}


def render_xml(root: Element) -> str:
    ElementTree.indent(root)
    body = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'
