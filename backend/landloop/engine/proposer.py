"""From a task to the order that fits it, and from the outcome to an offer in the ledger."""

import secrets
from dataclasses import replace
from typing import Protocol

from landfit.errors import ImageError
from landfit.records import Fit
from landloop.jobs.fitting import fit_task
from landloop.jobs.manifests import FitOrder, FitOutcome, ModelChoice
from landloop.jobs.store import Store
from landloop.ledger import Book
from landloop.ledger.models import ModelEntry
from landloop.loop.policy import needs_hand, out_of_tries
from landloop.loop.records import Instances, Kind, Offer, Task
from landloop.loop.reviews import Standing
from landloop.loop.scoring import Calibration
from landloop.loop.selection import choose
from landloop.studio.config import read_layout

WHOLE_MODELS = (Kind.START, Kind.PROJECT)
"""The other kinds are adaptations, which go with one of these."""


class Images(Protocol):
    def ensure(self, book: Book, task: Task) -> Task:
        """The task with its `image` and `size`. Raises `ImageError` if the image can't be had."""


def model_choices(book: Book, task: Task) -> tuple[dict[Kind, ModelChoice], Kind]:
    """The models that could fit a task, and the one that should."""
    entries = book.models.candidates(task)
    if not entries:
        return {}, Kind.TEMPLATE
    trials = book.models.trials() if len(entries) > 1 else []
    base = choose({kind: entry.labels for kind, entry in entries.items() if kind in WHOLE_MODELS}, trials)
    rivals = {
        kind: entry.labels for kind, entry in entries.items() if kind is base or kind not in WHOLE_MODELS
    }
    wider = choose({kind: labels for kind, labels in rivals.items() if kind is not Kind.PERSON}, trials)

    def choice(entry: ModelEntry) -> ModelChoice:
        if entry.kind in WHOLE_MODELS:
            return ModelChoice(kind=entry.kind, model=entry.file)
        # A person's model works within their subset's, if that would serve without it.
        within = [entries[wider].file] if entry.kind is Kind.PERSON and wider is Kind.SUBSET else []
        return ModelChoice(kind=entry.kind, model=entries[base].file, adaptations=(*within, entry.file))

    return {kind: choice(entry) for kind, entry in entries.items()}, choose(rivals, trials)


def _question(standing: Standing) -> int:
    """The serial of the review that a task's next offer answers; 0 for a first offer."""
    return max((review.serial for review in standing.pending or standing.rejections), default=0)


def _rejected(book: Book, standing: Standing) -> list[Instances]:
    """The fits as they were shown: a person may have deleted them before rejecting."""
    shown = ((book.offers.get(review.task, review.offer), review) for review in standing.rejections)
    return [(offer or review).instances for offer, review in shown]


class Proposer:
    def __init__(self, store: Store, images: Images) -> None:
        self._store = store
        self._images = images

    def current(self, book: Book, task: Task) -> tuple[Task, Offer]:
        """What a task opens with now, fitted here and now if the models have moved on."""
        for _ in range(3):  # The task may change under us.
            offer = book.offers.latest(task.id)
            fresh = offer and (offer.generation, offer.answers) == (
                book.models.generation(),
                _question(book.standing(task.id)),
            )
            if offer and fresh and task.size:
                return task, offer
            offer = self.fit_now(book, task)
            task = book.tasks.get(task.id) or task
            if offer:
                return task, offer
        return task, Offer("", task.id, (), Kind.TEMPLATE)

    def fit_now(self, book: Book, task: Task) -> Offer | None:
        order = self.order(book, task)
        return self.record(book, order, fit_task(self._store, book.project.scheme, order))

    def order(self, book: Book, task: Task) -> FitOrder:
        failure = ""
        try:
            task = self._images.ensure(book, task)
        except ImageError as error:
            failure = str(error)
        standing = book.standing(task.id)
        generation = book.models.generation()
        choices, serving = model_choices(book, task)
        newest = book.models.newest(Kind.PROJECT)
        # A task that is to be corrected by hand needs the best fit, and not another one.
        avoid = [] if out_of_tries(standing) else _rejected(book, standing)
        return FitOrder(
            task=task.id,
            revision=task.revision,
            image=task.image,
            size=task.size or (0, 0),
            failure=failure,
            choice=choices.get(serving),
            generation=generation,
            clock=newest.clock if newest else 0,
            answers=_question(standing),
            boxes=task.boxes,
            several=read_layout(book.project.config).several,
            hints=standing.hints,
            touched=standing.touched,
            avoid=tuple(instance for fits in avoid for instance in fits),
        )

    def record(self, book: Book, order: FitOrder, outcome: FitOutcome) -> Offer | None:
        """Keep an outcome as the task's offer. None if the task has changed since it was ordered."""
        newest = book.models.newest(Kind.PROJECT)
        calibration = newest.calibration if newest else Calibration()
        instances = tuple(
            calibration.apply(each) if isinstance(each, Fit) else each for each in outcome.instances
        )
        kind = order.choice.kind if order.choice else Kind.TEMPLATE
        offer = Offer("", order.task, instances, kind, order.generation, order.clock, order.answers)
        if order.answers:
            standing = book.standing(order.task)
            by_hand = needs_hand(instances, standing, _rejected(book, standing))
            earlier = book.offers.answer(order.task, order.answers)
            if earlier and by_hand and not earlier.by_hand:  # A newer model went back to a rejected fit.
                offer = replace(earlier, generation=order.generation)
            else:
                by_hand = by_hand or bool(earlier and earlier.by_hand)
                offer = replace(offer, instances=instances or order.hints, by_hand=by_hand)
        offer = replace(offer, id=f"{offer.kind}-{secrets.token_hex(4)}")
        return offer if book.record_offer(offer, order.revision, outcome.failure) else None
