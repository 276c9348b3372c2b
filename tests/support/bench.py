"""The real engine and ledger, with models that cost nothing and a queue whose jobs wait to be run."""

import itertools
import json
import tempfile
import uuid
import zlib
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import numpy as np

from landfit.errors import LandfitError, NoObjectError
from landfit.records import Box, Dataset, Fit, Instance, PointState, Sample, Scheme
from landloop.intake.predictions import add_predictions
from landloop.jobs.queues import InlineQueue
from landloop.loop.records import Task, Verdict
from landloop.simulation.project import SimulatedProject
from support.squares import SCHEME, SQUARE

BOXES = (Box(0, 0, 100, 100), Box(300, 0, 100, 100))


@dataclass
class World:
    """What the stand-in models do, and what they were given."""

    stubborn: bool = False
    """Every model makes the same fit. Otherwise each is surer than the last."""
    blind: bool = False
    broken: bool = False
    """Training fails."""
    poisoned: set = field(default_factory=set)
    """The images on which fitting raises what nobody expects."""
    trained_on: list[dict] = field(default_factory=list)
    """For each project model, its images' names and their instances."""
    models: dict = field(default_factory=dict)


@dataclass(eq=False)
class StandIn:
    """A model or an adaptation: it fits the square, off by an amount that follows from its input."""

    world: World
    scheme: Scheme = SCHEME
    unseen: tuple = ()
    """The points that none of its labels had."""
    offset: float | None = None
    """Always off by this much."""
    method = "aom"
    left_out = ()
    backbone = None

    def __post_init__(self):
        self.number = len(self.world.models)
        self.world.models[self.number], self.names = self, self.scheme.points

    def fit(self, image, box=None, *, pins=None, shown=None, adaptation=None):
        if box and box.width < 0:
            raise LandfitError("A box needs a size.")
        if getattr(image, "name", "") in self.world.poisoned:
            raise FloatingPointError("overflow")
        if self.world.blind and pins is None:
            raise NoObjectError("Nothing is there.")
        seed = 0 if self.world.stubborn else zlib.crc32(f"{self.number} {pins}".encode())
        offset = np.random.default_rng(seed).normal(0, 9, 2) if self.offset is None else self.offset
        shape = np.resize(SQUARE, (len(self.scheme), 2)) + np.round((box or BOXES[0])[:2], -2) + offset
        plain = Instance.from_shape(shape if pins is None else np.where(np.isnan(pins), shape, pins))
        for point in () if pins is not None else self.unseen:
            plain.shape[point], plain.states[point] = np.nan, PointState.UNLABELLED
        score = 0.5 if self.world.stubborn else 1 - 0.5 * 0.7 ** min(self.number, 40)
        return Fit(
            plain.shape,
            plain.states,
            ~plain.placed,
            box=Box.around(shape),
            score=score,
            uncertainty=np.full(len(shape), 1 - score),
            evidence=(1.0,),
        )

    def fit_all(self, image, *, adaptation=None):
        return [self.fit(image, box) for box in BOXES]

    def updated(self, dataset, *, cache=None):
        return train_in(self.world, dataset)

    def with_detector(self, dataset, *, cache=None):
        return StandIn(self.world, self.scheme)

    def with_detector_of(self, other):
        return self

    def adapt(self, dataset, *, cache=None):
        if all(each.known.sum() < 2 for sample in dataset for each in sample.instances):
            raise LandfitError("There is nothing to train on.")
        return StandIn(self.world, self.scheme)

    def save(self, path):
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(self.number))


def train_in(world, dataset):
    if world.broken:
        raise LandfitError("Training is broken.")
    world.trained_on.append({sample.image.name: sample.instances for sample in dataset})
    seen = np.any([each.known for sample in dataset for each in sample.instances], axis=0)
    return StandIn(world, dataset.scheme, tuple(np.flatnonzero(~seen)))


