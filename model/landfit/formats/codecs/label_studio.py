"""Label Studio's JSON: tasks, each with its image's address and its annotations."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from urllib.parse import quote

import numpy as np

from landfit.formats.common.addresses import image_key, with_found_names
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, stated_size
from landfit.formats.common.coordinates import Convention
from landfit.formats.common.grouping import Mark
from landfit.formats.common.instances import confidences, is_unreviewed, text_fields
from landfit.formats.common.loose_points import (
    CONFIDENCE,
    Named,
    assemble_named,
    in_click_order,
    named_records,
    objects_of,
)
from landfit.formats.common.paths import ABSOLUTE, exists
from landfit.formats.common.text import MALFORMED, fault, read_json_items
from landfit.formats.regions import Tags, owner_of, to_regions
from landfit.formats.regions.marks import BOX_TYPES, labels_in, read_marks
from landfit.formats.regions.tags import overruled_by
from landfit.images import image_size
from landfit.records import Box, Dataset, Sample, Scheme, tolerance

_OUR_VERSION = "landloop-file"
_OF_MIN_ANNOTATION = (
    "id",
    "annotator",
    "annotation_id",
    "created_at",
    "updated_at",
    "lead_time",
    "agreement",
)
_TYPE_BY_KEY = {"keypointlabels": "keypointlabels", "vertices": "vectorlabels", "height": "rectanglelabels"}


def read(file: AnnotationFile) -> Dataset:
    by_order = in_click_order(_labels(file), file.scheme)
    named, declared, ours, unplaced = list[Named](), list[str](), False, dict[str, None]()
    for position, task in enumerate(_tasks(file), start=1):
        source = f"{file.name}, task {task.get('id', position) if isinstance(task, dict) else position}"
        with file.record(source):
            if position == 1 and (ours := "landloop" in (task.get("meta") or ())):
                declared, by_order = list(map(str, task["meta"]["points"])), False
            noted = file.report.counts.total()
            named += (found := _records(file, task, source, by_order))
            if found and file.report.counts.total() > noted and not by_order:
                unplaced |= dict.fromkeys(labels_in(_standing(task)[-1]["result"]))
    if not (named or file.faults):
        raise fault(file.path, None, "no task has an annotation that was not skipped or rejected")
    records = with_found_names([each.record for each in named])
    named = [Named(record, each.names) for record, each in zip(records, named, strict=True)]
    convention = Convention(fractions=True, occludes=True, ours=ours)
    return assemble_named(file, named, convention, declared, by_order=by_order, unplaced=unplaced)


def render(dataset: Dataset) -> str:
    boxes = any(len(s.instances) > 1 or any(each.box for each in s.instances) for s in dataset)
    first = {"meta": {"landloop": 1, "points": dataset.scheme.points}}
    tasks = (
        _task(sample, dataset.scheme, boxes) | ({} if at else first) for at, sample in enumerate(dataset)
    )
    return "[" + ",\n".join(map(json.dumps, tasks)) + "]\n"  # One by one, since their dicts are large.


def _task(sample: Sample, scheme: Scheme, boxes: bool) -> dict[str, Any]:
    """A model's unreviewed fits are a prediction; all else is an annotation."""
    outside = exists(sample.image) and (ABSOLUTE.match(sample.name) or sample.name.startswith("../"))
    name = sample.image.as_posix().lstrip("/") if outside else sample.name
    instances = [each.replace(id=each.id or str(index)) for index, each in enumerate(sample.instances)]
    if len({each.id for each in instances}) < len(instances):
        instances = [each.replace(id=str(index)) for index, each in enumerate(instances)]
    scores = {each.id: round(float(each.score), 4) for each in instances if each.score is not None}
    result = to_regions(instances, scheme, image_size(sample.image), boxes=boxes)
    for region in result if scores else ():
        if (owner := owner_of(region)) in scores:
            region["score"] = scores[owner or ""]
    sure = {
        f"{quote(each.id, safe='')}:p{point}": value
        for each in instances
        for point, value in enumerate(confidences(each))
    }
    for region in result if sure else ():
        if sure.get(region["id"]) is not None:
            region["meta"] = {**region.get("meta", {}), CONFIDENCE: sure[region["id"]]}
    task: dict[str, Any] = {"data": {**sample.fields, "image": f"/data/local-files/?d={quote(name)}"}}
    if not is_unreviewed(sample):
        return task | {"annotations": [{"result": result}]}
    score = min(scores.values(), default=None)
    return task | {"predictions": [{"model_version": _OUR_VERSION, "score": score, "result": result}]}


def _tasks(file: AnnotationFile) -> Iterator[Any]:
    """The tasks of either export. JSON-MIN has a flat row for each annotation."""

    def task_of(item: Any) -> object:
        is_row = isinstance(item, dict) and not isinstance(item.get("data"), dict)
        return [item["id"]] if is_row and "id" in item else object()

    for _, (first, *others) in groupby(read_json_items(file.path), task_of):
        if isinstance(first, dict) and not isinstance(first.get("data"), dict):
            yield _unflattened([first, *others])
        else:
            yield first


