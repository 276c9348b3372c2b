"""Label Studio's JSON: tasks, each with its image's address and its annotations."""

import base64
import json
import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from landfit.errors import LandfitError
from landfit.formats.common.instances import MODEL_LABELLED, shapes_in, text_fields, without_unused_points
from landfit.formats.common.paths import ABSOLUTE, ImageFinder, exists
from landfit.formats.common.point_names import is_numbered
from landfit.formats.common.text import fault, read_json, reading
from landfit.formats.regions import Tags, from_regions, owner_of, to_regions
from landfit.formats.regions.tags import vertex_name
from landfit.images import image_size, is_image
from landfit.records import Dataset, Instance, Sample, Scheme
from landfit.schemes import built_in_named

log = logging.getLogger(__name__)

_OUR_VERSION = "landloop-file"
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def read(path: Path, scheme: Scheme | None) -> Dataset:
    document = read_json(path)
    tasks = document if isinstance(document, list) else [document]
    if not all(isinstance(task, dict) and "data" in task for task in tasks):
        raise fault(path, None, "these are not Label Studio's tasks; export them as JSON, not JSON-MIN")
    chosen = [(task, result) for task in tasks if (result := _result(task)) is not None]
    if not chosen:
        raise fault(path, None, "no task has an annotation that was not skipped or rejected")
    own = _scheme(tasks, [result for _, result in chosen], scheme, path)
    keys = [_image_key(task["data"]) for task, _ in chosen]
    images = _find_images([task["data"][key] for (task, _), key in zip(chosen, keys, strict=True)], path)
    samples = []
    for (task, result), key, image in zip(chosen, keys, images, strict=True):
        data = {k: value for k, value in task["data"].items() if k != key and not k.startswith("landloop_")}
        try:
            with reading("It"):
                instances = _instances(result, own)
        except LandfitError as error:
            raise LandfitError(f"{path}, task {task.get('id', image.name)}: {error}") from error
        samples.append(replace(image, instances=instances, fields=text_fields(data)))
    dataset = Dataset(own, tuple(samples))
    if own is scheme and not shapes_in(dataset):
        raise fault(path, None, f"none of its regions holds points of {own.name}")
    return without_unused_points(dataset) if own is scheme else dataset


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
    task: dict[str, Any] = {"data": {**sample.fields, "image": f"/data/local-files/?d={quote(name)}"}}
    if sample.fields.get("made_by", MODEL_LABELLED if scores else "") != MODEL_LABELLED:
        return task | {"annotations": [{"result": result}]}
    score = min(scores.values(), default=None)
    return task | {"predictions": [{"model_version": _OUR_VERSION, "score": score, "result": result}]}


def _result(task: dict[str, Any]) -> list[Any] | None:
    """The regions of the annotation to read: the ground truth, or else the latest."""
    annotations = task.get("annotations") or []
    candidates = [each for each in annotations if not each.get("was_cancelled") and not _is_refused(each)]
    if len(candidates) > 1:
        log.warning("Task %s has %d annotations; read only one.", task.get("id", ""), len(candidates))
    if not annotations:
        fits = task.get("predictions") or []
        candidates = [
            each for each in fits if isinstance(each, dict) and each.get("model_version") == _OUR_VERSION
        ]
    candidates.sort(key=lambda each: (bool(each.get("ground_truth")), each.get("updated_at") or ""))
    return list(candidates[-1]["result"]) if candidates else None


def _is_refused(annotation: dict[str, Any]) -> bool:
    verdicts = (
        each["value"].get("choices", ())
        for each in annotation["result"]
        if each.get("from_name") == "verdict"
    )
    return any(choice in ("reject", "unusable") for choices in verdicts for choice in choices)


def _labels(result: list[Any]) -> list[str]:
    """The names of a result's points, in its order."""
    names: list[str] = []
    for region in result:
        if region.get("type") == "keypointlabels":
            names += region["value"]["keypointlabels"][:1]
        elif region.get("type") == "vectorlabels":
            names += filter(None, map(vertex_name, region["value"]["vertices"]))
    return names


def _scheme(tasks: list[Any], results: list[list[Any]], given: Scheme | None, path: Path) -> Scheme:
    """The scheme of the file's own names or, since vectors need contours, the given or a built-in one."""
    stated = (tasks[0].get("meta") or {}).get("points") or ()
    fullest_first = sorted(map(_labels, results), key=lambda names: -len(set(names)))
    names = list(dict.fromkeys(map(str, [*stated, *(name for each in fullest_first for name in each)])))
    if not stated and is_numbered(counted := sorted(names, key=lambda name: (len(name), name))):
        names = counted
    vectors = any(region.get("type") == "vectorlabels" for result in results for region in result)
    if vectors and (scheme := given or built_in_named(names)):
        return scheme
    if not names:
        raise fault(
            path, None, "its vectors need a scheme to name their points" if vectors else "it has no points"
        )
    return Scheme.named(names)


def _instances(result: list[Any], scheme: Scheme) -> tuple[Instance, ...]:
    boxes = [each["from_name"] for each in result if each.get("type") in ("rectanglelabels", "rectangle")]
    owners = list(map(owner_of, result))
    by_hand = Counter(_labels([each for each, owner in zip(result, owners, strict=True) if owner is None]))
    for name, count in by_hand.most_common(1):
        if count > max(1, len(boxes), len(set(owners) - {None})):
            raise ValueError(
                f"{count} points are labelled {name}; each object needs a box and each point a label"
            )
    scores = {owner_of(each): float(each["score"]) for each in result if each.get("score") is not None}
    instances = from_regions(result, scheme, tags=Tags(box=boxes[0]) if boxes else Tags())
    return tuple(each.replace(score=scores.get(each.id)) for each in instances)


def _image_key(data: dict[str, Any]) -> str:
    images = (k for k, v in data.items() if isinstance(v, str) and is_image(_decode_address(v)[0]))
    return "image" if "image" in data else next(images, "image")


def _decode_address(address: str) -> tuple[str, bool]:
    """The path in an image's address, decoded once, and whether Label Studio stored it as an upload."""
    if found := re.search(r"/resolve/\?fileuri=([^&]+)", address):
        address = base64.urlsafe_b64decode(unquote(found[1])).decode()
    if found := re.search(r"/data/local-files/?\?d=([^&]+)", address):
        return unquote(found[1]), False
    if found := re.search(r"/data/upload/(?:\d+/)?([^?]+)", address):
        return unquote(found[1]), True
    if re.match(r"https?://", address):
        return unquote(urlsplit(address).path).lstrip("/"), False
    return re.sub(r"^\w{2,}://[^/]*/", "", address), False


def _find_images(addresses: list[str], path: Path) -> list[Sample]:
    """An upload loses the prefix that Label Studio gave it, unless it is needed to tell two apart."""
    finder, decoded = ImageFinder(path), list(map(_decode_address, addresses))
    plain = {name: _UPLOAD_PREFIX.sub("", name) for name, uploaded in decoded if uploaded}
    counts = Counter(plain.values())
    samples = []
    for stored, _ in decoded:
        name = plain[stored] if stored in plain and counts[plain[stored]] == 1 else stored
        # The folder that an address starts from is not known, so it may lead from the root or by its tail.
        found = map(finder.find, (stored, name, f"/{name}"))
        sample = finder.sample(name)
        samples.append(replace(sample, image=next(filter(exists, found), sample.image)))
    return samples