class HeldQueue(InlineQueue):
    """With `held` set, jobs wait until they are released or lost."""

    def __init__(self, store):
        super().__init__(store)
        self.held, self.waiting, self.names = False, [], []

    def put(self, queue_name, job):
        self.names.append(queue_name)
        self._endings[job] = None
        self.waiting.append(job)
        if not self.held:
            self.release()

    def release(self):
        while self.waiting:
            self._run(self.waiting.pop(0))

    def lose(self):
        while self.waiting:
            self.forget(self.waiting.pop())


class Bench(SimulatedProject):
    world: World
    _turns = None

    def add(self, task, person="", subset="", boxes=(), picture="a", side=500):
        """Add a task, or edit it. An image's address says which picture it is, and how large."""
        data = {"video": "clip.mp4", "frame": str(task)}
        self.ledger.record_task(Task(task, f"{picture} {side}", data, person, subset, boxes))
        self.ensure(self.ledger, self.ledger.tasks.get(task))

    def refresh(self, ledger, task):
        assert not self._turns or next(self._turns) < 2000, "The engine works without end."

    def ensure(self, ledger, task):
        self.refresh(ledger, task)
        if task.fetched_from != task.address:
            picture, side = task.address.split()
            replaced = bool(task.size) and not task.fetched_from.startswith(picture)
            ledger.record_image(task, f"{task.id}.png", (int(side), int(side)), replaced=replaced)
        return ledger.tasks.get(task.id)

    def annotate(self, count=1, **fields):
        for _ in range(count):
            name = uuid.uuid4().hex
            self.add_label(name, Sample(Path(name), (Instance.from_shape(SQUARE),), fields))

    def predict(self, shapes):
        """Give another model's shapes or instances, by task. Each task is a frame of its number."""
        samples = (
            Sample(
                Path(f"/gone/{task}.png"),
                tuple(each if isinstance(each, Instance) else Instance.from_shape(each) for each in objects),
                {"video": "clip.mp4", "frame": str(task)},
            )
            for task, objects in shapes.items()
        )
        add_predictions(self.store, self.ledger, Dataset(SCHEME, tuple(samples)), "other.csv")
        self.wait(0)

    def show(self, task):
        return self.open(self.ledger.tasks.get(task))

    def accept(self, prediction, *dragged, **who):
        return self.submit(prediction, Verdict.ACCEPTED, edited(prediction, *dragged), **who)

    def reject(self, prediction, *dragged, **who):
        return self.submit(prediction, Verdict.REJECTED, edited(prediction, *dragged), **who)

    def wait(self, seconds=5):
        """Fails if the engine never comes to rest."""
        self.now += seconds
        self._turns = itertools.count()
        self.work()
        self._turns = None

    def state(self, task):
        return self.ledger.tasks.state(task)

    def flag(self, task, checker=7):
        state = self.state(task)
        self.ledger.record_check(task, state.version, state.author, checker, flagged=True)

    def withdraw(self, review):
        self.ledger.record_removals(review.task, [self.ledger.history(review.task).live[review.annotation]])

    def status(self, task):
        return self.ledger.tasks.state(task).status


def edited(prediction, *dragged):
    """A prediction's instances as Label Studio returns them, with (point, place) drags on the first."""
    instances = [
        Instance.from_shape(each.shape, placed=False, id=each.id, box=each.box)
        for each in prediction.instances
    ]
    for point, place in dragged:
        instances[0].shape[point] = place
    return tuple(instances)


@contextmanager
def open_bench(tasks=0, annotated=0, *, several=False, **behaviour):
    world = World(**behaviour)

    def load(path, pretrained=False):
        return world.models[json.loads(path.read_text())]

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("os.fsync"),
        mock.patch("landloop.jobs.training.train", lambda dataset, *_, **__: train_in(world, dataset)),
        mock.patch("landloop.jobs.store._model", load),
        mock.patch("landloop.jobs.store._adaptation", load),
    ):
        bench = Bench(Path(folder), SCHEME, several=several, queue=HeldQueue)
        bench.world = world
        bench.annotate(annotated)
        for task in range(1, tasks + 1):
            bench.add(task)
        bench.wait()
        yield bench
