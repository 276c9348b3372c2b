"""Filling a sheet, and taking in its marks."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

from landfit.errors import ImageError, LandfitError
from landloop.engine.predictor import Images, Predictor
from landloop.ledger import ProjectLedger
from landloop.loop.records import Instances, Scope, Task
from landloop.loop.states import OPEN, REFITTED, SETTLED, State
from landloop.sheet.drawing import View, views
from landloop.sheet.editor.storage import Edits
from landloop.sheet.queues import SheetQueue, SheetQueues, Wanted
from landloop.sheet.storage import Mark, Sheets, Tile
from landloop.studio.config import read_layout

USUAL_SIZE, LARGEST_SIZE = 12, 48
SECOND_LOOK_EVERY = 6
"""One place in this many, on a sheet of new fits, goes to a second look if any is due."""
SPARE = 50
"""Candidates beyond a sheet's size, for those that turn out to have nothing to show."""


@dataclass(frozen=True)
class Card:
    """One task on a sheet."""

    tile: Tile
    task: Task
    views: list[View]
    badge: str


@dataclass(frozen=True)
class Sheet:
    id: str
    cards: list[Card]


class Assigner:
    def __init__(self, predictor: Predictor, images: Images) -> None:
        self._predictor = predictor
        self._images = images
        self._assigning = threading.Lock()

    def assign(self, ledger: ProjectLedger, wanted: Wanted, size: int, tab_id: str) -> Sheet:
        """Up to `size` cells, of tasks that no other sheet holds. A task is never split between sheets."""
        cards: list[Card] = []
        room, queues = size, SheetQueues(ledger)
        with self._assigning:
            line = [(task, wanted.queue) for task in queues.top(wanted, size + SPARE)]
            if wanted.queue is SheetQueue.REVIEW:
                owed = queues.top(wanted._replace(queue=SheetQueue.SECOND), max(1, size // SECOND_LOOK_EVERY))
                line[:0] = [(task, SheetQueue.SECOND) for task in owed]
            for task, queue in line:
                card = self._card(ledger, task, wanted._replace(queue=queue))
                if card and (len(card.views) <= room or not cards):
                    cards.append(card)
                    room -= len(card.views)
                elif card:
                    break
                if room <= 0:
                    break
            tiles = [card.tile for card in cards]
            return Sheet(Sheets(ledger).add(tab_id, wanted.reviewer, tiles) if tiles else "", cards)

    def _card(self, ledger: ProjectLedger, task_id: int, wanted: Wanted) -> Card | None:
        task = ledger.tasks.get(task_id)
        if task is None:
            return None
        return (
            self._fit(ledger, task) if wanted.queue is SheetQueue.REVIEW else self._work(ledger, task, wanted)
        )

    def _fit(self, ledger: ProjectLedger, task: Task) -> Card | None:
        task, prediction = self._predictor.current(ledger, task)
        state = ledger.tasks.state(task.id)
        returned = state.state is State.RETURNED and state.reason in REFITTED
        if prediction.scope is Scope.TEMPLATE or not (returned or state.state in OPEN):
            return None
        tile = Tile(task.id, prediction.id, state.revision)
        return _drawn(ledger, tile, task, prediction.instances, "refit" if returned else "")

    def _work(self, ledger: ProjectLedger, task: Task, wanted: Wanted) -> Card | None:
        try:
            task = self._images.ensure(ledger, task)
        except ImageError:
            return None
        state, history = ledger.tasks.state(task.id), ledger.history(task.id)
        if state.state not in SETTLED:
            return None
        badge = "your own" if state.author == wanted.reviewer else state.status.value
        badge = "second look" if wanted.queue is SheetQueue.SECOND else badge
        return _drawn(ledger, Tile(task.id, "", history.version, state.author), task, history.result, badge)


def edited_card(ledger: ProjectLedger, task_id: int, reviewer: int) -> Card | None:
    """What someone has just saved in the editor, whether or not Label Studio has it yet."""
    unsaved, task = Edits(ledger).unsaved(reviewer, task_id), ledger.tasks.get(task_id)
    work = unsaved[0].work if unsaved else ledger.history(task_id).result
    return _drawn(ledger, Tile(task_id, "", 0), task, work, "") if task and work else None


def _drawn(ledger: ProjectLedger, tile: Tile, task: Task, instances: Instances, badge: str) -> Card | None:
    if not task.size or not any(instance.known.any() for instance in instances):
        return None
    several = read_layout(ledger.project.config).several
    return Card(tile, task, views(instances, ledger.project.scheme, task.size, several), badge)


def decide(ledger: ProjectLedger, sheet: str, marks: Mapping[int, Mark], seconds: float) -> None:
    """Keep a sheet's marks, made in `seconds`. Each of its tasks needs one: none is accepted by omission."""
    tasks = Sheets(ledger).predictions(sheet).keys()
    if not tasks or tasks != marks.keys():
        raise LandfitError("These marks are not those of a sheet that was assigned; reload the page.")
    if not Sheets(ledger).decide(sheet, marks, seconds / len(tasks)):
        raise LandfitError("This sheet has already been saved with other marks; reload the page.")
