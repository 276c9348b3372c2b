"""COCO keypoints: one JSON file of images, annotations and categories."""

import json
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble, stated_size
from landfit.formats.common.coordinates import Convention
from landfit.formats.common.instances import (
    CLASS_FIELD,
    confidences,
    object_ids,
    padded_box,
    size_attributes,
    text_fields,
    visibility,
)
from landfit.formats.common.point_names import choose_kind, edges
from landfit.formats.common.text import read_json
from landfit.records import Dataset, Instance, Scheme


def read(file: AnnotationFile) -> Dataset:
    document = read_json(file.path)
    annotations = document["annotations"]
    categories = {str(each["id"]): each for each in document.get("categories", ())}
    points = _points_by_category(annotations, categories)
    titles = {id: str(each.get("name", id)) for id, each in categories.items()}
    names = choose_kind(
        {f"{titles.get(id, id)} ({id})": own for id, own in points.items()}, file.scheme, file.path
    )

    images = _images(file, document["images"])
    found, annotated = defaultdict[str, list[Record]](list), set[str]()
    for position, each in enumerate(annotations, start=1):
        source = f"{file.name}, annotation {each.get('id', position) if isinstance(each, dict) else position}"
        with file.record(source):
            image, category = str(each["image_id"]), str(each.get("category_id"))
            if image not in images:
                raise ValueError(f"its image {image} is not listed, or listed twice")
            kind = titles.get(category, category)
            if int(each.get("iscrowd") or 0):
                file.report.add("Crowds left out", source)
            elif points.get(category) != names:
                file.report.add("Objects of other categories left out", kind)
            else:
                annotated.add(image)
                found[image].append(
                    _record(each, images[image]._replace(source=source, kind=kind), len(names))
                )
    records = (each for id, image in images.items() for each in (found[id] if id in annotated else [image]))
    ours = "landloop" in (document.get("info") or ())
    return assemble(file, records, Scheme.named(names), Convention(ours=ours))


def render(dataset: Dataset) -> str:
    scheme = dataset.scheme
    images: dict[str, dict[str, Any]] = {}
    classes: dict[str, int] = {}
    annotations: list[dict[str, Any]] = []
    ids = object_ids(dataset.samples)
    for row, sample in enumerate(dataset):
        if sample.name not in images:
            images[sample.name] = {"id": len(images) + 1, "file_name": sample.name, **size_attributes(sample)}
            images[sample.name] |= {"fields": dict(sample.fields)} if sample.fields else {}
        image = images[sample.name]
        for position, instance in enumerate(sample.instances):
            if not (instance.box or instance.known.any()):
                continue
            category = classes.setdefault(sample.fields.get(CLASS_FIELD, scheme.name), len(classes) + 1)
            entry = {"id": len(annotations) + 1, "image_id": image["id"], "category_id": category}
            entry |= {"made_by": sample.fields["made_by"]} if "made_by" in sample.fields else {}
            entry |= {"fields": dict(sample.fields)} if sample.fields != image.get("fields", {}) else {}
            entry |= {"instance_id": ids[row][position]} if ids else {}
            annotations.append(entry | _annotation(instance))
    skeleton = [[first + 1, second + 1] for first, second in edges(scheme)]
    categories = [
        {"id": id, "name": name, "supercategory": "object", "keypoints": scheme.points, "skeleton": skeleton}
        for name, id in (classes or {scheme.name: 1}).items()
    ]
    document = {
        "info": {"description": f"{scheme.name} landmarks", "landloop": 1},
        "licenses": [],
        "categories": categories,
        "images": list(images.values()),
        "annotations": annotations,
    }
    return json.dumps(document) + "\n"


def _points_by_category(annotations: list[Any], categories: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    """The point names of the categories in use, or else of all; numbers where a category names none."""
    counts = Counter(
        (str(each.get("category_id")), len(each["keypoints"]) // 3)
        for each in annotations
        if isinstance(each, dict) and isinstance(each.get("keypoints"), list) and each["keypoints"]
    )
    usual = {id: count for (id, count), _ in reversed(counts.most_common())}
    points = {
        id: tuple(map(str, categories.get(id, {}).get("keypoints") or range(usual.get(id, 0))))
        for id in sorted(usual or categories)
    }
    return {id: names for id, names in points.items() if names}


def _images(file: AnnotationFile, entries: list[Any]) -> dict[str, Record]:
    """By id. Of two images with one id, neither can be told to be an annotation's."""
    found = defaultdict[str, dict[str, Record]](dict)
    for position, each in enumerate(entries, start=1):
        source = f"{file.name}, image {each.get('id', position) if isinstance(each, dict) else position}"
        with file.record(source):
            size, name = stated_size(each.get("width"), each.get("height")), each["file_name"].strip()
            found[str(each["id"])][name] = Record(
                source, name, text_fields(each.get("fields", {})), size=size
            )
    return {id: record for id, named in found.items() if len(named) == 1 for record in named.values()}


def _record(annotation: dict[str, Any], image: Record, count: int) -> Record:
    values = annotation.get("keypoints") or [0, 0, 0] * count
    if len(values) != 3 * count:
        raise ValueError(f"its keypoints are {len(values)} numbers, but {count} points need {3 * count}")
    return image._replace(
        fields=text_fields(annotation["fields"]) if "fields" in annotation else image.fields,
        points=np.array(values, dtype=np.float64).reshape(count, 3),
        box=annotation.get("bbox"),
        score=annotation.get("score"),
        id=str(annotation.get("instance_id", "")),
        confidences=[
            None if each is None else float(each) for each in annotation.get("keypoint_scores") or ()
        ],
    )


def _annotation(instance: Instance) -> dict[str, Any]:
    box = [round(side, 4) for side in padded_box(instance)]
    places = np.nan_to_num(instance.shape).round(4).tolist()
    flags = visibility(instance).tolist()
    return {
        "keypoints": [value for place, flag in zip(places, flags, strict=True) for value in (*place, flag)],
        "num_keypoints": int(instance.known.sum()),
        "bbox": box,
        "area": round(box[2] * box[3], 4),
        "iscrowd": 0,
        **({} if instance.score is None else {"score": round(float(instance.score), 4)}),
        **({"keypoint_scores": sure} if (sure := confidences(instance)) else {}),
    }
