"""Keeping a project's models up with its labels."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

from landfit.text import counted
from landloop.engine.dispatch import Dispatcher
from landloop.engine.examples import examples_of
from landloop.engine.external import predicted_for
from landloop.engine.predictor import Images, has_taken_over, model_choices
from landloop.jobs.manifests import Example, Group, QueueName, TrainManifest, TrainResult, TrialOrder
from landloop.jobs.queues import Ending
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger
from landloop.ledger.models import DETECTOR, ModelEntry
from landloop.loop.records import Label, Scope, Status, Task
from landloop.loop.scoring import REVIEWS_LEARNED_FROM, calibrate_on
from landloop.loop.selection import TRIALS_PER_RETRAIN, WHOLE_MODELS, Trial
from landloop.loop.states import SETTLED, FitRequested, State
from landloop.loop.training import (
    SAMPLE_SIZE,
    Retrain,
    TrainingState,
    instructive,
    plan_training,
    stale_subsets,
    unnamed_subset,
)

_ANY_TASK = Task(0, "")
"""Of no subset and no person."""

log = logging.getLogger(__name__)


def training_state(
    ledger: ProjectLedger, queue: QueueName = QueueName.TRAIN, newest: ModelEntry | None = None
) -> TrainingState:
    """Of the project's model, or of the `newest` one that another queue trains."""
    newest = ledger.models.newest(Scope.PROJECT) if queue is QueueName.TRAIN else newest
    learned, full = (newest.label_version, newest.full_version) if newest else (0, 0)
    version, counts = ledger.labels.version(), ledger.tasks.counts()
    first_change_at, last_change_at = ledger.labels.change_times(learned)
    failures = ledger.jobs.failures(queue)
    return TrainingState(
        labels=counts.having(*SETTLED, Status.ACCEPTED, Status.CORRECTED) + ledger.labels.count_imported(),
        has_model=newest is not None and not newest.outdated,
        unlearned=version - learned,
        since_full=version - full,
        tainted=ledger.labels.withdrawn_since(full),
        requested=ledger.models.training_requested(),
        first_change_at=first_change_at,
        last_change_at=last_change_at,
        running=bool(ledger.jobs.running(queue)),
        unfinished=any(job.state in ("failed", "lost") for job in ledger.jobs.recent(queue, 1)),
        failures=len(failures),
        failed_at=(failures[0].ended_at or 0.0) if failures else 0.0,
    )


def refit_after(ledger: ProjectLedger, *, first: bool) -> None:
    """After a full retrain: the tasks with no fit, and those next in line. After the first, all."""
    ledger.retry_unfitted()
    stale = ledger.tasks.in_state(State.FITTED) if first else [each.task for each in ledger.tasks.surest()]
    ledger.tasks.apply_all(stale, FitRequested())


