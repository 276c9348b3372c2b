"""COCO keypoints: one JSON file of images, annotations and categories."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from landfit.formats.common.instances import (
    CLASS_FIELD,
    box_of,
    gather,
    instance_of,
    made_upright,
    size_attributes,
    text_fields,
    visibility,
)
from landfit.formats.common.paths import ImageFinder
from landfit.formats.common.point_names import choose_kind, edges
from landfit.formats.common.text import fault, read_json, reading
from landfit.records import Dataset, Instance, Sample, Scheme


def read(path: Path, scheme: Scheme | None) -> Dataset:
    document = read_json(path)
    annotations = [each for each in document["annotations"] if not int(each.get("iscrowd") or 0)]
    categories = {each["id"]: each for each in document.get("categories", ())}
    points = _points_by_category(annotations, categories)
    titles = {id: str(categories.get(id, {}).get("name", id)) for id in points}
    names = choose_kind({f"{titles[id]} ({id})": own for id, own in points.items()}, scheme, path)
    own = Scheme.named(names)
    wanted = {id for id in points if points[id] == names}
    # MMPose's face sets flag every point 1, which there means only "labelled".
    occludes = "landloop" in (document.get("info") or ()) or any(
        flag in (2, "2") for each in annotations for flag in (each.get("keypoints") or [])[2::3]
    )
    by_image: dict[object, list[dict[str, Any]]] = {image["id"]: [] for image in document["images"]}
    if len(by_image) < len(document["images"]):
        raise fault(path, None, "two images have the same id")
    for each in annotations:
        if each["image_id"] not in by_image:
            raise fault(path, None, f"annotation {each.get('id')} is on image {each['image_id']}, not listed")
        if each.get("category_id") in wanted:
            by_image[each["image_id"]].append(each)

    finder, samples = ImageFinder(path), list[Sample]()
    for image in document["images"]:
        with reading(f"{path}: image {image['id']}"):
            empty = finder.sample(image["file_name"], (), text_fields(image.get("fields", {})))
            found = []
            for each in by_image[image["id"]]:
                fields = text_fields(each.get("fields", empty.fields))
                fields |= {CLASS_FIELD: titles[each.get("category_id")]} if len(wanted) > 1 else {}
                found.append(replace(empty, instances=(_instance(each, len(own), occludes),), fields=fields))
            samples += (
                made_upright(s, image.get("width"), image.get("height")) for s in gather(found or [empty])
            )
    return Dataset(own, tuple(samples))


def render(dataset: Dataset) -> str:
    scheme = dataset.scheme
    images: dict[str, dict[str, Any]] = {}
    classes: dict[str, int] = {}
    annotations: list[dict[str, Any]] = []
    for sample in dataset:
        if sample.name not in images:
            images[sample.name] = {"id": len(images) + 1, "file_name": sample.name, **size_attributes(sample)}
            images[sample.name] |= {"fields": dict(sample.fields)} if sample.fields else {}
        image = images[sample.name]
        for instance in filter(box_of, sample.instances):
            category = classes.setdefault(sample.fields.get(CLASS_FIELD, scheme.name), len(classes) + 1)
            entry = {"id": len(annotations) + 1, "image_id": image["id"], "category_id": category}
            entry |= {"made_by": sample.fields["made_by"]} if "made_by" in sample.fields else {}
            entry |= {"fields": dict(sample.fields)} if sample.fields != image.get("fields", {}) else {}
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


def _points_by_category(annotations: list[Any], categories: dict[Any, Any]) -> dict[Any, tuple[str, ...]]:
    """The point names of the categories in use, or else of all; numbers where a category names none."""
    counts = {
        each.get("category_id"): len(each["keypoints"]) // 3 for each in annotations if each.get("keypoints")
    }
    points = {
        id: tuple(map(str, categories.get(id, {}).get("keypoints") or range(counts.get(id, 0))))
        for id in counts or categories
    }
    return {id: names for id, names in points.items() if names}


def _instance(annotation: dict[str, Any], count: int, occludes: bool) -> Instance:
    values = annotation.get("keypoints") or [0, 0, 0] * count
    if len(values) != 3 * count:
        raise ValueError(f"its keypoints are {len(values)} numbers, but {count} points need {3 * count}")
    triples = np.array(values, dtype=np.float64).reshape(count, 3)
    return instance_of(
        np.where(triples[:, 2:] > 0, triples[:, :2], np.nan),
        (triples[:, 2] == 1) & occludes,
        box=annotation.get("bbox"),
        score=annotation.get("score"),
        id=str(annotation.get("instance_id", "")),
    )


def _annotation(instance: Instance) -> dict[str, Any]:
    box = [round(side, 4) for side in box_of(instance) or ()]
    places = np.nan_to_num(instance.shape).round(4).tolist()
    flags = visibility(instance).tolist()
    return {
        "keypoints": [value for place, flag in zip(places, flags, strict=True) for value in (*place, flag)],
        "num_keypoints": int(instance.known.sum()),
        "bbox": box,
        "area": round(box[2] * box[3], 4),
        "iscrowd": 0,
        **({"instance_id": instance.id} if instance.id else {}),
        **({} if instance.score is None else {"score": round(float(instance.score), 4)}),
    }
