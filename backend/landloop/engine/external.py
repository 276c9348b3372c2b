"""Finding what another model has predicted for a task."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from landfit.errors import ImageError
from landfit.images import image_size, open_file
from landfit.records import Box
from landfit.video.paths import frame_of
from landloop.jobs.store import Store
from landloop.ledger import Ledger, ProjectLedger
from landloop.ledger.external import ExternalEntry
from landloop.ledger.project import zoomed
from landloop.loop.external import name_parts, shared_parts
from landloop.loop.records import Instances, Size, Task
from landloop.studio.images import is_another_picture
from landloop.studio.names import key_of, name_of

REMEMBERED = 4096
"""Comparisons of images. Each holds for one generation, since the user's file may change."""


def predicted_for(store: Store, ledger: ProjectLedger, task: Task) -> Instances:
    """In the pixels of the task's image, which has been fetched. Those wholly outside it are left out."""
    if not task.size or (entry := entry_for(store, ledger, task)) is None:
        return ()
    instances = entry.instances
    if entry.size not in (None, task.size):
        instances = tuple(zoomed(each, np.divide(task.size, entry.size or 1)) for each in instances)
    return tuple(
        each for each in instances if each.known.any() and Box.around(each.shape).touches(*task.size)
    )


def entry_for(store: Store, ledger: ProjectLedger, task: Task) -> ExternalEntry | None:
    """The latest for the same content, or for the same name unless that is known to be another picture."""
    if not ledger.external.exist():
        return None
    key = key_of(task)
    files = Ledger(ledger.db).files_with_key(key) if key else []
    stored = (task.fetched_from == task.address and task.image) or (key and store.only_file(f"images/{key}"))
    image = store.path(stored) if stored else None
    digests = {file.digest for file in files} or {digest_of(image) if image else ""}
    found = ledger.external.with_keys({*digests, *(file.path for file in files if frame_of(file.path))})
    name, newest = name_parts(name_of(task), task.data), max((each.generation for each in found), default=0)

    def may_be(entry: ExternalEntry) -> bool:
        if entry.size is None or image is None:
            return True
        if frame_of(entry.path) and any(frame_of(file.path) for file in files):
            return _frame_digest(Path(entry.path), entry.generation) in digests  # Two takes look alike.
        return not _differ(Path(entry.path), entry.size, image, entry.generation)

    namesakes = list(filter(may_be, ledger.external.namesakes(name, newest)))
    ranks = [(shared_parts(name, each.name), each.generation) for each in namesakes]
    if ranks and ranks.count(max(ranks)) == 1:
        return namesakes[ranks.index(max(ranks))]
    return max(found, key=lambda each: each.generation, default=None)


@lru_cache(maxsize=REMEMBERED)
def _differ(predicted: Path, size: Size, image: Path, generation: int) -> bool:
    with suppress(ImageError):  # The task fails for that by itself.
        return is_another_picture(predicted, size, image, image_size(image))
    return False


@lru_cache(maxsize=REMEMBERED)
def _frame_digest(frame: Path, generation: int) -> str:
    return digest_of(frame)


def digest_of(image: Path) -> str:
    """Empty if it can't be read."""
    with suppress(OSError, ValueError, ImageError), open_file(image) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""
