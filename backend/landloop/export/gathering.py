"""A project's work as a dataset, under the user's own file names and columns."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from landfit.errors import LandfitError
from landfit.formats import MODEL_LABELLED
from landfit.records import Dataset, Sample
from landloop.intake.files import own_file
from landloop.ledger import ProjectLedger
from landloop.loop.external import OURS
from landloop.loop.history import History
from landloop.loop.records import EDITOR, FLAGS, IMPORTED, Instances, Scope, Status, Task
from landloop.loop.states import OPEN, SETTLED
from landloop.studio.config import read_layout
from landloop.studio.names import key_of, name_of
from landloop.studio.results import BOX_FIELDS
from landloop.studio.sync import Sync

FLAG = "flag"
"""The column that says why a shape is flagged."""
PREDICTED_BY = "predicted_by"
"""The one that says whose an unreviewed shape is, in a project that has another model's predictions."""


@dataclass(frozen=True)
class Selection:
    """What goes out beside the accepted and corrected work, and whether flagged work does."""

    annotated: bool = False
    unreviewed: bool = False
    min_score: float = 0.0
    flagged: bool = False


def gather(sync: Sync, ledger: ProjectLedger, selection: Selection) -> Dataset:
    flagged = ledger.tasks.with_reason(*FLAGS)
    finished = sorted(ledger.tasks.in_state(*SETTLED) + flagged * selection.flagged)
    samples = list(_finished(sync, ledger, finished, selection.flagged))
    if selection.unreviewed:
        samples += _unreviewed(sync, ledger, selection.min_score)
    if selection.annotated:
        samples += _annotated(sync, ledger)
    if not samples:
        cause = "every finished task is flagged" if flagged else "no task has been accepted or corrected"
        raise LandfitError(f"There is nothing to export yet: {cause}.")
    return Dataset(ledger.project.scheme, tuple(samples))


def _finished(sync: Sync, ledger: ProjectLedger, ids: list[int], with_flagged: bool) -> Iterator[Sample]:
    for task in ledger.tasks.get_all(ids):
        task = _with_image(sync, ledger, task)  # First, since another image moves the shapes or flags them.
        history = ledger.history(task.id)
        if (shapes := history.result) and (with_flagged or not history.reason):
            added = {"made_by": _made_by(history)} | ({FLAG: history.reason.value} if with_flagged else {})
            yield _sample(sync, ledger, task, shapes, added)


def _made_by(history: History) -> str:
    """`accepted` or `corrected`, with where it was done if not in an editor; or `imported`."""
    places = {"" if review.via == EDITOR else review.via for review in history.finishing}
    status = history.status
    if places == {IMPORTED}:
        return IMPORTED
    return f"{status}-on-{min(places)}" if min(places) and status is Status.ACCEPTED else status.value


def _unreviewed(sync: Sync, ledger: ProjectLedger, min_score: float) -> Iterator[Sample]:
    """As they would open today."""
    from landfit.fitting.threads import in_parallel
    from landloop.engine.predictor import Predictor

    predictor = Predictor(sync.workspace.store, sync.images)
    tasks = ledger.tasks.get_all(ledger.tasks.in_state(*OPEN)) if ledger.models.generation() else []
    for task, prediction in in_parallel(partial(predictor.current, ledger), tasks):
        if prediction.instances and prediction.scope is not Scope.TEMPLATE and prediction.score >= min_score:
            makers = ", ".join(dict.fromkeys(each.source or OURS for each in prediction.instances))
            added = {"made_by": MODEL_LABELLED} | ({PREDICTED_BY: makers} if ledger.external.exist() else {})
            yield _sample(sync, ledger, task, prediction.instances, added)


def _annotated(sync: Sync, ledger: ProjectLedger) -> Iterator[Sample]:
    for label in ledger.labels.imported():
        key = label.image.split("/")[1]
        if (task := ledger.tasks.with_key(key)) and ledger.history(task).answers:
            continue  # The image was a task first, and that has the later word.
        name = next((file.name for file in sync.workspace.ledger.files_with_key(key)), Path(label.image).name)
        image = own_file(sync.workspace, key, name) or sync.workspace.store.path(label.image)
        yield Sample(image, label.instances, {"made_by": IMPORTED, **label.fields}, name)


def _with_image(sync: Sync, ledger: ProjectLedger, task: Task) -> Task:
    if task.fetched_from == task.address and own_file(sync.workspace, key_of(task)):
        return task
    try:
        return sync.images.ensure(ledger, task)
    except LandfitError:  # The shapes go out even so, and the summary counts the missing images.
        return replace(task, image=f"missing/{task.id}")


def _sample(
    sync: Sync, ledger: ProjectLedger, task: Task, instances: Instances, added: dict[str, str]
) -> Sample:
    image = own_file(sync.workspace, key_of(task), name_of(task)) or sync.workspace.store.path(task.image)
    ours = (read_layout(ledger.project.config).field, "$undefined$", *BOX_FIELDS)
    fields = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in task.data.items()
        if name not in ours and not name.startswith("landloop_") and value is not None
    }
    if len(task.boxes) == len(instances) == 1 and not read_layout(ledger.project.config).several:
        instances = (instances[0].replace(box=task.boxes[0]),)
    instances = tuple(
        each.replace(id="") for each in instances
    )  # Label Studio's ids mean nothing outside it.
    return Sample(image, instances, fields | added, name_of(task))
