"""Carrying out the sheet's verdicts: on fits as annotations in Label Studio, on finished work as checks."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence

from landloop.errors import StudioError
from landloop.ledger import Book
from landloop.ledger.sheet.piles import VIA_SHEET
from landloop.ledger.sheet.sheets import Mark, Outcome, Ruling
from landloop.service.duties import Duty
from landloop.studio.client import Json
from landloop.studio.config import REJECT, UNUSABLE, VERDICT, read_layout
from landloop.studio.results import offer_regions, prediction
from landloop.studio.sync import Sync

UNDO_SECONDS = 15.0
BATCH = 6
"""Few, so that little time passes between reading a task and writing to it."""
_CHOICES = {Mark.BAD: REJECT, Mark.UNUSABLE: UNUSABLE}


def duties(sync: Sync) -> dict[str, Duty]:
    """For `Service.add_duties`."""
    seen: dict[int, int] = defaultdict(int)

    def save(book: Book) -> bool:
        return write_due(sync, book, book.db.now() - UNDO_SECONDS)

    def flag(book: Book) -> bool:
        seen[book.id] = book.checks.flag_late_rejections(seen[book.id])
        return False

    return {"saving the sheet's verdicts": save, "flagging": flag}


def write_verdicts(sync: Sync, book: Book, show: Callable[[str, float], None] = lambda *_: None) -> None:
    """Write every pending verdict now, which ends its undo window. Safe beside a running server."""
    now, pending = book.db.now(), book.sheets.count_pending()
    while write_due(sync, book, now):
        show("Saving the sheet's verdicts", max(0, 1 - book.sheets.count_pending() / max(1, pending)))


def publish_shown(sync: Sync, book: Book, sheet: str, task_id: int) -> None:
    """Make a sheet's fit the task's newest prediction, under today's version so that none replaces it."""
    shown = book.sheets.offers(sheet).get(task_id)
    if shown and (task := book.tasks.get(task_id)) and (offer := book.offers.get(task_id, shown)):
        sync.studio.call("POST", "/api/predictions/", prediction(book, task, offer, book.models.version()))


def write_due(sync: Sync, book: Book, decided_by: float) -> bool:
    """Write one batch. Cut short at any point, it can be run again. False if nothing was due."""
    sheets, checks = book.sheets, book.checks
    with sync.workspace.lock(f"sheet-{book.id}"):
        rulings = sheets.take_due(decided_by, BATCH)
        on_fits = []
        for ruling in rulings:
            tile = ruling.tile
            if ruling.mark is Mark.LEFT:
                sheets.settle(ruling, Outcome.LEFT)
            elif tile.offer:
                on_fits.append(ruling)
            else:
                with book.db.transaction():
                    checks.add(tile.task, tile.version, tile.author, ruling.reviewer, ruling.mark in _CHOICES)
                    sheets.settle(ruling, Outcome.SAVED)
        _annotate_all(sync, book, on_fits)
    return bool(rulings)


def _annotate_all(sync: Sync, book: Book, rulings: Sequence[Ruling]) -> None:
    # Submitting deletes a draft, so drafts are read before annotations: then neither is missed.
    tasks = [ruling.tile.task for ruling in rulings]
    taken = {task for task in tasks if sync.studio.find("GET", f"/api/tasks/{task}/drafts")}
    book = sync.refresh(book, tasks)
    endings = []
    for ruling in rulings:
        try:
            endings.append((_annotate(sync, book, ruling, ruling.tile.task in taken), ""))
            taken.add(ruling.tile.task)  # A sheet whose hold had lapsed may have a verdict on it too.
        except StudioError as error:
            if error.status not in (400, 404):  # Anything else may pass, so the batch is tried again.
                raise
            endings.append((Outcome.REFUSED, str(error)))
    book = sync.refresh(book, tasks)
    with book.db.transaction():
        for ruling, ending in zip(rulings, endings, strict=True):
            book.sheets.settle(ruling, *ending)


def _annotate(sync: Sync, book: Book, ruling: Ruling, taken: bool) -> Outcome:
    tile, layout = ruling.tile, read_layout(book.project.config)
    task, offer = book.tasks.get(tile.task), book.offers.get(tile.task, tile.offer)
    if taken or task is None or offer is None or task.revision != tile.version:
        made = {(review.via, review.offer, review.reviewer) for review in book.reviews.of(tile.task)}
        by_earlier_try = (VIA_SHEET, tile.offer, ruling.reviewer) in made
        return Outcome.SAVED if by_earlier_try else Outcome.OVERTAKEN
    result = offer_regions(book, task, offer, via=VIA_SHEET)
    if choice := _CHOICES.get(ruling.mark):
        if not layout.can_reject:
            return Outcome.LEFT
        result.append(_verdict(choice, layout.tags.image))
    annotation = {
        "result": result,
        "completed_by": ruling.reviewer,
        "lead_time": ruling.seconds,
        "unique_id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{ruling.sheet}-{task.id}")),
    }
    try:
        sync.studio.call("POST", f"/api/tasks/{task.id}/annotations/", annotation)
    except StudioError as error:
        if error.status != 409:  # An earlier try got through.
            raise
    return Outcome.SAVED


def _verdict(choice: str, image: str) -> Json:
    value = {"choices": [choice]}
    return {"id": VERDICT, "type": "choices", "from_name": VERDICT, "to_name": image, "value": value}
