"""The real engine on a ledger of its own, with stand-ins for Label Studio and for the clock."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from landfit.images import image_size
from landfit.records import Box, Sample, Scheme
from landloop.engine import Engine
from landloop.jobs.queues import InlineQueue, JobQueue
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger, ProjectSettings, open_ledger
from landloop.loop.ordering import HEAD, next_in_line
from landloop.loop.records import Instances, Label, Prediction, Review, Task, Verdict
from landloop.loop.states import OPEN, Ranked, State
from landloop.studio.config import label_config


class SimulatedProject:
    """It is also the engine's `Images` and its `Tool`."""

    def __init__(
        self,
        folder: Path,
        scheme: Scheme,
        method: str = "aom",
        *,
        several: bool = False,
        pretrained: bool = True,
        queue: Callable[[Store], JobQueue] = InlineQueue,
    ) -> None:
        self.now = 0.0
        self.store = Store(folder, create=True)
        config, settings = (
            label_config(scheme, several=several),
            ProjectSettings(method=method, pretrained=pretrained),
        )
        whole = open_ledger(folder / "ledger.sqlite", lambda: self.now, durable=False)
        self.ledger = whole.save_project(1, "Simulation", scheme, config, settings)
        self.queue = queue(self.store)
        self.engine = Engine(self.store, self.queue, self, self, grace=0)
        self._annotations = itertools.count(1)

    def add_label(self, key: str, sample: Sample) -> None:
        self.ledger.labels.save(Label(key, sample.instances, None, str(sample.image), *_groups(sample)))

    def add_task(self, number: int, sample: Sample, boxes: tuple[Box, ...] = ()) -> None:
        task = Task(number, sample.name, {}, *_groups(sample), boxes)
        self.ledger.record_task(task)
        self.ledger.record_image(task, str(sample.image), image_size(sample.image))

    def work(self, *, train: bool = True) -> None:
        """Do all that the service would do at this moment."""
        engine, tasks = self.engine, self.ledger.tasks
        ticks = [engine.refitting.tick, engine.prelabelling.tick, engine.requeue.tick]
        for tick in [engine.training.tick, engine.detecting.tick] * train + ticks:
            while tick(self.ledger):
                pass
        ahead = tasks.ranked()
        for task in next_in_line(tasks.surest(), ahead, HEAD - len(ahead)):
            tasks.apply(task, Ranked(tasks.next_rank()))

    def next_task(self) -> Task | None:
        """As in Label Studio: the returned tasks and the ranked, by rank; then the rest."""
        tasks = self.ledger.tasks
        returned = sorted(tasks.in_state(State.RETURNED), key=lambda task: tasks.state(task).rank or 0)
        queue = returned or [each.task for each in tasks.ranked()] or tasks.in_state(*OPEN, limit=1)
        return tasks.get(queue[0]) if queue else None

    def open(self, task: Task) -> Prediction:
        return self.engine.predictor.current(self.ledger, task)[1]

    def submit(
        self, prediction: Prediction, verdict: Verdict, instances: Instances, reviewer: int = 1
    ) -> Review:
        """Any submission without a verdict is ACCEPTED; the ledger tells whether it was corrected."""
        annotation = next(self._annotations)
        review = Review(prediction.task, annotation, verdict, instances, prediction.id, reviewer, self.now)
        return self.ledger.record_submission(review)

    def ensure(self, ledger: ProjectLedger, task: Task) -> Task:
        return task

    def refresh(self, ledger: ProjectLedger, task: int) -> None:
        """Here the ledger hears of everything at once."""

    def post(self, ledger: ProjectLedger, task: Task, prediction: Prediction, rank: float) -> None:
        ledger.tasks.apply(task.id, Ranked(rank))

    def has_draft(self, task: int, since: float) -> bool:
        return False

    def delete(self, review: Review) -> None:
        self.ledger.record_removals(review.task, [review])

    def write_back(self, ledger: ProjectLedger, review: Review) -> None:
        ledger.record_submission(replace(review, annotation=next(self._annotations), made_at=self.now))


def _groups(sample: Sample) -> tuple[str, str]:
    return sample.fields.get("person", ""), sample.fields.get("subset", "")
