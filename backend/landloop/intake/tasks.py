"""Adding images to a project as tasks."""

import json
from collections.abc import Sequence

from landfit.errors import LandfitError
from landfit.formats.regions import to_regions
from landfit.images import image_size
from landfit.records import Sample
from landloop.intake.addresses import addresses_of, allow_local_files
from landloop.intake.files import keep_all
from landloop.ledger import Book
from landloop.ledger.ledger import KeptFile
from landloop.studio.client import Json
from landloop.studio.config import read_layout
from landloop.studio.names import BOXES, FILE, KEY
from landloop.studio.sync import Sync

TASKS_AT_ONCE = 2000


def add_images(sync: Sync, book: Book, samples: Sequence[Sample], *, annotated: bool = False) -> int:
    """Make a task of each image that is not yet one and did not come annotated. Returns how many.

    With `annotated`, each sample's shapes become its task's annotation.
    """
    workspace = sync.workspace
    samples = [sample for sample in samples if not workspace.holds(sample.image)]
    crowded = next((sample for sample in samples if len(sample.instances) > 1), None)
    if crowded and not read_layout(book.project.config).several:
        raise LandfitError(f"{crowded.name} has several boxes, which needs a project made with --several.")
    with workspace.lock(f"intake-{book.id}"):
        book = sync.catch_up(book)  # It finds the tasks of an earlier run that was cut short.
        if workspace.has_own_studio:
            allow_local_files(sync, book)
        new = {
            file.key: (sample, file, stored)
            for sample, (file, stored) in zip(samples, keep_all(workspace, samples), strict=True)
            if not book.tasks.has_key(file.key) and not book.labels.has(f"file-{file.digest}")
        }
        waiting = list(new.values())
        for start in range(0, len(waiting), TASKS_AT_ONCE):
            batch = waiting[start : start + TASKS_AT_ONCE]
            addresses = addresses_of(sync, book, [stored for _, _, stored in batch])
            tasks = [
                _task(book, sample, file, addresses[stored], annotated) for sample, file, stored in batch
            ]
            sync.studio.call("POST", f"/api/projects/{book.id}/import", tasks)
            book = sync.catch_up(book, thorough=False)
        book.tasks.make_due()  # A file that was missing or damaged may have been mended.
    return len(new)


def _task(book: Book, sample: Sample, file: KeptFile, address: str, annotated: bool) -> Json:
    layout = read_layout(book.project.config)
    data = {**sample.fields, FILE: file.name, KEY: file.key, layout.field: address}
    if boxes := [instance.box for instance in sample.instances if instance.box]:
        data[BOXES] = json.dumps(boxes)
    if not annotated:
        return {"data": data}
    size = image_size(sample.image)
    result = to_regions(sample.instances, book.project.scheme, size, tags=layout.tags, boxes=layout.several)
    return {"data": data, "annotations": [{"result": result}]}
