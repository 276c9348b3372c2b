"""Writing annotations: verdicts from our pages, and finished work that Label Studio no longer has."""

import uuid

from landloop.errors import StudioError
from landloop.ledger import ProjectLedger
from landloop.loop.records import Review, Verdict
from landloop.studio.client import Json, Studio
from landloop.studio.config import VERDICT
from landloop.studio.results import saved_at


def write_back(studio: Studio, ledger: ProjectLedger, review: Review) -> None:
    """Into its annotation if Label Studio has an older version of that, and otherwise as a new one."""
    body, route = _annotation(ledger, review), f"/api/annotations/{review.annotation}/"
    if (studio.find("GET", route) or {}).get("task") == review.task:
        studio.call("PATCH", route, {"result": body["result"], "was_cancelled": False})
    else:
        name = f"{ledger.project.settings.created_at} {review.serial} {review.made_at}"
        annotate(studio, review.task, _credited(studio, body), name)


def annotate(studio: Studio, task: int, annotation: Json, name: str) -> None:
    """Make an annotation. However often this is called with one `name`, there is only one."""
    body = annotation | {"unique_id": str(uuid.uuid5(uuid.NAMESPACE_OID, name))}
    try:
        studio.call("POST", f"/api/tasks/{task}/annotations/", body, repeatable=True)
    except StudioError as error:
        if error.status != 409:  # An earlier try got through.
            raise


def delete_unchanged(studio: Studio, review: Review) -> None:
    """Delete a review's annotation, unless someone has saved it again since."""
    address = f"/api/annotations/{review.annotation}/"
    if (fresh := studio.find("GET", address)) and saved_at(fresh) == review.made_at:
        studio.find("DELETE", address)


def _annotation(ledger: ProjectLedger, review: Review) -> Json:
    keeps_tick = review.verdict is Verdict.UNUSABLE
    result = [
        each for each in ledger.reviews.original(review) if keeps_tick or each.get("from_name") != VERDICT
    ]
    return {"result": result, "lead_time": review.seconds or None, "completed_by": review.reviewer}


def _credited(studio: Studio, annotation: Json) -> Json:
    """An author who signed up after the backup is gone too, so their work goes under our own account."""
    if studio.find("GET", f"/api/users/{annotation['completed_by']}/"):
        return annotation
    return {name: value for name, value in annotation.items() if name != "completed_by"}
