"""XML in and out. Entities are never expanded."""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from landfit.formats.common.faults import fault
from landfit.formats.common.text import read_text

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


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
