"""One annotator working through one dataset, in the editor, in Label Studio or as with the peers."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from landfit.errors import LandfitError, NoObjectError
from landfit.evaluation.objects import labelled_objects
from landfit.images import image_size
from landfit.models import Model, train
from landfit.records import Box, Dataset, Instance, Labelled, Sample, Scheme
from landloop.engine.correcting import Corrector
from landloop.engine.training import training_state
from landloop.jobs.manifests import QueueName
from landloop.ledger.models import ModelEntry
from landloop.loop.corrections import baseline
from landloop.loop.records import Scope, Verdict
from landloop.loop.refits import IDLE_SECONDS
from landloop.sheet.editor.opening import Opener
from landloop.sheet.editor.queue import Choices
from landloop.simulation.annotator import Annotator, Habit, Response
from landloop.simulation.project import SimulatedProject
from landloop.simulation.result import Look, SimulationResult

LOOK_SECONDS, DRAG_SECONDS = 3.0, 2.0


@dataclass(frozen=True)
class Setup:
    """The objects that start annotated and those to be done. Each object is a task of its own."""

    scheme: Scheme
    annotated: tuple[Labelled, ...]
    tasks: tuple[Labelled, ...]
    boxes: bool = True
    method: str = "aom"
    model: Model | None = None
    """The model to start from."""
    pretrained: bool = True
    retrain_growth: float = 0.1
    """The worker retrains when this share of the labels is new. With 0 it follows every review."""

    @classmethod
    def of(
        cls, dataset: Dataset, annotated: int, tasks: int, *, skip: int = 0, incomplete: bool = False
    ) -> "Setup":
        """Take a dataset's rows in order: pass over `skip`, then the annotated ones, then the tasks."""
        objects = labelled_objects(dataset)
        used = np.any([each.instance.known for each in objects], axis=0)
        rows = [each for each in objects if incomplete or each.instance.known[used].all()]
        if len(rows) <= skip + annotated:
            raise LandfitError(
                f"The dataset has {len(rows)} {'' if incomplete else 'complete '}shapes, which leaves "
                f"no task after the {skip} to skip and the {annotated} that start annotated."
            )
        chosen = tuple(rows[skip : skip + annotated + tasks])
        for each in chosen:
            image_size(each.sample.image)  # Refuse a missing image now, and not minutes into the run.
        return cls(dataset.scheme, chosen[:annotated], chosen[annotated:])

    @property
    def labels(self) -> list[Sample]:
        return [replace(sample, instances=(instance,)) for sample, instance in self.annotated]

    def box(self, task: int) -> Box | None:
        return self.tasks[task].instance.box if self.boxes else None


def simulate(
    setup: Setup, annotator: Annotator, progress: Callable[[float], None] = lambda _: None
) -> SimulationResult:
    procedure = {Habit.LIVE: _in_the_editor, Habit.PEERS: _as_the_peers}.get(annotator.habit, _in_the_loop)
    history, finished = [], {}
    with ExitStack() as stack:
        folder = tempfile.mkdtemp(prefix="landloop-")
        stack.callback(shutil.rmtree, folder, ignore_errors=True)  # Windows won't remove an open ledger.
        for task, scope, fit, response in procedure(setup, annotator, Path(folder)):
            truth = setup.tasks[task].instance
            shown = annotator.error(fit.shape, truth) if fit else np.inf
            left = annotator.error(response.instance.shape, truth)
            history.append(Look(task, scope, shown, response.drags, left))
            if not response.rejected:
                finished[task] = response.instance
                progress(len(finished) / len(setup.tasks))
    return SimulationResult(
        annotator.habit, tuple(history), tuple(finished[task] for task in range(len(setup.tasks)))
    )


_Steps = Iterator[tuple[int, Scope, Instance | None, Response]]


def _in_the_loop(setup: Setup, annotator: Annotator, folder: Path) -> _Steps:
    project = _prepare(setup, folder)
    while True:
        task = project.next_task()
        if task is None:
            project.now += IDLE_SECONDS
            _work(project, 0)
            if (task := project.next_task()) is None:
                return
        prediction = project.open(task)
        fit = next(iter(prediction.instances), None)
        by_hand = prediction.by_hand or (
            prediction.scope is Scope.TEMPLATE and annotator.habit is Habit.REJECT
        )
        response = annotator.respond(fit, setup.tasks[task.id - 1].instance, by_hand=by_hand)
        project.now += LOOK_SECONDS + DRAG_SECONDS * response.drags
        _work(project, setup.retrain_growth)  # The service learns from one review during the next.
        project.submit(
            prediction, Verdict.REJECTED if response.rejected else Verdict.ACCEPTED, (response.instance,)
        )
        yield task.id - 1, prediction.scope, fit, response


def _in_the_editor(setup: Setup, annotator: Annotator, folder: Path) -> _Steps:
    """With the page's own queue, openings and refits."""
    project = _prepare(setup, folder)
    ledger, opener = project.ledger, Opener(project.engine.predictor, project)
    while opening := opener.next(ledger, 1, Choices()):
        task, fit = opening.task, next(iter(opening.instances), None)
        corrector = Corrector(project.store, ledger, task)
        response = annotator.correct_live(fit, setup.tasks[task.id - 1].instance, corrector)
        project.now += LOOK_SECONDS + DRAG_SECONDS * response.drags
        _work(project, setup.retrain_growth)
        judged = baseline(opening.shown, (response.instance,), opening.edit, 0)
        ledger.predictions.add(judged)
        project.submit(judged, Verdict.ACCEPTED, (response.instance,))
        yield task.id - 1, opening.shown.scope if fit else Scope.TEMPLATE, fit, response


def _prepare(setup: Setup, folder: Path) -> SimulatedProject:
    project = SimulatedProject(folder, setup.scheme, setup.method, pretrained=setup.pretrained)
    if setup.model:
        file = project.store.save(setup.model)
        project.ledger.models.add_generation(ModelEntry(Scope.START, file, labels=setup.model.label_count))
    for index, sample in enumerate(setup.labels):
        project.add_label(f"file-{index}", sample)
    for index, (sample, _) in enumerate(setup.tasks):
        box = setup.box(index)
        project.add_task(index + 1, sample, (box,) if box else ())
    _work(project, 0)
    return project


def _work(project: SimulatedProject, retrain_growth: float) -> None:
    state = training_state(project.ledger)
    due = state.unlearned >= retrain_growth * state.labels
    project.work(train=due)
    for failure in (job for queue_name in QueueName for job in project.ledger.jobs.failures(queue_name)):
        raise LandfitError(f"The simulation stopped, because a job failed. {failure.reason}")
    if due:
        in_use = {project.store.path(name) for name in project.ledger.models.files(1)}
        for file in set(project.store.path("models").glob("*")) - in_use:
            file.unlink()


def _as_the_peers(setup: Setup, annotator: Annotator, folder: Path) -> _Steps:
    labels, learned = setup.labels, 0
    model, scope = setup.model, Scope.START if setup.model else Scope.TEMPLATE
    for task, (sample, truth) in enumerate(setup.tasks):
        if len(labels) >= max(1, 2 * learned):
            model = train(
                Dataset(setup.scheme, tuple(labels)),
                setup.method,
                cache=folder,
                every_split=True,
                pretrained=setup.pretrained,
            )
            scope, learned = Scope.PROJECT, len(labels)
        fit = None
        with suppress(NoObjectError):
            fit = model.fit(sample.image, setup.box(task)) if model else None
        response = annotator.respond(fit, truth)
        labels.append(replace(sample, instances=(response.instance,)))
        yield task, scope, fit, response
