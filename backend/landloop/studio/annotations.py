"""Writing annotations: the sheet's verdicts, and finished work that Label Studio no longer has."""

import uuid

from landloop.errors import StudioError
from landloop.ledger import ProjectLedger
from landloop.loop.records import Review, Verdict
from landloop.studio.client import Json, Studio
from landloop.studio.config import VERDICT
from landloop.studio.results import as_json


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
        studio.call("POST", f"/api/tasks/{task}/annotations/", body)
    except StudioError as error:
        if error.status != 409:  # An earlier try got through.
            raise


def import_again(studio: Studio, ledger: ProjectLedger) -> None:
    """Those tasks that were added after the backup and have finished work. They get new ids."""
    tasks, ids = [], ledger.tasks.to_import()
    for task in ledger.tasks.get_all(ids):
        history = ledger.history(task.id)
        shown = filter(None, (ledger.predictions.get(task.id, each.prediction) for each in history.work))
        predictions = [as_json(ledger, task, each) for each in shown]
        work = [_credited(studio, _annotation(ledger, each)) for each in history.work if not history.reason]
        tasks.append({"data": task.data, "annotations": work, "predictions": predictions})
    if tasks:
        studio.call("POST", f"/api/projects/{ledger.id}/import", tasks)
    for each in ids:
        ledger.tasks.save_stamp(each, "", 0)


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
