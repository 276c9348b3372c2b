"""Carrying out the sheet's verdicts: on fits as annotations in Label Studio, on finished work as checks."""

from collections.abc import Callable, Sequence

from landloop.errors import StudioError
from landloop.ledger import ProjectLedger
from landloop.loop.states import Postponed
from landloop.sheet.queues import VIA_SHEET
from landloop.sheet.storage import Decision, Delivery, Mark, Sheets
from landloop.studio.annotations import annotate
from landloop.studio.client import Json
from landloop.studio.config import REJECT, UNUSABLE, VERDICT, read_layout
from landloop.studio.results import as_json, regions_of
from landloop.studio.sync import Sync

UNDO_SECONDS = 15.0
BATCH = 6
"""Few, so that little time passes between reading a task and writing to it."""
EDITING_SECONDS = 600.0
"""Finished work that was opened from a sheet keeps its annotation for this long, even if it is flagged."""
_CHOICES = {Mark.BAD: REJECT, Mark.UNUSABLE: UNUSABLE}


def write_verdicts(
    sync: Sync, ledger: ProjectLedger, show: Callable[[str, float], None] = lambda *_: None
) -> None:
    """Write every pending verdict now, which ends its undo window. Safe beside a running server."""
    sheets = Sheets(ledger)
    now, pending = ledger.db.now(), sheets.count_pending()
    while write_due(sync, ledger, now):
        show("Saving the sheet's verdicts", max(0, 1 - sheets.count_pending() / max(1, pending)))


def prepare_opening(sync: Sync, ledger: ProjectLedger, sheet: str, task_id: int) -> None:
    """See that a sheet's task opens in Label Studio as it was shown."""
    shown, task = Sheets(ledger).predictions(sheet).get(task_id), ledger.tasks.get(task_id)
    if shown == "":
        ledger.tasks.apply(task_id, Postponed(ledger.db.now() + EDITING_SECONDS))
    elif shown and task and (prediction := ledger.predictions.get(task_id, shown)):
        # Under today's version, so that no newer fit replaces it.
        sync.studio.call(
            "POST", "/api/predictions/", as_json(ledger, task, prediction, ledger.models.version())
        )


def write_due(sync: Sync, ledger: ProjectLedger, decided_by: float | None = None) -> bool:
    """Write one batch. Cut short at any point, it can be run again. False if nothing was due."""
    sheets = Sheets(ledger)
    with sync.workspace.lock(f"sheet-{ledger.id}"):
        decisions = sheets.take_due(decided_by or ledger.db.now() - UNDO_SECONDS, BATCH)
        on_fits = []
        for decision in decisions:
            task, prediction, version, author = decision.tile
            if decision.mark is Mark.LEFT:
                sheets.settle(decision, Delivery.LEFT)
            elif prediction:
                on_fits.append(decision)
            else:
                with ledger.db.transaction():
                    flagged = decision.mark in _CHOICES
                    ledger.record_check(task, version, author, decision.reviewer, flagged=flagged)
                    sheets.settle(decision, Delivery.SAVED)
        _annotate_all(sync, ledger, on_fits)
    return bool(decisions)


def _annotate_all(sync: Sync, ledger: ProjectLedger, decisions: Sequence[Decision]) -> None:
    """A decision that Label Studio refuses, at whatever step, holds up no other."""
    try:
        deliveries = _deliver(sync, ledger, decisions)
    except StudioError as error:
        if error.outage:
            raise
        if len(decisions) == 1:  # Anything but these two answers may pass.
            Sheets(ledger).settle(
                decisions[0], Delivery.REFUSED if error.status in (400, 404) else None, str(error)
            )
        for decision in decisions if len(decisions) > 1 else ():
            _annotate_all(sync, ledger, [decision])
        return
    with ledger.db.transaction():
        for decision, delivery in zip(decisions, deliveries, strict=True):
            Sheets(ledger).settle(decision, delivery)


def _deliver(sync: Sync, ledger: ProjectLedger, decisions: Sequence[Decision]) -> list[Delivery]:
    # Submitting deletes a draft, so drafts are read before annotations: then neither is missed.
    tasks = [decision.tile.task for decision in decisions]
    taken = {task for task in tasks if sync.studio.find("GET", f"/api/tasks/{task}/drafts")}
    ledger = sync.refresh(ledger, tasks)
    deliveries = []
    for decision in decisions:
        deliveries.append(_annotate(sync, ledger, decision, decision.tile.task in taken))
        taken.add(decision.tile.task)  # A sheet whose hold had lapsed may have a verdict on it too.
    sync.refresh(ledger, tasks)
    return deliveries


def _annotate(sync: Sync, ledger: ProjectLedger, decision: Decision, taken: bool) -> Delivery:
    tile, layout = decision.tile, read_layout(ledger.project.config)
    task, prediction = ledger.tasks.get(tile.task), ledger.predictions.get(tile.task, tile.prediction)
    if taken or task is None or prediction is None or ledger.tasks.state(task.id).revision != tile.version:
        made = {(review.via, review.prediction, review.reviewer) for review in ledger.reviews.of(tile.task)}
        by_earlier_try = (VIA_SHEET, tile.prediction, decision.reviewer) in made
        return Delivery.SAVED if by_earlier_try else Delivery.OVERTAKEN
    result = regions_of(ledger, task, prediction, via=VIA_SHEET)
    if choice := _CHOICES.get(decision.mark):
        if not layout.can_reject:
            return Delivery.LEFT
        result.append(_verdict(choice, layout.tags.image))
    annotation = {"result": result, "completed_by": decision.reviewer, "lead_time": decision.seconds}
    annotate(sync.studio, task.id, annotation, f"{decision.sheet}-{task.id}")
    return Delivery.SAVED


def _verdict(choice: str, image: str) -> Json:
    value = {"choices": [choice]}
    return {"id": VERDICT, "type": "choices", "from_name": VERDICT, "to_name": image, "value": value}
