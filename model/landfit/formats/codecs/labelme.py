"""labelme and X-AnyLabeling: a JSON file for each image, with points and boxes that `group_id` ties together.

Both keep keys that they don't know, so what they have no place for goes under the key `landloop`.
"""

import base64
import json
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, stated_size
from landfit.formats.common.coordinates import OCCLUDED, VISIBLE, Convention
from landfit.formats.common.embedded import unpacked
from landfit.formats.common.grouping import Mark
from landfit.formats.common.instances import (
    CLASS_FIELD,
    confidences,
    object_ids,
    size_attributes,
    text_fields,
)
from landfit.formats.common.loose_points import (
    KIND,
    SCORE,
    Named,
    assemble_named,
    in_click_order,
    named_records,
    objects_of,
)
from landfit.formats.common.paths import ABSOLUTE, clean_name, inner_names, unique_names
from landfit.formats.common.splits import split_of
from landfit.formats.common.text import read_json
from landfit.images import png_copy
from landfit.records import Box, Dataset, Instance, PointState, Sample, Scheme

MAX_LOOSE = 2500
"""Groups and shapes with none, in one image. Each is weighed against each other, to find its object."""
_OURS = "landloop"
_LINES = ("linestrip", "line", "polygon", "points")


def read(file: AnnotationFile) -> Dataset:
    """One file, or all under a folder."""
    documents = dict(_documents(file))
    shapes = [shape for document in documents.values() for shape in document["shapes"]]
    labels = [shape["label"] for shape in shapes if shape["shape_type"] == "point"]
    lines = _lines_to_read(shapes, file.scheme, all_of_them=not labels)
    ours = [document[_OURS] for document in documents.values() if _OURS in document]
    by_order = not (ours or lines) and in_click_order(labels, file.scheme)
    named = list[Named]()
    for path, document in documents.items():
        with file.record(source := file.name_of(path)):
            objects = objects_of(list(_marks(file, document, lines)), by_order=by_order)
            objects.sort(key=lambda each: (len(each.group), each.group))
            for each in objects:
                each.id = each.details.pop("instance_id", "")
            kept = [each for each in objects if each.points or _OURS in document]
            file.report.add("Boxes with no points left out", source, len(objects) - len(kept))
            named += named_records(_image(file, path, document), kept)
    declared = (
        list(map(str, ours[0]["points"])) if ours else [name for names in lines.values() for name in names]
    )
    return assemble_named(
        file, named, Convention(occludes=True, ours=bool(ours)), declared, by_order=by_order
    )


def render(dataset: Dataset) -> Iterator[tuple[str, str]]:
    images, ids = defaultdict[str, list[tuple[Sample, list[str]]]](list), object_ids(dataset.samples)
    for row, sample in enumerate(dataset):
        images[sample.name].append((sample, ids[row] if ids else [""] * len(sample.instances)))
    files = unique_names([name.with_suffix(".json") for name in inner_names(list(images))])
    files = files if len(files) != 1 else [posixpath.basename(files[0])]  # It may be written alone.
    for file, (name, rows) in zip(files, images.items(), strict=True):
        first, shapes, details = rows[0][0], list[dict[str, Any]](), dict[int, Any]()
        for sample, own_ids in rows:
            for instance, id in zip(sample.instances, own_ids, strict=True):
                label = sample.fields.get(CLASS_FIELD, dataset.scheme.name)
                shapes += _shapes(instance, dataset.scheme, label, len(details))
                score = None if instance.score is None else round(float(instance.score), 4)
                details[len(details)] = text_fields({**sample.fields, "instance_id": id, SCORE: score})
        size, up = size_attributes(first), "" if ABSOLUTE.match(name) else "../" * file.count("/")
        beside = posixpath.dirname(name) == posixpath.dirname(file)
        document = {
            "version": "5.5.0",
            "flags": {},
            "shapes": shapes,
            "imagePath": posixpath.basename(name) if beside else up + name,
            "imageData": None,
            "imageHeight": size.get("height"),
            "imageWidth": size.get("width"),
            _OURS: {"points": dataset.scheme.points, "fields": _shared(rows), "groups": details},
        }
        yield file, json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def _shared(rows: list[tuple[Sample, list[str]]]) -> dict[str, str]:
    """The fields that all of an image's objects have, and so any that is drawn later."""
    fields = rows[0][0].fields.items()
    return {key: value for key, value in fields if all(each.fields.get(key) == value for each, _ in rows)}


