"""Label Studio's tasks, annotations and predictions as the loop's records, and back."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from math import isfinite
from typing import Any

from landfit.errors import LandfitError
from landfit.formats.regions import from_regions, to_regions
from landfit.records import Box
from landloop.ledger import Book, Project
from landloop.loop.records import Kind, Offer, Review, Task, Verdict
from landloop.studio.client import Json
from landloop.studio.config import REJECT, UNUSABLE, VERDICT, read_layout
from landloop.studio.names import BOXES

BOX_FIELDS = ("box_x", "box_y", "box_w", "box_h")
IMPORTED = "imported"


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


def saved_at(annotation: Json) -> float:
    return datetime.fromisoformat(annotation["updated_at"]).timestamp()


def _commonest_meta(regions: Iterable[Json], key: str) -> str:
    metas = (region.get("meta") for region in regions)
    values = Counter(str(meta[key]) for meta in metas if isinstance(meta, dict) and key in meta)
    return values.most_common(1)[0][0] if values else ""


def read_submission(annotation: Json, task: Task, project: Project) -> Review:
    """An annotation, not yet compared with the offer that it names. One that we can't read is a skip."""
    regions = result_of(annotation)
    author = annotation.get("completed_by") or 0
    offer = _commonest_meta(regions, "fit")
    review = Review(
        task.id,
        annotation["id"],
        Verdict.SKIPPED,
        offer=offer,
        reviewer=author["id"] if isinstance(author, dict) else author,
        made_at=saved_at(annotation),
        seconds=annotation.get("lead_time") or 0.0,
        via=_commonest_meta(regions, "via") or ("" if offer or annotation.get("lead_time") else IMPORTED),
    )
    if annotation.get("was_cancelled"):
        return review
    try:
        instances = from_regions(regions, project.scheme, task.size, tags=read_layout(project.config).tags)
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
    return replace(review, verdict=verdict, instances=instances)


def recover_offer(offer: str, predictions: Sequence[Json], task: Task, project: Project) -> Offer | None:
    """An offer that the ledger has lost, read back from the prediction that carried it."""
    for regions in map(result_of, predictions):
        if _commonest_meta(regions, "fit") == offer:
            with suppress(LandfitError):
                read = from_regions(regions, project.scheme, task.size, tags=read_layout(project.config).tags)
                instances = tuple(each.replace(placed=each.placed & False) for each in read)
                return Offer(
                    offer,
                    task.id,
                    instances,
                    Kind.TEMPLATE if offer.startswith(Kind.TEMPLATE) else Kind.PROJECT,
                )
    return None


def offer_regions(book: Book, task: Task, offer: Offer, **meta: str) -> list[Json]:
    """An offer as a result. A refit carries along what was entered in the config's other tags."""
    layout = read_layout(book.project.config)
    regions: list[Any] = []
    if task.size:
        meta = {"fit": offer.id, **meta}
        regions += to_regions(
            offer.instances, book.project.scheme, task.size, tags=layout.tags, meta=meta, boxes=layout.several
        )
    for review in book.reviews.of(task.id) if offer.answers else ():
        if review.serial == offer.answers:
            regions += [
                each for each in book.reviews.original(review) if each.get("from_name") not in layout.controls
            ]
    return regions


def prediction(book: Book, task: Task, offer: Offer, version: str = "") -> Json:
    """By default, under the version of the models that made the offer."""
    return {
        "task": task.id,
        "result": offer_regions(book, task, offer),
        "score": offer.score,
        "model_version": version or book.models.version(offer.generation),
    }
