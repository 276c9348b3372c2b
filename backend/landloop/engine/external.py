"""Finding what another model has predicted for a task."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from landfit.errors import ImageError
from landfit.images import image_size
from landfit.records import Box
from landloop.jobs.store import Store
from landloop.ledger import Ledger, ProjectLedger
from landloop.ledger.external import ExternalEntry
from landloop.ledger.project import zoomed
from landloop.loop.external import name_parts, shared_parts
from landloop.loop.records import Instances, Size, Task
from landloop.studio.images import is_another_picture
from landloop.studio.names import key_of, name_of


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
    fetched = task.image if task.fetched_from == task.address else ""
    image = store.path(stored) if (stored := fetched or (key and store.only_file(f"images/{key}"))) else None
    digests = {file.digest for file in Ledger(ledger.db).files_with_key(key)} if key else set()
    found = ledger.external.with_keys(digests or ([digest_of(image)] if image else []))
    newest = max((each.generation for each in found), default=0)

    name = name_parts(name_of(task), task.data)
    namesakes = [each for each in ledger.external.with_stem(name[0]) if each.generation > newest]
    namesakes = [each for each in namesakes if _may_be(each, name, image)]
    ranks = [(shared_parts(name, each.name), each.generation) for each in namesakes]
    if ranks and ranks.count(max(ranks)) == 1:
        return namesakes[ranks.index(max(ranks))]
    return max(found, key=lambda each: each.generation, default=None)


def _may_be(entry: ExternalEntry, name: tuple[str, ...], image: Path | None) -> bool:
    if not shared_parts(name, entry.name):
        return False
    return not (image and entry.size and _differ(Path(entry.path), entry.size, image))


@lru_cache(maxsize=256)
def _differ(predicted: Path, size: Size, image: Path) -> bool:
    with suppress(ImageError):  # The task fails for that by itself.
        return is_another_picture(predicted, size, image, image_size(image))
    return False


def digest_of(file: Path) -> str:
    """Empty if it can't be read."""
    with suppress(OSError, ValueError), file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""
