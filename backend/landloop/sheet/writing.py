"""Carrying out verdicts from the sheet and the editor: as annotations in Label Studio, or else as checks."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from landfit.formats.regions.tags import OVERRULES
from landloop.errors import StudioError
from landloop.ledger import ProjectLedger
from landloop.loop.corrections import baseline, baseline_id, with_boxes
from landloop.loop.records import EDITOR, IMPORTED, Prediction, Review, Status, Task, Verdict
from landloop.loop.reviews import same_shapes
from landloop.loop.states import SETTLED, Postponed, State, Superseded
from landloop.sheet.editor.storage import Edit, Edits
from landloop.sheet.queues import VIA_SHEET
from landloop.sheet.storage import Decision, Delivery, Mark, Sheets
from landloop.studio.annotations import annotate, delete_unchanged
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
    while write_due(sync, ledger, now, confirmed=False):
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


def write_due(
    sync: Sync, ledger: ProjectLedger, decided_by: float | None = None, *, confirmed: bool = True
) -> bool:
    """Write one batch. Cut short at any point, it can be run again. False if nothing was due.

    The server's monitor has `confirmed` that the project's id is not another project's by now.
    """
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
        if on_fits and not confirmed:
            ledger = sync.read_project(ledger)
        _annotate_all(sync, ledger, on_fits)
    return bool(decisions)


def _annotate_all(sync: Sync, ledger: ProjectLedger, decisions: Sequence[Decision]) -> None:
    """A decision that Label Studio refuses, at whatever step, holds up no other."""
    try:
        deliveries = _deliver(sync, ledger, decisions)
    except StudioError as error:
        if error.outage:
            raise
        if len(decisions) == 1:  # Any other answer may pass, even 404, which some proxies give in an outage.
            Sheets(ledger).settle(decisions[0], Delivery.REFUSED if error.status == 400 else None, str(error))
        for decision in decisions if len(decisions) > 1 else ():
            _annotate_all(sync, ledger, [decision])
        return
    with ledger.db.transaction():
        for decision, delivery in zip(decisions, deliveries, strict=True):
            Sheets(ledger).settle(decision, delivery)


def _deliver(sync: Sync, ledger: ProjectLedger, decisions: Sequence[Decision]) -> list[Delivery]:
    # Submitting deletes a draft, so drafts are read before annotations: then neither is missed.
    tasks = [decision.tile.task for decision in decisions]
    drafts = {task: sync.studio.find("GET", f"/api/tasks/{task}/drafts") or [] for task in tasks}
    ledger = sync.refresh(ledger, tasks)
    deliveries, unread = [], set[int]()
    for decision in decisions:
        task = decision.tile.task
        if edit := Edits(ledger).get(decision.sheet):
            ledger = sync.refresh(ledger, [task] * (task in unread))
            deliveries.append(_save(sync, ledger, decision, edit, drafts[task]))
        else:  # A sheet whose hold had lapsed may have a verdict on a task too.
            deliveries.append(_annotate(sync, ledger, decision, bool(drafts[task]) or task in unread))
            unread.add(task)
    sync.refresh(ledger, sorted(unread))
    return deliveries


def _annotate(sync: Sync, ledger: ProjectLedger, decision: Decision, taken: bool) -> Delivery:
    """A sheet's verdict on a fit."""
    tile = decision.tile
    task, prediction = ledger.tasks.get(tile.task), ledger.predictions.get(tile.task, tile.prediction)
    if taken or task is None or prediction is None or ledger.tasks.state(task.id).revision != tile.version:
        made = {(review.via, review.prediction, review.reviewer) for review in ledger.reviews.of(tile.task)}
        by_earlier_try = (VIA_SHEET, tile.prediction, decision.reviewer) in made
        return Delivery.SAVED if by_earlier_try else Delivery.OVERTAKEN
    if decision.mark in _CHOICES and not read_layout(ledger.project.config).can_reject:
        return Delivery.LEFT
    _post(sync, ledger, decision, task, prediction, via=VIA_SHEET)
    return Delivery.SAVED


