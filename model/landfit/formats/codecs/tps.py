"""TPS, of tpsDig and geomorph: y runs up from the image's bottom, and a negative coordinate is missing."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.instances import gather, instance_of, shapes_in, text_fields
from landfit.formats.common.paths import ImageFinder, unique_names
from landfit.formats.common.table import number, parse_lines
from landfit.formats.common.text import fault, read_lines
from landfit.images import image_size
from landfit.records import Dataset, Instance, Sample, Scheme

_OURS = "landloop "


@dataclass
class _Record:
    line: int
    count: int = 0
    points: list[tuple[int, str]] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)


def read(path: Path, scheme: Scheme | None) -> Dataset:
    records, finder = _records(path), ImageFinder(path)
    count = next((record.count for record in records if record.count), 0)
    if not count:
        raise fault(path, None, "it has no points")
    for record in records:
        if len(record.points) != record.count:
            raise fault(
                path, record.line, f"{record.count} points are announced, but {len(record.points)} follow"
            )
        if record.count not in (0, count):
            raise fault(
                path, record.line, f"this specimen has {record.count} points, but the first has {count}"
            )
        if not record.values.get("image"):
            raise fault(path, record.line, "this specimen has no IMAGE line")
    shapes = iter(parse_lines([p for r in records for p in r.points], 2, path).reshape(-1, count, 2))
    samples = []
    for record in records:
        comment = record.values.get("comment", "")
        extra = json.loads(comment.removeprefix(_OURS)) if comment.startswith(_OURS) else {"comment": comment}
        instances, score = [], extra.pop("instance_score", None)
        if record.count:
            x, y = next(shapes).T
            height = image_size(finder.find(record.values["image"]))[1]
            shape = np.where((x >= 0) & (y >= 0), [x, height - y], np.nan).T
            instances.append(instance_of(shape, score=score, id=record.values.get("id", "")))
        fields = text_fields({"scale": record.values.get("scale"), **extra})
        samples.append(finder.sample(record.values["image"], instances, fields))
    return Dataset(Scheme.numbered(count), gather(samples))


def render(dataset: Dataset) -> str:
    specimens = [(sample, each) for sample in dataset for each in shapes_in([sample])]
    ids = [" ".join(instance.id.split()) for _, instance in specimens]
    if not all(ids) or len(set(ids)) < len(ids):
        names = unique_names([PurePosixPath(PurePosixPath(s.name).name) for s, _ in specimens], stems=True)
        ids = [PurePosixPath(name).stem for name in names]
    return "".join(_specimen(*specimen, id) for specimen, id in zip(specimens, ids, strict=True))


def off_image(instance: Instance, size: tuple[int, int]) -> NDArray[np.bool_]:
    """The points that would have a negative coordinate."""
    return (instance.shape[:, 0] < 0) | (instance.shape[:, 1] > size[1])


def _specimen(sample: Sample, instance: Instance, id: str) -> str:
    size = image_size(sample.image)
    held = instance.known & ~off_image(instance, size)
    points = np.where(held[:, None], instance.shape * (1, -1) + (0, size[1]), -1).tolist()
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


def _records(path: Path) -> list[_Record]:
    """The specimens. The points of curves follow the landmarks, as geomorph reads them."""
    records: list[_Record] = []
    for line, text in read_lines(path):
        key, equals, value = (part.strip() for part in text.partition("="))
        key = key.lower()
        if key in ("lm3", "outlines") and value != "0":
            raise fault(path, line, f"{key.upper()} is not supported, only 2-D landmarks and curves")
        if key == "lm":
            records.append(_Record(line))
        if not records:
            continue  # A title.
        if not equals:
            records[-1].points.append((line, text))
        elif key not in ("lm", "points"):
            records[-1].values[key] = value.replace(",", ".") if key == "scale" else value
        elif value.isdecimal():
            records[-1].count += int(value)
        else:
            raise fault(path, line, f"{value[:40]!r} is not a number of points")
    return records
