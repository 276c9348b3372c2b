"""The duty that keeps a project's models up with its labels."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Any

from landfit.errors import ImageError
from landfit.records import Fit
from landloop.engine.dispatch import Dispatcher
from landloop.engine.proposer import Images, model_choices
from landloop.jobs.manifests import Example, Group, Lane, TrainManifest, TrainResult, TrialOrder
from landloop.jobs.store import Store
from landloop.ledger import Book
from landloop.ledger.lineup import Lineup
from landloop.ledger.models import ModelEntry
from landloop.loop.policy import Learning, Retrain, plan_training
from landloop.loop.records import Kind, Label, Status, Verdict
from landloop.loop.scoring import REVIEWS_LEARNED_FROM, Calibration, calibrate
from landloop.loop.selection import (
    ENOUGH_LABELS,
    SAMPLE_SIZE,
    TRIALS_PER_RETRAIN,
    UNNAMED_SAMPLE_SIZE,
    Trial,
    instructive,
    kin,
)

log = logging.getLogger(__name__)


def learning(book: Book) -> Learning:
    newest = book.models.newest(Kind.PROJECT)
    learned, full = (newest.clock, newest.full_clock) if newest else (0, 0)
    clock, counts = book.labels.clock(), book.tasks.counts()
    first_change_at, last_change_at = book.labels.change_times(learned)
    failures = book.jobs.failures(Lane.TRAIN)
    return Learning(
        labels=counts[Status.ACCEPTED] + counts[Status.CORRECTED] + book.labels.count_imported(),
        has_model=newest is not None,
        unlearned=clock - learned,
        since_full=clock - full,
        tainted=book.labels.withdrawn_since(full),
        requested=book.models.training_requested(),
        first_change_at=first_change_at,
        last_change_at=last_change_at,
        running=bool(book.jobs.running(Lane.TRAIN)),
        unfinished=any(job.state in ("failed", "lost") for job in book.jobs.recent(Lane.TRAIN, 1)),
        failures=len(failures),
        failed_at=(failures[0].ended_at or 0.0) if failures else 0.0,
    )


class Training:
    def __init__(self, store: Store, dispatcher: Dispatcher, images: Images) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._images = images

    def tick(self, book: Book) -> bool:
        ended = self._dispatcher.collect(book, Lane.TRAIN, self._record)
        state = learning(book)
        newest = book.models.newest(Kind.PROJECT)
        if newest and not self._store.path(newest.file).exists():
            state = replace(state, has_model=False)
        elif ended and newest:
            self._store.model(newest.file)  # Load it now, and not while someone waits for a task.
        if newest and not state.labels and not state.running:  # Every label was withdrawn.
            book.models.add_generation(ModelEntry(Kind.PROJECT, ""))
        retrain = plan_training(state, book.db.now())
        if retrain is None:
            return ended
        with ExitStack() as undo:
            if state.requested:  # Cleared first, so that a request made meanwhile gets a retrain of its own.
                book.models.request_training(False)
                undo.callback(book.models.request_training)
            self._dispatcher.submit(book, Lane.TRAIN, self._manifest(book, retrain, state))
            undo.pop_all()
        return True

    def _manifest(self, book: Book, retrain: Retrain, state: Learning) -> TrainManifest:
        clock = book.labels.clock()  # Read first: a label that arrives meanwhile then counts as unlearned.
        newest = book.models.newest(Kind.PROJECT)
        base = newest if retrain is Retrain.QUICK else None
        learned = newest.clock if newest else 0
        return TrainManifest(
            scheme=book.project.scheme,
            method=book.project.settings.method,
            base=base.file if base else "",
            examples=self._examples(book, book.labels.sample()),
            groups=[
                *self._groups(book, learned if state.has_model and not state.requested else 0),
                *self._unnamed_subset(book, state),
            ],
            trials=self._trials(book, learned) if state.has_model else [],
            labels=state.labels,
            clock=clock,
            full_clock=base.full_clock if base else clock,
        )

    def _examples(self, book: Book, labels: Iterable[Label]) -> list[Example]:
        """Those of the labels whose images can be read."""
        examples = []
        for label in labels:
            try:
                task = None if label.task is None else book.tasks.get(label.task)
                image = self._images.ensure(book, task).image if task else label.image
                examples.append(Example(image=image, instances=label.instances))
            except ImageError as error:
                log.warning("Task %s does not train: %s", label.task, error)
        return examples

    def _groups(self, book: Book, since: int) -> list[Group]:
        """The subsets and people whose labels, own or borrowed, have changed."""

        def group(kind: Kind, name: str, sources: list[str]) -> Group:
            samples = [
                book.labels.sample_of(kind, each, max(1, SAMPLE_SIZE[kind] // len(sources)))
                for each in sources
            ]
            labels = chain(*(map(instructive, samples) if kind is Kind.SUBSET else samples))
            return Group(kind=kind, name=name, examples=self._examples(book, labels))

        groups = [group(Kind.PERSON, name, [name]) for name in book.labels.groups(Kind.PERSON, since)]
        changed = set(book.labels.groups(Kind.SUBSET, since))
        counts = (
            {name: book.labels.count_of(Kind.SUBSET, name) for name in book.tasks.subsets()}
            if changed
            else {}
        )
        labelled = [name for name, count in counts.items() if count]
        for name, count in counts.items():
            sources = [name, *(kin(name, labelled) if count < ENOUGH_LABELS[Kind.SUBSET] else ())]
            if changed.intersection(sources):
                groups.append(group(Kind.SUBSET, name, sources))
        return groups

    def _unnamed_subset(self, book: Book, state: Learning) -> list[Group]:
        """Tasks with no subset make one while most labels are imported, and so may show something else."""
        mostly_imported = 2 * book.labels.count_imported() > state.labels
        newest = book.labels.without_subset(SAMPLE_SIZE[Kind.SUBSET]) if mostly_imported else []
        examples = self._examples(book, instructive(newest)[:UNNAMED_SAMPLE_SIZE])
        needed = examples or book.models.newest(Kind.SUBSET)  # An empty group retires the last model.
        return [Group(kind=Kind.SUBSET, name="", examples=examples)] if needed else []

    def _trials(self, book: Book, since: int) -> list[TrialOrder]:
        """New corrections, which none of today's models has trained on."""
        trials = []
        for label in book.labels.born_since(since, TRIALS_PER_RETRAIN):
            task = None if label.task is None else book.tasks.get(label.task)
            if task is None or not any(instance.placed.any() for instance in label.instances):
                continue
            choices = list(model_choices(book, task)[0].values())
            first = book.offers.get(task.id, book.reviews.of(task.id)[0].offer)
            for example in self._examples(book, [label]) if len(choices) > 1 else ():
                trials.append(
                    TrialOrder(example=example, shown=first.kind if first else Kind.TEMPLATE, choices=choices)
                )
        return trials

    def _record(self, book: Book, manifest: TrainManifest, plain: dict[str, Any]) -> None:
        result = TrainResult.model_validate(plain)
        project = ModelEntry(
            Kind.PROJECT, result.model, "", manifest.labels, manifest.clock, manifest.full_clock
        )
        adapted = [
            replace(project, kind=group.kind, name=group.name, file=file, labels=len(group.examples))
            for group, file in zip(manifest.groups, result.adaptations, strict=True)
        ]
        # With no model before, as after a change of scheme, no task has a fit that is still of use.
        first = not (book.models.newest(Kind.PROJECT) or book.models.newest(Kind.START))
        generation = book.models.add_generation(replace(project, calibration=_calibration(book)), *adapted)
        for trial, errors in zip(manifest.trials, result.errors, strict=True):
            book.models.add_trial(Trial(trial.shown, errors))
        if not manifest.base:
            book.tasks.make_due()
            Lineup(book.db, book.project).refit(everything=first)
        log.info(
            "Project %s: %s learned from %s labels.",
            book.id,
            book.models.version(generation),
            manifest.labels,
        )


def _calibration(book: Book) -> Calibration:
    fits, accepted = [], []
    for review in book.reviews.recent(REVIEWS_LEARNED_FROM):
        offer = book.offers.get(review.task, review.offer)
        judged = review.verdict in (Verdict.ACCEPTED, Verdict.CORRECTED, Verdict.REJECTED)
        if judged and offer and offer.instances:
            worst = min(offer.instances, key=lambda instance: instance.score or 0)
            if isinstance(worst, Fit):
                fits.append(worst)
                accepted.append(review.verdict is Verdict.ACCEPTED)
    return calibrate(fits, accepted)