def _save(sync: Sync, ledger: ProjectLedger, decision: Decision, edit: Edit, drafts: list[Json]) -> Delivery:
    """Work from the editor, which overrules the annotations that its author was shown."""
    task, shown = ledger.tasks.get(edit.task), ledger.predictions.get(edit.task, edit.prediction)
    state, entries = ledger.tasks.state(edit.task), ledger.reviews.of(edit.task)
    if task is None or shown is None or state.state is State.DELETED:
        return Delivery.OVERTAKEN
    name = baseline_id(shown, edit.id)
    if not any(each.prediction == name for each in entries):  # Otherwise an earlier try got through.
        if edit.work is None:  # They have saved the task again since.
            return Delivery.LEFT
        if Edits(ledger).changes(edit, entries):
            return Delivery.OVERTAKEN
        work = with_boxes(tuple(each for each in edit.work if each.known.any()), shown.instances)
        history, unusable = ledger.history(task.id), decision.mark is Mark.UNUSABLE
        agrees = state.status is Status.UNUSABLE if unusable else same_shapes(work, history.result)
        with ledger.db.transaction():
            if state.state in SETTLED and state.author != edit.reviewer:
                ledger.checks.add(task.id, state.version, state.author, edit.reviewer, not agrees)
            if state.state in SETTLED and agrees:
                Edits(ledger).saved(edit)
                return Delivery.SAVED
            judged = baseline(shown, work, edit.id, entries[-1].serial if entries else 0)
            ledger.predictions.add(judged)
        overruled = {OVERRULES: " ".join(map(str, history.live))} if history.live else {}
        _post(sync, ledger, decision, task, replace(judged, instances=work), via=EDITOR, **overruled)
        ledger = sync.refresh(ledger, [task.id])
    _clear_superseded(sync, ledger, edit, name, drafts)
    Edits(ledger).saved(edit)
    return Delivery.SAVED


def _clear_superseded(sync: Sync, ledger: ProjectLedger, edit: Edit, name: str, drafts: list[Json]) -> None:
    """The ledger keeps them. One that someone has begun to change stays, or their draft would go with it."""
    judged, drafted = ledger.predictions.get(edit.task, name), {draft.get("annotation") for draft in drafts}
    old = ledger.history(edit.task).superseded(judged.request if judged else 0)
    if old := [
        each for each in old if each.annotation not in drafted and _is_spent(sync, each, edit.reviewer)
    ]:
        ledger.tasks.apply(edit.task, Superseded(max(review.serial for review in old)))
        for review in old:
            delete_unchanged(sync.studio, review)
        sync.refresh(ledger, [edit.task])


def _is_spent(sync: Sync, review: Review, saver: int) -> bool:
    """A rejection, a blank or the saver's own earlier answer; never others' finished work or ground truth."""
    found = sync.studio.find("GET", f"/api/annotations/{review.annotation}/")
    if not found or found["ground_truth"]:
        return False
    own = found["completed_by"] == review.reviewer == saver and review.via != IMPORTED
    return own or review.verdict in (Verdict.REJECTED, Verdict.BLANK)


def _post(
    sync: Sync, ledger: ProjectLedger, decision: Decision, task: Task, shapes: Prediction, **meta: str
) -> None:
    result = regions_of(ledger, task, shapes, **meta)
    if choice := _CHOICES.get(decision.mark):
        tags = {"from_name": VERDICT, "to_name": read_layout(ledger.project.config).tags.image}
        verdict = {"id": VERDICT, "type": "choices", **tags, "value": {"choices": [choice]}}
        result.append(verdict if result else verdict | {"meta": {"fit": shapes.id, **meta}})
    annotation = {"result": result, "completed_by": decision.reviewer, "lead_time": decision.seconds}
    annotate(sync.studio, task.id, annotation, f"{decision.sheet}-{task.id}")
