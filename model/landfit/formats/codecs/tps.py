"""TPS, of tpsDig and geomorph: y runs up from the image's bottom, and a negative coordinate is missing."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble
from landfit.formats.common.coordinates import Convention, off_markers
from landfit.formats.common.instances import shapes_in, text_fields
from landfit.formats.common.numbers import number, parse_lines
from landfit.formats.common.paths import clean_name, unique_names
from landfit.formats.common.text import fault, read_lines
from landfit.images import image_size
from landfit.records import Dataset, Instance, Sample, Shape

ADVICE = "Missing points are -1 -1, so in geomorph use readland.tps(negNA = TRUE)."
_OURS = "landloop "


@dataclass
class _Specimen:
    line: int
    counts: list[str] = field(default_factory=list)
    """Of its landmarks, and of each curve's or outline's points."""
    points: list[tuple[int, str]] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)


def read(file: AnnotationFile) -> Dataset:
    specimens, records, start = _specimens(file.path), [], 0
    places, faults = parse_lines([line for each in specimens for line in each.points], 2, file.path)
    for each in specimens:
        shape, start = places[start : start + len(each.points)], start + len(each.points)
        line = next((line for line, _ in each.points if line in faults), each.line) if faults else each.line
        with file.record(source := f"{file.name}:{line}"):
            if line in faults:
                raise ValueError(faults[line])
            records.append(_record(each, shape, source))
    return assemble(file, records, None, Convention(y_up=True))


def render(dataset: Dataset) -> str:
    specimens = [(sample, each) for sample in dataset for each in shapes_in([sample])]
    ids = [" ".join(instance.id.split()) for _, instance in specimens]
    if not all(ids) or len(set(ids)) < len(ids):
        names = unique_names([PurePosixPath(PurePosixPath(s.name).name) for s, _ in specimens], stems=True)
        ids = [PurePosixPath(name).stem for name in names]
    return "".join(_text(*specimen, id) for specimen, id in zip(specimens, ids, strict=True))


def off_image(instance: Instance, size: tuple[int, int]) -> NDArray[np.bool_]:
    """The points that would have a negative coordinate."""
    return (instance.shape[:, 0] < 0) | (instance.shape[:, 1] > size[1])


def _text(sample: Sample, instance: Instance, id: str) -> str:
    size = image_size(sample.image)
    held = instance.known & ~off_image(instance, size)
    points = np.where(held[:, None], off_markers(instance.shape * (1, -1) + (0, size[1])), -1).tolist()
    lines = [f"LM={len(points)}", *(f"{number(x)} {number(y)}" for x, y in points)]
    lines += [f"IMAGE={sample.name}", f"ID={id}"]
    extra: dict[str, object] = dict(sample.fields)
    if re.fullmatch(r"[\d.]+([eE]-?\d+)?", sample.fields.get("scale", "")):
        lines.append(f"SCALE={extra.pop('scale')}")
    if instance.score is not None:
        extra["instance_score"] = round(float(instance.score), 4)
    if extra:
        # Readers search each line for keys such as `ID=`, so none may appear here.
        lines.append(f"COMMENT={_OURS}" + json.dumps(extra).replace("=", r"\u003d"))
    return "\n".join(lines) + "\n"


def _specimens(path: Path) -> list[_Specimen]:
    """The points of curves and outlines follow the landmarks, as geomorph reads them."""
    specimens: list[_Specimen] = []
    for line, text in read_lines(path):
        if "=" not in text:
            if specimens:  # Any line before the first is a title.
                specimens[-1].points.append((line, text))
            continue
        key, _, value = (part.strip() for part in text.partition("="))
        if (key := key.lower()) == "lm3" and value != "0":
            raise fault(path, line, "LM3 is not supported, only 2-D landmarks, curves and outlines")
        if key == "lm":
            specimens.append(_Specimen(line))
        if specimens and key in ("lm", "points"):
            specimens[-1].counts.append(value)
        elif specimens:
            specimens[-1].values[key] = value.replace(",", ".") if key == "scale" else value
    return specimens


def _record(specimen: _Specimen, shape: Shape, source: str) -> Record:
    """A specimen with no IMAGE line is on the image that is named after its ID."""
    if wrong := [count for count in specimen.counts if not count.isdecimal()]:
        raise ValueError(f"{wrong[0][:40]!r} is not a number of points")
    if (count := sum(map(int, specimen.counts))) != len(shape):
        raise ValueError(f"{count} points are announced, but {len(shape)} follow")
    image, id, comment, scale = (specimen.values.get(key, "") for key in ("image", "id", "comment", "scale"))
    extra = json.loads(comment.removeprefix(_OURS)) if comment.startswith(_OURS) else {"comment": comment}
    score = extra.pop("instance_score", None)
    fields, aliases = text_fields({"scale": scale, **extra}), (clean_name(id),) if id and not image else ()
    return Record(source, image, fields, shape if count else None, score=score, id=id, aliases=aliases)
