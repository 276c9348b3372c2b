"""StereoMorph's shape files, read only: one for each image, with named landmarks, curves and a scale.

They look like XML, but are R's lists and matrices between tags whose attributes have no quotes.
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import PIXELS, Record
from landfit.formats.common.numbers import parse_numbers
from landfit.formats.common.text import fault, read_text
from landfit.formats.common.tracings import MAX_TOTAL_POINTS, Tracing, assemble_tracings
from landfit.formats.foreign import as_ascii, start_of
from landfit.morphometrics.scales import SCALE, UNITS, scale_of
from landfit.records import MAX_COORDINATE, Dataset, Shape
from landfit.records.scheme import MAX_POINTS

MAX_BYTES = 16 * 2**20
_START = re.compile(rb"<shapes[ >]")
_TAG = re.compile(r"<(/?)([^<>\n]*)>")
_LISTS = ("shapes", "curves.control", "curves.pixel", "curves.scaled")
"""Early versions don't state their type, nor any matrix's size."""
_BEZIER_STEPS = 20


class _Value(NamedTuple):
    """A vector or a matrix."""

    attributes: dict[str, str]
    text: str
    line: int


class _Specimen(NamedTuple):
    record: Record
    landmarks: dict[str, Shape]
    curves: dict[str, Shape]


def read(file: AnnotationFile) -> Dataset:
    """One file, or all under a folder. `wing.txt` belongs to `wing.jpg`."""
    found = []
    for path in file.members(".txt"):
        with file.record(file.name_of(path)):
            found.append(_specimen(path, file.name_of(path)))
    # A file leaves out what was not digitised, so the fullest give the order.
    fullest = sorted(found, key=lambda each: -len(each.landmarks) - len(each.curves))
    landmarks = list(dict.fromkeys(name for each in fullest for name in each.landmarks))
    closed = {name: False for each in fullest for name in each.curves}
    if len(landmarks) > MAX_POINTS or (len(landmarks) + len(closed)) * len(found) > MAX_TOTAL_POINTS:
        raise fault(file.path, None, f"it names too many points: {len(landmarks) + len(closed):,}")
    tracings, nowhere = [], np.full(2, np.nan)
    for record, own, curves in found:
        points = np.reshape([own.get(name, nowhere) for name in landmarks], (-1, 2))
        lines = dict.fromkeys(closed, np.empty((0, 2))) | curves
        tracings.append(Tracing(record._replace(points=points), lines) if own or curves else Tracing(record))
    return assemble_tracings(file, tracings, landmarks, closed, PIXELS, dense=True)


def is_shape_file(path: Path) -> bool:
    return (
        path.suffix.lower() == ".txt"
        and path.is_file()
        and bool(_START.search(as_ascii(start_of(path))[:1000]))
    )


def _specimen(path: Path, name: str) -> _Specimen:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"the file is larger than {MAX_BYTES >> 20} MB")
    lists = _lists(read_text(path))
    values = lists["shapes"]
    if "landmarks.pixel" not in values and {"landmarks", "landmarks.scaled", "landmarks.pixel"} & {
        *values,
        *lists,
    }:
        raise ValueError("it has no landmarks.pixel of one image; 3-D and stereo shapes are not supported")
    names, points = _matrix(values["landmarks.pixel"], path) if "landmarks.pixel" in values else ([], ())
    if len(set(names)) < len(names):
        raise ValueError("it names a landmark twice")
    pixels, controls = lists.get("curves.pixel", {}), lists.get("curves.control", {})
    lines = {
        curve: _matrix(pixels[curve], path)[1]
        if curve in pixels
        else _bezier(_matrix(controls[curve], path)[1])
        for curve in controls | pixels
    }
    texts = {
        key: values[tag].text.strip()
        for key, tag in ((SCALE, "scaling"), (UNITS, "scaling.units"))
        if tag in values
    }
    fields = {key: text for key, text in texts.items() if text not in ("", "NA")} if scale_of(texts) else {}
    record = Record(name, "", fields, aliases=(name[: -len(path.suffix) or None],))
    return _Specimen(record, dict(zip(names, points, strict=True)), lines)


def _lists(text: str) -> dict[str, dict[str, _Value]]:
    """The values in each list, by the list's name and theirs."""
    text = re.sub(r"\r\n?", "\n", text)
    lists, within = dict[str, dict[str, _Value]](), list[str]()
    name, attributes, end, line = "", dict[str, str](), 0, 1
    for tag in _TAG.finditer(text):
        body, end = text[end : tag.start()], tag.end()
        if not tag[1]:
            words = tag[2].split()
            name = " ".join(word for word in words if "=" not in word)
            attributes = {
                key: value for key, _, value in (word.partition("=") for word in words if "=" in word)
            }
            if attributes.setdefault("type", "list" if name in _LISTS else "vector") == "list":
                within.append(name)
                lists.setdefault(name, {})
        elif within and tag[2] == name and attributes["type"] != "list":
            lists[within[-1]][name], name = _Value(attributes, body, line), ""
        elif within and tag[2] == within[-1]:
            within.pop()
        else:
            raise ValueError(f"line {line + body.count(chr(10))}: </{tag[2][:40]}> closes nothing")
        line += body.count("\n")
    if "shapes" not in lists:
        raise ValueError("it is not a StereoMorph file, which starts with <shapes type=list>")
    if within:
        raise ValueError(f"it ends before </{within[-1][:40]}>")
    return lists


