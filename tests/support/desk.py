"""A project that is only in the ledger, with fits and reviews made to order, behind the Flask app."""

import itertools
import re

import pytest

from landfit.images import image_size
from landloop.errors import StudioError
from landloop.ledger import ProjectSettings
from landloop.ledger.sheet.piles import Pile, Wanted
from landloop.ledger.sheet.sheets import Mark
from landloop.loop.records import Kind, Offer, Review, Task, Verdict
from landloop.service import Service
from landloop.sheet.dealing import Dealer, decide
from landloop.sheet.writing import write_verdicts
from landloop.studio.config import label_config
from landloop.workspace import Workspace

FIRST, SECOND = 1, 2
"""Two reviewers."""


class AbsentStudio:
    def __getattr__(self, name):
        def refuse(*arguments, **options):
            raise StudioError("Label Studio can't be reached.")

        return refuse


class Desk:
    def __init__(self, folder, faces, *, second_look=0.0, several=False, title="Drawn faces"):
        self.workspace = Workspace(folder, create=True)
        self.workspace.studio = AbsentStudio
        self.service = Service(self.workspace, "")
        self.ledger, self.now = self.workspace.ledger, 1.8e9
        self.ledger.db.now = lambda: self.now
        self.ledger.db.run("PRAGMA synchronous = OFF")
        self.ledger.name_people({FIRST: "first@example.com", SECOND: "second@example.com"})
        config = label_config(faces.scheme, several=several)
        self.book = self.ledger.save_project(
            1, title, faces.scheme, config, ProjectSettings(second_look=second_look)
        )
        self.sheets, self.checks, self.piles = self.book.sheets, self.book.checks, self.book.piles
        self.dealer = Dealer(self.service.engine.proposer, self.service.sync.images)
        self.face = faces.samples[0]
        self.workspace.store.write("images/face.jpg", self.face.image.read_bytes())
        self._tasks, self._annotations = itertools.count(1), itertools.count(1)

    def add(self, score=0.5, *, objects=1, address="face.jpg", **fields):
        """A task with a fit."""
        task, (width, height) = next(self._tasks), image_size(self.face.image)
        self.book.record_task(Task(task, address, **fields))
        self.book.tasks.set(task, image="images/face.jpg", width=width, height=height)
        return self.offer(task, score, objects)

    def offer(self, task, score=0.5, objects=1, **details):
        truth = self.face.instances[0]
        fits = tuple(
            truth.replace(id=str(number), score=score, placed=truth.placed & False)
            for number in range(objects)
        )
        offer = Offer(f"fit-{next(self._annotations)}", task, fits, Kind.PROJECT, **details)
        assert self.book.record_offer(offer, self.book.tasks.get(task).revision)
        return task

    def review(self, task, reviewer=FIRST, verdict=Verdict.ACCEPTED, *, drags=0, annotation=None, **details):
        self.now += 1
        offer = self.book.offers.latest(task)
        shape = offer.instances[0].shape.copy()
        shape[:drags] += 3
        instances = (offer.instances[0].replace(shape=shape), *offer.instances[1:])
        annotation = annotation or next(self._annotations)
        return self.book.record_submission(
            Review(task, annotation, verdict, instances, offer.id, reviewer, self.now, **details)
        )

    def finish(self, count, reviewer=FIRST, **details):
        return [self.review(self.add(), reviewer, **details).task for _ in range(count)]

    def deal(self, pile=Pile.REVIEW, reviewer=FIRST, size=12, seat="a", **filters):
        return self.dealer.deal(self.book, Wanted(pile, reviewer, **filters), size, seat)

    def check(self, pile, reviewer, bad=(), size=48):
        """Go through one sheet of finished work. Returns its tasks."""
        sheet = self.deal(pile, reviewer, size)
        decide(self.book, sheet.id, marks_of(sheet, bad), 6)
        write_verdicts(self.service.sync, self.book)
        return tasks_of(sheet)


@pytest.fixture
def desk(request, tmp_path, faces):
    """Parametrise it indirectly to pass options."""
    return Desk(tmp_path, faces, **getattr(request, "param", {}))


def with_desk(**options):
    return pytest.mark.parametrize("desk", [options], indirect=True, ids=[""])


def tasks_of(sheet):
    return [card.task.id for card in sheet.cards]


def marks_of(sheet, bad=()):
    return {task: Mark.BAD if task in bad else Mark.GOOD for task in tasks_of(sheet)}


def text_of(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())
