"""Filling a sheet, and taking in its marks."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

from landfit.errors import ImageError, LandfitError
from landloop.engine.proposer import Images, Proposer
from landloop.ledger import Book
from landloop.ledger.sheet.piles import Pile, Wanted
from landloop.ledger.sheet.sheets import Mark, Tile
from landloop.loop.records import Instances, Kind, Status, Task
from landloop.sheet.drawing import View, views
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


class Dealer:
    def __init__(self, proposer: Proposer, images: Images) -> None:
        self._proposer = proposer
        self._images = images
        self._dealing = threading.Lock()

    def deal(self, book: Book, wanted: Wanted, size: int, seat: str) -> Sheet:
        """Up to `size` cells, of tasks that no other sheet holds. A task is never split between sheets."""
        cards: list[Card] = []
        room = size
        with self._dealing:
            line = [(task, wanted.pile) for task in book.piles.top(wanted, size + SPARE)]
            if wanted.pile is Pile.REVIEW:
                owed = book.piles.top(wanted._replace(pile=Pile.SECOND), max(1, size // SECOND_LOOK_EVERY))
                line[:0] = [(task, Pile.SECOND) for task in owed]
            for task, pile in line:
                card = self._card(book, task, pile)
                if card and (len(card.views) <= room or not cards):
                    cards.append(card)
                    room -= len(card.views)
                elif card:
                    break
                if room <= 0:
                    break
            tiles = [card.tile for card in cards]
            return Sheet(book.sheets.add(seat, wanted.reviewer, tiles) if tiles else "", cards)

    def _card(self, book: Book, task_id: int, pile: Pile) -> Card | None:
        task = book.tasks.get(task_id)
        if task is None:
            return None
        return self._fit(book, task) if pile is Pile.REVIEW else self._work(book, task, pile)

    def _fit(self, book: Book, task: Task) -> Card | None:
        task, offer = self._proposer.current(book, task)
        returned = task.status is Status.REJECTED and book.waiting.stage(task.id) is None
        if offer.by_hand or offer.kind is Kind.TEMPLATE or not (returned or task.status is Status.UNREVIEWED):
            return None
        tile = Tile(task.id, offer.id, task.revision)
        return _drawn(book, tile, task, offer.instances, "refit" if returned else "")

    def _work(self, book: Book, task: Task, pile: Pile) -> Card | None:
        work = book.checks.work(task.id)
        if work is None:
            return None
        try:
            task = self._images.ensure(book, task)
        except ImageError:
            return None
        badge = "second look" if pile is Pile.SECOND else task.status.value
        return _drawn(book, Tile(task.id, "", work.clock, work.author), task, work.instances, badge)


def _drawn(book: Book, tile: Tile, task: Task, instances: Instances, badge: str) -> Card | None:
    if not task.size or not any(instance.known.any() for instance in instances):
        return None
    several = read_layout(book.project.config).several
    return Card(tile, task, views(instances, book.project.scheme, task.size, several), badge)


def decide(book: Book, sheet: str, marks: Mapping[int, Mark], seconds: float) -> None:
    """Keep a sheet's marks, made in `seconds`. Each of its tasks needs one: none is accepted by omission."""
    tasks = book.sheets.offers(sheet).keys()
    if not tasks or tasks != marks.keys():
        raise LandfitError("These marks are not those of a sheet that was dealt; reload the page.")
    if not book.sheets.decide(sheet, marks, seconds / len(tasks)):
        raise LandfitError("This sheet has already been saved with other marks; reload the page.")
