"""A project that is only in the ledger, with fits and reviews made to order, behind the Flask app."""

import itertools
import re

import pytest

from landfit.images import image_size
from landloop.errors import StudioError
from landloop.ledger import ProjectSettings
from landloop.loop.records import Prediction, Review, Scope, Task, Verdict
from landloop.service import Service
from landloop.sheet.assigning import Assigner, decide
from landloop.sheet.queues import SheetQueue, SheetQueues, Wanted
from landloop.sheet.storage import Mark, Sheets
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
        self.now = 1.8e9
        self.workspace.ledger.db.now = lambda: self.now
        self.workspace.ledger.db.run("PRAGMA synchronous = OFF")
        self.workspace.ledger.name_people({FIRST: "first@example.com", SECOND: "second@example.com"})
        config = label_config(faces.scheme, several=several)
        self.ledger = self.workspace.ledger.save_project(
            1, title, faces.scheme, config, ProjectSettings(second_look=second_look)
        )
        self.sheets, self.checks, self.queues = (
            Sheets(self.ledger),
            self.ledger.checks,
            SheetQueues(self.ledger),
        )
        self.assigner = Assigner(self.service.engine.predictor, self.service.sync.images)
        self.face = faces.samples[0]
        self.workspace.store.write("images/face.jpg", self.face.image.read_bytes())
        self._tasks, self._annotations = itertools.count(1), itertools.count(1)

    def add(self, score=0.5, *, objects=1, address="face.jpg", **fields):
        """A task with a fit."""
        task = Task(next(self._tasks), address, **fields)
        self.ledger.record_task(task)
        self.ledger.record_image(task, "images/face.jpg", image_size(self.face.image))
        return self.prediction(task.id, score, objects)

    def prediction(self, task, score=0.5, objects=1, **details):
        truth = self.face.instances[0]
        fits = tuple(
            truth.replace(id=str(number), score=score, placed=truth.placed & False)
            for number in range(objects)
        )
        prediction = Prediction(f"fit-{next(self._annotations)}", task, fits, Scope.PROJECT, **details)
        self.ledger.record_prediction(prediction)
        return task

    def review(self, task, reviewer=FIRST, verdict=Verdict.ACCEPTED, *, drags=0, annotation=None, **details):
        self.now += 1
        prediction = self.ledger.predictions.current(task)
        shape = prediction.instances[0].shape.copy()
        shape[:drags] += 3
        instances = (prediction.instances[0].replace(shape=shape), *prediction.instances[1:])
        annotation = annotation or next(self._annotations)
        return self.ledger.record_submission(
            Review(task, annotation, verdict, instances, prediction.id, reviewer, self.now, **details)
        )

    def finish(self, count, reviewer=FIRST, **details):
        return [self.review(self.add(), reviewer, **details).task for _ in range(count)]

    def assign(self, queue=SheetQueue.REVIEW, reviewer=FIRST, size=12, tab_id="a", **filters):
        return self.assigner.assign(self.ledger, Wanted(queue, reviewer, **filters), size, tab_id)

    def check(self, queue, reviewer, bad=(), size=48):
        """Go through one sheet of finished work. Returns its tasks."""
        sheet = self.assign(queue, reviewer, size)
        decide(self.ledger, sheet.id, marks_of(sheet, bad), 6)
        write_verdicts(self.service.sync, self.ledger)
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