def _shapes(instance: Instance, scheme: Scheme, label: str, group: int) -> Iterator[dict[str, Any]]:
    def shape(label: str, kind: str, points: Any, score: float | None) -> dict[str, Any]:
        entry = {"label": label, "points": np.round(points, 4).tolist(), "group_id": group}
        return (
            entry | {"shape_type": kind, "flags": {}} | ({} if score is None else {"score": round(score, 4)})
        )

    if box := instance.box:
        yield shape(label, "rectangle", np.cumsum([box[:2], box[2:]], axis=0), instance.score)
    sure = confidences(instance) or [None] * len(scheme)
    for point in np.flatnonzero(instance.known).tolist():
        hidden = {"difficult": True} if instance.states[point] == PointState.OCCLUDED else {}
        yield shape(scheme.points[point], "point", instance.shape[[point]], sure[point]) | hidden


def _documents(file: AnnotationFile) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each sound file, without the image that it may hold."""
    for path in file.members(".json"):
        with file.record(file.name_of(path)):
            document = read_json(path)
            document["imageData"] = bool(document.get("imageData"))
            document["shapes"] = list(map(_checked, document["shapes"]))
            loose = {shape["group_id"] or at for at, shape in enumerate(document["shapes"])}
            if len(loose) > MAX_LOOSE:
                raise ValueError(f"it has more than {MAX_LOOSE:,} groups and shapes with none")
            yield path, document


def _checked(shape: dict[str, Any]) -> dict[str, Any]:
    """The first versions had only polygons."""
    group, score = shape.get("group_id"), shape.get("score")
    hidden = shape.get("difficult") is True or (shape.get("flags") or {}).get("occluded") is True
    rest = (OCCLUDED if hidden else VISIBLE, *([] if score is None else [float(score)]))
    return {
        "label": str(shape["label"]).strip(),
        "shape_type": str(shape.get("shape_type") or "polygon"),
        "group_id": "" if group is None else str(group),
        "score": score,
        "spots": [(float(x), float(y), *rest) for x, y in shape["points"]],
    }


def _lines_to_read(shapes: list[Any], scheme: Scheme | None, *, all_of_them: bool) -> dict[str, list[str]]:
    """By label, the names of a line's points: `jaw_0`, `jaw_1` and so on, for as many as it mostly has."""
    counts = Counter((each["label"], len(each["spots"])) for each in shapes if each["shape_type"] in _LINES)
    usual = {label: count for (label, count), _ in reversed(counts.most_common())}
    if all_of_them and len(usual) == 1 and not (scheme and f"{min(usual)}_0" in scheme.points):
        return {label: list(map(str, range(count))) for label, count in usual.items()}
    return {
        label: [f"{label}_{at}" for at in range(usual[label])]
        for label, _ in counts
        if all_of_them or (scheme and f"{label}_0" in scheme.points)
    }


def _marks(file: AnnotationFile, document: dict[str, Any], lines: Mapping[str, list[str]]) -> Iterator[Mark]:
    groups = document[_OURS]["groups"] if _OURS in document else {}
    for shape in document["shapes"]:
        label, kind, spots, group = (shape[key] for key in ("label", "shape_type", "spots", "group_id"))
        mark = Mark(group=group, details=text_fields(groups.get(group, {})))
        if kind == "rectangle":
            mark.box = Box.around(np.array(spots)[:, :2])
            mark.details |= text_fields({KIND: label, SCORE: shape["score"]})
        elif kind == "point" or (kind in _LINES and label in lines):
            names = [label] if kind == "point" else lines[label]
            if len(spots) != len(names) or not spots:
                raise ValueError(f"its {label[:40]} has {len(spots)} points, and not {len(names) or 'any'}")
            mark.points = dict(zip(names, spots, strict=True))
        else:
            file.report.add("Shapes of other kinds left out", f"{kind} {label}"[:60])
            continue
        yield mark


def _image(file: AnnotationFile, path: Path, document: dict[str, Any]) -> Record:
    """Where the file says; else beside it, by that name or by the file's; else the one that it holds."""
    own, written = PurePosixPath(file.name_of(path)), clean_name(document.get("imagePath") or "")
    name = written if ABSOLUTE.match(written) else posixpath.normpath(own.parent / (written or own.stem))
    aliases = (name, str(own.parent / posixpath.basename(name)), str(own.with_suffix("")))
    flags = {key: value for key, value in (document.get("flags") or {}).items() if value}
    split = split_of(own.parts[0]) if len(own.parts) > 1 else None
    fields = text_fields({"split": split, **flags, **document.get(_OURS, {}).get("fields", {})})
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    record = Record(str(own), name if written else "", fields, size=size, aliases=aliases)
    if not document["imageData"] or file.finder.find([aliases]):
        return record
    file.report.add("Images taken from inside their files", str(own))
    image = unpacked(path, "", lambda: png_copy(base64.b64decode(read_json(path)["imageData"])))
    return record._replace(name=str(own.with_suffix(".png")), image=image)