def _unflattened(rows: list[dict[str, Any]]) -> dict[str, Any]:
    annotations, data = [], {}
    for row in rows:
        result = []
        for tag, value in row.items():
            if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
                for each in value:
                    kind = next((kind for key, kind in _TYPE_BY_KEY.items() if key in each), "keypoint")
                    result.append({**each, "type": kind, "from_name": tag, "value": each})
            elif tag == "verdict":
                result.append({"from_name": tag, "value": {"choices": [value]}})
            elif tag not in _OF_MIN_ANNOTATION:
                data[tag] = value
        if result:
            by = {"completed_by": row.get("annotator"), "updated_at": row.get("updated_at")}
            annotations.append({"result": result, **by})
    return {key: rows[0][key] for key in ["id"] if key in rows[0]} | {
        "data": data,
        "annotations": annotations,
    }


def _labels(file: AnnotationFile) -> Iterator[str]:
    for task in _tasks(file):
        try:
            yield from [name for each in _standing(task) for name in labels_in(each["result"])]
        except MALFORMED:
            continue  # It is named when the tasks are read.


def _standing(task: dict[str, Any]) -> list[Any]:
    """The annotations that count, the latest last: the ground truth, or else each person's latest."""
    if not (annotations := task.get("annotations")):
        fits = task.get("predictions") or ()
        return [each for each in fits if isinstance(each, dict) and each.get("model_version") == _OUR_VERSION]
    made = [each for each in annotations if not each.get("was_cancelled") and "reject" not in _verdicts(each)]
    overruled = {id for each in made for id in overruled_by(each["result"])}
    made = [each for each in made if each.get("id") not in overruled]
    made.sort(key=lambda each: each.get("updated_at") or "")
    latest = {str(each.get("completed_by") or id(each)): each for each in made}
    return [each for each in made if each.get("ground_truth")][-1:] or [
        each for each in made if any(each is kept for kept in latest.values())
    ]


def _verdicts(annotation: dict[str, Any]) -> list[str]:
    verdicts = (each for each in annotation["result"] if each.get("from_name") == "verdict")
    return [choice for each in verdicts for choice in each["value"].get("choices", ())]


def _records(file: AnnotationFile, task: dict[str, Any], source: str, by_order: bool) -> list[Named]:
    """A task's objects, in fractions of its image."""
    standing = _standing(task)
    usable = [each for each in standing if "unusable" not in _verdicts(each)]
    if not usable:
        why = "skipped, rejected or unusable" if task.get("annotations") else "with no annotation"
        file.report.add(f"Tasks left out, {why}", source)
        return []
    if len(usable) < len(standing):
        raise ValueError("one annotation calls it unusable and another does not")
    sizes = (
        stated_size(each.get("original_width"), each.get("original_height")) for each in usable[-1]["result"]
    )
    size = next(filter(None, sizes), None)
    *others, objects = (_objects(file, each["result"], size, source, by_order) for each in usable)
    if not all(_agree(objects, other) for other in others):
        raise ValueError("its annotations disagree; settle it in Label Studio")
    file.report.add(
        "Annotations passed over for their task's latest", source, len(task.get("annotations") or [0]) - 1
    )

    key = image_key(task["data"])
    data = {k: value for k, value in task["data"].items() if k != key and not k.startswith("landloop_")}
    scale, all_ours = np.array(size or (100, 100)), all(each.group for each in objects)
    for each in objects:
        each.id = each.id if all_ours else ""  # Label Studio's own ids mean nothing outside it.
        each.box = each.box and Box(*np.add(each.box[:2], 0.5) / scale, *np.divide(each.box[2:], scale))
    named = list(
        named_records(Record(source, task["data"][key].strip(), text_fields(data), size=size), objects)
    )
    for points in (each.record.points for each in named if each.record.points is not None):
        points[:, :2] = (points[:, :2] + 0.5) / scale
    return named


def _objects(
    file: AnnotationFile, result: list[Any], size: tuple[int, int] | None, source: str, by_order: bool
) -> list[Mark]:
    box_tag = next((each["from_name"] for each in result if each.get("type") in BOX_TYPES), "")
    marks, relations, unread = read_marks(result, file.scheme, size or (100, 100), Tags(box=box_tag))
    objects = objects_of(marks, relations, by_order=by_order)
    for what, count in unread.items():
        file.report.add(what, source, count)
    strays = sum(bool(box_tag) and not each.box for each in objects)
    file.report.add("Shapes far from any box, read as objects of their own", source, strays)
    return objects


def _agree(first: list[Mark], second: list[Mark]) -> bool:
    """Whether two people drew the same objects, with the same points in much the same places."""

    def alike(one: Mark, other: Mark) -> bool:
        if one.points.keys() != other.points.keys() or not one.points:
            return one.points == other.points
        ours, theirs = (np.array([each.points[name][:2] for name in one.points]) for each in (one, other))
        return bool(np.hypot(*(ours - theirs).T).max() <= tolerance(ours))

    return len(first) == len(second) and all(any(alike(one, other) for other in second) for one in first)
