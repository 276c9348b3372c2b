"""Taking in another model's predictions, as the first fits of their images' tasks."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from landfit.errors import ImageError
from landfit.fitting.threads import in_parallel
from landfit.formats.common.instances import gather, without_unused_points
from landfit.formats.common.report import Report
from landfit.images import image_size
from landfit.records import Dataset, Sample
from landfit.text import counted
from landfit.video.paths import file_of, frame_of
from landloop.engine.external import digest_of, entry_for
from landloop.intake.options import ProjectOptions
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger
from landloop.ledger.external import ExternalEntry
from landloop.ledger.models import ModelEntry
from landloop.loop.external import name_parts
from landloop.loop.records import Scope, Size, Task
from landloop.loop.states import OPEN, Edited
from landloop.studio.config import read_layout
from landloop.studio.names import name_of
from landloop.studio.sync import Sync

log = logging.getLogger(__name__)


@contextmanager
def adding_predictions(sync: Sync, ledger: ProjectLedger, options: ProjectOptions) -> Iterator[None]:
    """Round the adding of tasks, so that none is fitted without them, and all count in the summary."""
    dataset = options.predicted(ledger.project.scheme)
    if dataset is None or options.predictions is None:
        yield
        return
    store = sync.workspace.store
    add_predictions(store, ledger, dataset, options.predictions.resolve().name)
    yield
    log.warning("%s", match_tasks(store, sync.catch_up(ledger, thorough=False)))


def add_predictions(store: Store, ledger: ProjectLedger, dataset: Dataset, source: str) -> None:
    """They replace earlier ones for the same images, also on the tasks that nobody has reviewed."""
    samples = gather(without_unused_points(dataset).samples, by_fields=False)
    digests = in_parallel(digest_of, files := list({s.image for s in samples if not frame_of(s.image)}))
    keys, size_of = dict(zip(files, digests, strict=True)), _sizes()
    entries: dict[str, ExternalEntry] = {}
    for sample in samples:
        size = size_of(sample.image)
        key = (size and keys.get(sample.image)) or str(sample.image)
        if key not in entries or not entries[key].instances:  # Of an image's copies, the first with points.
            entries[key] = _entry(sample, key, size, source)
    _save(store, ledger, list(entries.values()))


def match_tasks(store: Store, ledger: ProjectLedger) -> Report:
    """Say which of the unreviewed tasks have predictions. Those that two tasks could claim go to neither."""
    report, claims = Report(), defaultdict[str, list[tuple[ExternalEntry, Task]]](list)
    tasks, several = (
        ledger.tasks.get_all(ledger.tasks.in_state(*OPEN)),
        read_layout(ledger.project.config).several,
    )
    for task in tasks:
        if (entry := entry_for(store, ledger, task)) and entry.instances:
            claims[entry.key].append((entry, task))
        else:
            report.add("Tasks with none, which get Landloop's own fit", name_of(task))
    unclear, matched = [], 0
    for rivals in claims.values():
        entry = rivals[0][0]
        if entry.size is None and len({task.address for _, task in rivals}) > 1:
            unclear.append(replace(entry, instances=()))
            report.add("Names that fit several tasks, left out (see --image-folder)", Path(entry.path).name)
            continue
        matched += len(rivals)
        for _, task in rivals if len(entry.instances) > 1 and not several else ():
            report.add("Tasks that take one of several objects (see --several)", name_of(task))
    _save(store, ledger, unclear)
    report.heading = f"There are predictions for {matched:,} of {counted(len(tasks), 'unreviewed task')}."
    if spare := ledger.external.count() - (len(claims) - len(unclear)):
        report.add("Predictions for other images, kept in case they become tasks", "", spare)
    return report


def _entry(sample: Sample, key: str, size: Size | None, source: str) -> ExternalEntry:
    instances = tuple(
        each.replace(id="", placed=np.zeros_like(each.placed), score=each.overall_confidence, source=source)
        for each in sample.instances
        if each.known.any()
    )
    name = name_parts(sample.name or sample.image.name, sample.fields)
    return ExternalEntry(key, str(sample.image), name, size, instances)


def _sizes() -> Callable[[Path], Size | None]:
    """A video is asked once for all its frames."""
    sizes: dict[Path, Size | None] = {}

    def size_of(image: Path) -> Size | None:
        if (file := file_of(image)) not in sizes:
            try:
                sizes[file] = image_size(image)
            except ImageError:
                sizes[file] = None
        return sizes[file]

    return size_of


def _save(store: Store, ledger: ProjectLedger, entries: Sequence[ExternalEntry]) -> None:
    """A change starts a generation, so that Label Studio asks again for the tasks that it opens."""
    with ledger.db.transaction():
        generation = ledger.models.generation() + 1
        if not sum(ledger.external.save(entry, generation) for entry in entries):
            return
        ledger.models.add_generation(ModelEntry(Scope.EXTERNAL, ""))

    def is_affected(task: Task) -> bool:
        entry = entry_for(store, ledger, task)
        return entry is not None and entry.generation == generation

    affected = [task.id for task in ledger.tasks.get_all(ledger.tasks.in_state(*OPEN)) if is_affected(task)]
    with ledger.db.transaction():
        ledger.tasks.apply_all(
            (each for each in affected if ledger.tasks.state(each).state in OPEN), Edited()
        )
