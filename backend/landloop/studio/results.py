"""Label Studio's tasks, annotations and predictions as the loop's records, and back."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import compress
from math import isfinite
from typing import Any

import numpy as np

from landfit.errors import LandfitError
from landfit.records import Box
from landloop.ledger import Project, ProjectLedger
from landloop.loop.records import IMPORTED, Prediction, Review, Scope, Size, Task, Verdict
from landloop.studio.client import Json
from landloop.studio.config import REJECT, UNUSABLE, VERDICT, read_layout
from landloop.studio.names import BOXES
from landloop.studio.presentation import present, read_presented

BOX_FIELDS = ("box_x", "box_y", "box_w", "box_h")
PINS = "pins"
"""In the `meta` of a prediction's first region: its placed points, for a ledger that is rebuilt."""
EDITED_SECONDS = 1.0
"""An annotation that was last saved this long after it was made has been edited."""


def read_task(task: Json, project: Project) -> Task:
    data = task["data"]

    def text(field: str) -> str:
        return "" if data.get(field) is None else str(data[field]).strip()

    address = text(read_layout(project.config).field) or text("$undefined$")
    return Task(task["id"], address, data, text("person"), text("subset"), _boxes(data))


def _boxes(data: Json) -> tuple[Box, ...]:
    with suppress(KeyError, TypeError, ValueError):
        rows = json.loads(data[BOXES]) if BOXES in data else [[data[field] for field in BOX_FIELDS]]
        boxes = [Box(*map(float, row)) for row in rows]
        return tuple(box for box in boxes if isfinite(sum(box)) and max(box.width, box.height) >= 1)
    return ()


def result_of(holder: Json) -> list[Json]:
    """An annotation's or a prediction's regions."""
    result = holder.get("result")
    return [region for region in result if isinstance(region, dict)] if isinstance(result, list) else []


def saved_at(record: Json, field: str = "updated_at") -> float:
    return datetime.fromisoformat(record[field]).timestamp()


def stated_size(annotation: Json) -> Size | None:
    """The size of the image as an annotation's regions give it."""
    with suppress(StopIteration, KeyError, TypeError, ValueError):
        region = next(each for each in result_of(annotation) if "original_width" in each)
        size = int(region["original_width"]), int(region["original_height"])
        return size if min(size) > 0 else None
    return None


def _commonest_meta(regions: Iterable[Json], key: str) -> str:
    metas = (region.get("meta") for region in regions)
    values = Counter(str(meta[key]) for meta in metas if isinstance(meta, dict) and key in meta)
    return values.most_common(1)[0][0] if values else ""


def read_submission(annotation: Json, task: Task, project: Project) -> Review:
    """An annotation, not yet compared with the prediction that it names. One that we can't read is a skip."""
    regions = result_of(annotation)
    edited = saved_at(annotation) > saved_at(annotation, "created_at") + EDITED_SECONDS
    author = (edited and annotation.get("updated_by")) or annotation.get("completed_by") or 0
    prediction = _commonest_meta(regions, "fit")
    review = Review(
        task.id,
        annotation["id"],
        Verdict.SKIPPED,
        prediction=prediction,
        reviewer=author["id"] if isinstance(author, dict) else author,
        made_at=saved_at(annotation),
        seconds=annotation.get("lead_time") or 0.0,
        via=_commonest_meta(regions, "via")
        or ("" if prediction or annotation.get("lead_time") else IMPORTED),
    )
    if annotation.get("was_cancelled"):
        return review
    try:
        read = read_presented(regions, project.scheme, task.size, read_layout(project.config))
        chosen = {
            choice
            for each in regions
            if each.get("from_name") == VERDICT
            for choice in each["value"]["choices"]
        }
    except (LandfitError, KeyError, TypeError):
        return review
    verdict = (
        Verdict.UNUSABLE if UNUSABLE in chosen else Verdict.REJECTED if REJECT in chosen else Verdict.ACCEPTED
    )
    return replace(review, verdict=verdict, instances=read.instances, unclear=bool(read.doubts))


def recover_prediction(
    prediction: str, predictions: Sequence[Json], task: Task, project: Project
) -> Prediction | None:
    """A prediction that the ledger has lost, read back from the prediction that carried it."""
    for regions in map(result_of, predictions):
        if _commonest_meta(regions, "fit") == prediction:
            with suppress(LandfitError):
                read = read_presented(
                    regions, project.scheme, task.size, read_layout(project.config)
                ).instances
                pins = regions[0].get("meta", {}).get(PINS, {})
                instances = tuple(
                    each.replace(placed=np.isin(project.scheme.points, pins.get(each.id, [])))
                    for each in read
                )
                named = filter(prediction.startswith, (Scope.TEMPLATE, Scope.EXTERNAL))
                return Prediction(prediction, task.id, instances, next(named, Scope.PROJECT))
    return None


def regions_of(ledger: ProjectLedger, task: Task, prediction: Prediction, **meta: str) -> list[Json]:
    """A prediction as a result. A refit carries along what was entered in the config's other tags."""
    layout = read_layout(ledger.project.config)
    regions: list[Any] = []
    if task.size:
        meta = {"fit": prediction.id, **meta}
        regions += present(prediction.instances, ledger.project.scheme, task.size, layout, meta)
    names = ledger.project.scheme.points
    pins = {each.id: list(compress(names, each.placed)) for each in prediction.instances if each.placed.any()}
    if regions and pins:
        regions[0]["meta"] = regions[0]["meta"] | {PINS: pins}
    if prediction.request and (review := ledger.history(task.id).last):
        theirs = ledger.reviews.original(review)
        regions += [each for each in theirs if each.get("from_name") not in layout.controls]
    return regions


def as_json(ledger: ProjectLedger, task: Task, prediction: Prediction, version: str = "") -> Json:
    """By default, under the version of the models that made the prediction."""
    return {
        "task": task.id,
        "result": regions_of(ledger, task, prediction),
        "score": prediction.score,
        "model_version": version or ledger.models.version(prediction.generation),
    }
