"""Adding images to a project as tasks."""

import json
from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise

from landfit.errors import LandfitError
from landfit.images import image_size
from landfit.records import Sample
from landfit.text import printable
from landloop.intake.addresses import addresses_of, allow_local_files
from landloop.intake.files import keep_all
from landloop.ledger import ProjectLedger
from landloop.ledger.ledger import KeptFile
from landloop.loop.states import State
from landloop.studio.client import RAISE_THE_LIMIT, Json
from landloop.studio.config import read_layout
from landloop.studio.importing import import_tasks
from landloop.studio.names import BOXES, FILE, KEY, key_of, under
from landloop.studio.presentation import present
from landloop.studio.sync import Sync

FIRST_TASKS, TASKS_AT_ONCE = 300, 2000
"""The first import is small, so that fitting starts while the rest are copied."""


class Fate(StrEnum):
    """What became of an image, as the end of a sentence about several."""

    ADDED = "are new"
    KNOWN = "were tasks already"
    UPDATED = "were tasks already, and their fields are updated"
    DELETED = "were deleted in Label Studio, and stay so"
    ANNOTATED = "came annotated"
    COPY = "are the same image as another"
    OURS = "are the workspace's own copies"
    TOO_LARGE = "are too large to upload, and are left out"


class Intake(dict[Fate, list[str]]):
    """The images' names, by what became of them."""

    @property
    def added(self) -> int:
        return len(self.get(Fate.ADDED, ()))

    def __str__(self) -> str:
        """A line on each fate but the first."""
        total, named = sum(map(len, self.values())), (Fate.COPY, Fate.DELETED, Fate.TOO_LARGE)
        return "".join(
            f"{len(names):,} of the {total:,} images {fate}"
            + f", such as {printable(names[0])}" * (fate in named)
            + f". To add them, {RAISE_THE_LIMIT}, and run this again" * (fate is Fate.TOO_LARGE)
            + ".\n"
            for fate, names in self.items()
            if fate is not Fate.ADDED
        )


def add_images(
    sync: Sync, ledger: ProjectLedger, samples: Sequence[Sample], *, annotated: bool = False
) -> Intake:
    """Make a task of each image that is not yet one and did not come annotated; update the others.

    With `annotated`, each sample's shapes become its task's annotation.
    """
    workspace, intake, seen = sync.workspace, Intake(), set[str]()
    if ours := [sample.name for sample in samples if workspace.holds(sample.image)]:
        intake[Fate.OURS] = ours
        samples = [sample for sample in samples if not workspace.holds(sample.image)]
    crowded = next((sample for sample in samples if len(sample.instances) > 1), None)
    if crowded and not read_layout(ledger.project.config).several:
        raise LandfitError(f"{crowded.name} has several boxes, which needs a project made with --several.")
    with workspace.lock(f"intake-{ledger.id}"):
        ledger = sync.catch_up(ledger)  # It finds the tasks of an earlier run that was cut short.
        if workspace.has_own_studio:
            allow_local_files(sync, ledger)
        path = sync.studio.public_path()
        for start, end in pairwise([0, *range(FIRST_TASKS, len(samples), TASKS_AT_ONCE), len(samples)]):
            new = []
            for sample, (file, stored) in zip(
                samples[start:end], keep_all(workspace, samples[start:end]), strict=True
            ):
                fate = Fate.COPY if file.key in seen else _meet(sync, ledger, sample, file, path)
                seen.add(file.key)
                if fate is Fate.ADDED:
                    new.append((sample, file, stored))
                else:
                    intake.setdefault(fate, []).append(file.name)
            addresses = addresses_of(sync, ledger, [stored for _, _, stored in new])
            for _, file, stored in new:
                intake.setdefault(Fate.ADDED if stored in addresses else Fate.TOO_LARGE, []).append(file.name)
            ready = [(each, file, path + addresses[name]) for each, file, name in new if name in addresses]
            _import(sync, ledger, ready, annotated)
            if new or Fate.UPDATED in intake:
                ledger = sync.catch_up(ledger, thorough=False)
        ledger.retry_unfitted()  # A file that was missing or damaged may have been mended.
    return intake


def _meet(sync: Sync, ledger: ProjectLedger, sample: Sample, file: KeptFile, path: str) -> Fate:
    """If the image is a task already, give that the user's changed fields, and Label Studio's `path`."""
    task_id = ledger.tasks.with_key(file.key)
    if task_id is None or (task := ledger.tasks.get(task_id)) is None:
        return Fate.ANNOTATED if ledger.labels.get(f"file-{file.digest}") else Fate.ADDED
    if ledger.tasks.state(task_id).state is State.DELETED:
        return Fate.DELETED
    before = ledger.tasks.given(file.key)
    image_field = read_layout(ledger.project.config).field
    ours = (FILE, KEY, image_field)
    given = {
        name: value
        for name, value in _fields(sample).items()
        if before.get(name) != value and name not in ours
    }
    changes = {name: value for name, value in given.items() if task.data.get(name, "") != value}
    if key_of(task) and (address := under(path, task.address)) != task.address:
        changes[image_field] = address
    if changes:
        sync.studio.call("PATCH", f"/api/tasks/{task_id}/", {"data": task.data | changes})
    if given:
        with ledger.db.transaction(durable=False):
            ledger.tasks.save_given(file.key, before | given)
    return Fate.UPDATED if changes else Fate.KNOWN


def _import(
    sync: Sync, ledger: ProjectLedger, new: Sequence[tuple[Sample, KeptFile, str]], annotated: bool
) -> None:
    """Each image comes with its address."""
    with ledger.db.transaction():
        for sample, file, _ in new:
            ledger.tasks.save_given(file.key, _fields(sample))
    import_tasks(sync.studio, ledger.id, dict(enumerate(_task(ledger, *each, annotated) for each in new)))


def _fields(sample: Sample) -> dict[str, str]:
    boxes = [instance.box for instance in sample.instances if instance.box]
    return {**sample.fields, **({BOXES: json.dumps(boxes)} if boxes else {})}


def _task(ledger: ProjectLedger, sample: Sample, file: KeptFile, address: str, annotated: bool) -> Json:
    layout = read_layout(ledger.project.config)
    data = {**_fields(sample), FILE: file.name, KEY: file.key, layout.field: address}
    if not annotated:
        return {"data": data}
    size = image_size(sample.image)
    result = present(sample.instances, ledger.project.scheme, size, layout)
    return {"data": data, "annotations": [{"result": result}]}