class Training:
    def __init__(self, store: Store, dispatcher: Dispatcher, images: Images) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._images = images

    def tick(self, ledger: ProjectLedger) -> bool:
        ended = self._dispatcher.collect(ledger, QueueName.TRAIN, self._record)
        state = training_state(ledger)
        newest = ledger.models.newest(Scope.PROJECT)
        if newest and not self._store.path(newest.file).exists():
            state = replace(state, has_model=False)
        elif ended and newest:
            self._store.model(newest.file)  # Load it now, and not while someone waits for a task.
        if newest and not state.labels and not state.running:  # Every label was withdrawn.
            ledger.models.add_generation(
                ModelEntry(Scope.PROJECT, ""), ModelEntry(Scope.PROJECT, "", DETECTOR)
            )
        retrain = plan_training(state, ledger.db.now())
        if retrain is None:
            return ended
        with ExitStack() as undo:
            if state.requested:  # Cleared first, so that a request made meanwhile gets a retrain of its own.
                ledger.models.request_training(False)
                undo.callback(ledger.models.request_training)
            self._dispatcher.submit(ledger, QueueName.TRAIN, self._manifest(ledger, retrain, state))
            undo.pop_all()
        return True

    def _manifest(self, ledger: ProjectLedger, retrain: Retrain, state: TrainingState) -> TrainManifest:
        version = (
            ledger.labels.version()
        )  # Read first: a label that arrives meanwhile then counts as unlearned.
        newest = ledger.models.newest(Scope.PROJECT)
        base = newest if retrain is Retrain.QUICK else None
        learned = newest.label_version if newest else 0
        return TrainManifest(
            scheme=ledger.project.scheme,
            method=ledger.project.settings.method,
            base=base.file if base else "",
            examples=self._examples(ledger, ledger.labels.sample()),
            groups=[
                *self._groups(ledger, learned if state.has_model and not state.requested else 0),
                *self._unnamed_subset(ledger, state),
            ],
            trials=self._trials(ledger, learned) if state.has_model else [],
            labels=state.labels,
            label_version=version,
            full_version=base.full_version if base else version,
        )

    def _examples(self, ledger: ProjectLedger, labels: Iterable[Label]) -> list[Example]:
        return examples_of(ledger, labels, self._images)

    def _groups(self, ledger: ProjectLedger, since: int) -> list[Group]:
        """The subsets and people whose labels, own or borrowed, have changed."""

        def group(scope: Scope, name: str, sources: list[str]) -> Group:
            samples = [
                ledger.labels.sample_of(scope, each, max(1, SAMPLE_SIZE[scope] // len(sources)))
                for each in sources
            ]
            labels = chain(*(map(instructive, samples) if scope is Scope.SUBSET else samples))
            return Group(scope=scope, name=name, examples=self._examples(ledger, labels))

        changed = set(ledger.labels.groups(Scope.SUBSET, since))
        subsets = ledger.tasks.subsets() if changed else []
        counts = {name: ledger.labels.count_of(Scope.SUBSET, name) for name in subsets}
        return [
            *(group(Scope.PERSON, name, [name]) for name in ledger.labels.groups(Scope.PERSON, since)),
            *(group(Scope.SUBSET, *stale) for stale in stale_subsets(counts, changed)),
        ]

    def _unnamed_subset(self, ledger: ProjectLedger, state: TrainingState) -> list[Group]:
        imported = ledger.labels.count_imported()
        newest = ledger.labels.without_subset(SAMPLE_SIZE[Scope.SUBSET]) if imported else []
        examples = self._examples(ledger, unnamed_subset(newest, imported, state.labels))
        needed = examples or ledger.models.newest(Scope.SUBSET)  # An empty group retires the last model.
        return [Group(scope=Scope.SUBSET, name="", examples=examples)] if needed else []

    def _trials(self, ledger: ProjectLedger, since: int) -> list[TrialOrder]:
        """New corrections, which none of today's models has trained on."""
        trials = []
        for label in ledger.labels.created_since(since, TRIALS_PER_RETRAIN):
            task = None if label.task is None else ledger.tasks.get(label.task)
            if task is None or not any(instance.placed.any() for instance in label.instances):
                continue
            choices = list(model_choices(ledger, task)[0].values())
            first = ledger.predictions.get(task.id, ledger.reviews.of(task.id)[0].prediction)
            shown, external = (
                first.scope if first else Scope.TEMPLATE,
                predicted_for(self._store, ledger, task),
            )
            for example in self._examples(ledger, [label]) if len(choices) + bool(external) > 1 else ():
                trials.append(TrialOrder(example=example, shown=shown, choices=choices, external=external))
        return trials

    def _record(self, ledger: ProjectLedger, manifest: TrainManifest, ending: Ending) -> None:
        if not ending.result:
            return
        result = TrainResult.model_validate(ending.result)
        project = ModelEntry(
            Scope.PROJECT, result.model, "", manifest.labels, manifest.label_version, manifest.full_version
        )
        adapted = [
            replace(project, scope=group.scope, name=group.name, file=file, labels=len(group.examples))
            for group, file in zip(manifest.groups, result.adaptations, strict=True)
        ]
        # With no model before, as after a change of scheme, no task has a fit that is still of use.
        first = all(entry is None or entry.outdated for entry in map(ledger.models.newest, WHOLE_MODELS))
        recent = ledger.reviews.recent(REVIEWS_LEARNED_FROM)
        calibration = calibrate_on(
            (each, ledger.predictions.get(each.task, each.prediction)) for each in recent
        )
        had_taken_over = has_taken_over(ledger, _ANY_TASK)
        generation = ledger.models.add_generation(
            replace(project, calibration=calibration, left_out=tuple(result.left_out)), *adapted
        )
        for trial, errors in zip(manifest.trials, result.errors, strict=True):
            ledger.models.add_trial(Trial(trial.shown, errors))
        if takes_over := not had_taken_over and has_taken_over(ledger, _ANY_TASK):
            log.info("Project %s: Landloop's model has beaten the predictions, and takes over.", ledger.id)
        if takes_over or not manifest.base:
            refit_after(ledger, first=first or takes_over)
        log.info(
            "Project %s: %s learned from %s.",
            ledger.id,
            ledger.models.version(generation),
            counted(manifest.labels, "label"),
        )