def _matrix(value: _Value, path: Path) -> tuple[list[str], Shape]:
    """The rows' names, or else their numbers, and their x and y."""
    attributes, start = value.attributes, f"line {value.line}"
    if (attributes["type"], attributes.get("ncol", "2")) != ("matrix", "2"):
        raise ValueError(f"{start}: only a matrix of x and y is supported, and no 3-D or stereo shapes")
    lines = [(at, text) for at, text in enumerate(value.text.split("\n"), value.line) if text.strip()]
    lines, named = lines[attributes.get("colnames") == "TRUE" :], attributes.get("rownames") == "TRUE"
    if (stated := attributes.get("nrow")) not in (None, str(len(lines))):
        raise ValueError(f"{start}: nrow is {stated:.20}, but {len(lines)} rows follow")
    # A name may hold spaces, so tabs part the cells, unless an editor has replaced them.
    rows = [
        row.split("\t") if "\t" in row else row.rsplit(maxsplit=2) for row in (t.strip() for _, t in lines)
    ]
    for (at, text), row in zip(lines, rows, strict=True):
        if len(row) != 2 + named:
            raise ValueError(
                f"line {at}: expected {'a name and ' * named}2 numbers, but found {text.strip()[:40]!r}"
            )
    points, faults = parse_numbers([row[-2:] for row in rows], [at for at, _ in lines], path)
    if faults:
        raise ValueError(f"line {min(faults)}: {faults[min(faults)]}")
    if (np.abs(points) > MAX_COORDINATE).any():
        raise ValueError(f"{start}: a coordinate is too large")
    return [row[0].strip() if named else str(at) for at, row in enumerate(rows)], points.reshape(-1, 2)


def _bezier(controls: Shape) -> Shape:
    """Points along a chain of quadratic Bezier curves. A curve that was not drawn has only its two ends."""
    if len(controls) < 3 or len(controls) % 2 == 0:
        return np.empty((0, 2))
    t = np.linspace(0, 1, _BEZIER_STEPS, endpoint=False)[:, None]
    start, handle, end = controls[:-2:2, None], controls[1::2, None], controls[2::2, None]
    line = (1 - t) ** 2 * start + 2 * t * (1 - t) * handle + t**2 * end
    return np.vstack([line.reshape(-1, 2), controls[-1:]])
