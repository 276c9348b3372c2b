"""Adding images to a project as tasks."""

import json
from collections.abc import Sequence
from itertools import pairwise

from landfit.errors import LandfitError
from landfit.formats.regions import to_regions
from landfit.images import image_size
from landfit.records import Sample
from landloop.intake.addresses import addresses_of, allow_local_files
from landloop.intake.files import keep_all
from landloop.ledger import ProjectLedger
from landloop.ledger.ledger import KeptFile
from landloop.studio.client import Json
from landloop.studio.config import read_layout
from landloop.studio.names import BOXES, FILE, KEY
from landloop.studio.sync import Sync

FIRST_TASKS, TASKS_AT_ONCE = 300, 2000
"""The first import is small, so that fitting starts while the rest are copied."""


def add_images(
    sync: Sync, ledger: ProjectLedger, samples: Sequence[Sample], *, annotated: bool = False
) -> int:
    """Make a task of each image that is not yet one and did not come annotated. Returns how many.

    With `annotated`, each sample's shapes become its task's annotation.
    """
    workspace = sync.workspace
    samples = [sample for sample in samples if not workspace.holds(sample.image)]
    crowded = next((sample for sample in samples if len(sample.instances) > 1), None)
    if crowded and not read_layout(ledger.project.config).several:
        raise LandfitError(f"{crowded.name} has several boxes, which needs a project made with --several.")
    with workspace.lock(f"intake-{ledger.id}"):
        ledger = sync.catch_up(ledger)  # It finds the tasks of an earlier run that was cut short.
        if workspace.has_own_studio:
            allow_local_files(sync, ledger)
        added = 0
        for start, end in pairwise([0, *range(FIRST_TASKS, len(samples), TASKS_AT_ONCE), len(samples)]):
            if count := _import(sync, ledger, samples[start:end], annotated):
                ledger = sync.catch_up(ledger, thorough=False)
                added += count
        ledger.retry_unfitted()  # A file that was missing or damaged may have been mended.
    return added


def _import(sync: Sync, ledger: ProjectLedger, samples: Sequence[Sample], annotated: bool) -> int:
    new = {
        file.key: (sample, file, stored)
        for sample, (file, stored) in zip(samples, keep_all(sync.workspace, samples), strict=True)
        if not ledger.tasks.with_key(file.key) and not ledger.labels.get(f"file-{file.digest}")
    }.values()
    if new:
        addresses = addresses_of(sync, ledger, [stored for _, _, stored in new])
        tasks = [_task(ledger, sample, file, addresses[stored], annotated) for sample, file, stored in new]
        sync.studio.call("POST", f"/api/projects/{ledger.id}/import", tasks)
    return len(new)


def _task(ledger: ProjectLedger, sample: Sample, file: KeptFile, address: str, annotated: bool) -> Json:
    layout = read_layout(ledger.project.config)
    data = {**sample.fields, FILE: file.name, KEY: file.key, layout.field: address}
    if boxes := [instance.box for instance in sample.instances if instance.box]:
        data[BOXES] = json.dumps(boxes)
    if not annotated:
        return {"data": data}
    size = image_size(sample.image)
    result = to_regions(sample.instances, ledger.project.scheme, size, tags=layout.tags, boxes=layout.several)
    return {"data": data, "annotations": [{"result": result}]}
