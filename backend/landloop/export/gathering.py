"""A project's work as a dataset, under the user's own file names and columns."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from landfit.errors import LandfitError
from landfit.formats import MODEL_LABELLED
from landfit.records import Dataset, Sample
from landloop.intake.files import own_file
from landloop.ledger import Book
from landloop.loop.records import Instances, Status, Task, Verdict
from landloop.studio.config import read_layout
from landloop.studio.names import key_of, name_of
from landloop.studio.results import BOX_FIELDS, IMPORTED
from landloop.studio.sync import Sync


@dataclass(frozen=True)
class Selection:
    """What goes out beside the accepted and corrected work, and whether its flagged part does."""

    annotated: bool = False
    unreviewed: bool = False
    min_score: float = 0.0
    flagged: bool = True


def gather(sync: Sync, book: Book, selection: Selection) -> Dataset:
    finished = sorted(
        (task for status in (Status.ACCEPTED, Status.CORRECTED) for task in book.tasks.with_status(status)),
        key=lambda task: task.id,
    )
    left_out = {} if selection.flagged else book.checks.flags()
    samples = [
        _sample(sync, book, task, book.standing(task.id).result, _made_by(book, task))
        for task in finished
        if task.id not in left_out
    ]
    if selection.unreviewed:
        samples += _unreviewed(sync, book, selection.min_score)
    if selection.annotated:
        samples += _annotated(sync, book)
    if not samples:
        cause = "every finished task is flagged" if finished else "no task has been accepted or corrected"
        raise LandfitError(f"There is nothing to export yet: {cause}.")
    return Dataset(book.project.scheme, tuple(samples))


def flagged_images(sync: Sync, book: Book) -> set[Path]:
    tasks = filter(None, map(book.tasks.get, book.checks.flags()))
    return {_sample(sync, book, task, (), "").image for task in tasks}


def _made_by(book: Book, task: Task) -> str:
    """`accepted` or `corrected`, with where it was done if not in Label Studio; or `imported`."""
    places = {
        review.via for review in book.reviews.live(task.id).values() if review.verdict is Verdict(task.status)
    }
    if places == {IMPORTED}:
        return IMPORTED
    place = min(places)
    return f"{task.status}-on-{place}" if place and task.status is Status.ACCEPTED else task.status.value


def _unreviewed(sync: Sync, book: Book, min_score: float) -> Iterator[Sample]:
    """Fitted by today's models."""
    from landfit.fitting.threads import in_parallel
    from landloop.engine.proposer import Proposer

    proposer = Proposer(sync.workspace.store, sync.images)
    tasks = list(book.tasks.with_status(Status.UNREVIEWED)) if book.models.generation() else []
    for task, offer in in_parallel(partial(proposer.current, book), tasks):
        if offer.instances and offer.score >= min_score:
            yield _sample(sync, book, task, offer.instances, MODEL_LABELLED)


def _annotated(sync: Sync, book: Book) -> Iterator[Sample]:
    for label in book.labels.imported():
        key = label.image.split("/")[1]
        name = next((file.name for file in sync.workspace.ledger.files_with_key(key)), Path(label.image).name)
        image = own_file(sync.workspace, key) or sync.workspace.store.path(label.image)
        yield Sample(image, label.instances, {"made_by": IMPORTED, **label.fields}, name)


def _sample(sync: Sync, book: Book, task: Task, instances: Instances, made_by: str) -> Sample:
    image = own_file(sync.workspace, key_of(task))
    if image is None:
        with suppress(LandfitError):  # The shapes go out even so, and the summary counts the missing images.
            task = sync.images.ensure(book, task)
        image = sync.workspace.store.path(task.image or f"missing/{task.id}")
    ours = (read_layout(book.project.config).field, "$undefined$", *BOX_FIELDS)
    fields = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in task.data.items()
        if name not in ours and not name.startswith("landloop_") and value is not None
    }
    if len(task.boxes) == len(instances) == 1 and not read_layout(book.project.config).several:
        instances = (instances[0].replace(box=task.boxes[0]),)
    return Sample(image, instances, fields | {"made_by": made_by}, name_of(task))
