"""Keeping the store's caches, old models and the pages' exports within bounds."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from landfit.system import when_free
from landloop.jobs.manifests import QueueName, manifest_name
from landloop.jobs.store import Store
from landloop.ledger import Ledger
from landloop.settings import number

MODELS_KEPT = 2
CACHE_GIGABYTES = 5.0
YOUNG_SECONDS = 60
"""A file this new may belong to a job that is about to be sent."""
ORPHAN_SECONDS = 2 * 3600
"""A model that the ledger does not know may be the result of a job that is still running."""
EXPORT_SECONDS = 3600


def cache_bytes() -> float:
    return number("LANDLOOP_CACHE_GB", CACHE_GIGABYTES) * 2**30


def prune_models(store: Store, whole: Ledger) -> None:
    """Keep the newest versions of each model, and the manifests of running jobs."""
    recorded: set[str] = set()
    in_use = _held_by_jobs(store, whole)
    for ledger in whole.ledgers() + whole.ledgers(removed=True):
        recorded.update(ledger.models.files())  # Read first, so that a model recorded meanwhile is safe.
        in_use.update(ledger.models.files(MODELS_KEPT))
    for file, stat in _files([*store.path("models").glob("*"), *store.path("manifests").glob("*")]):
        name = file.relative_to(store.root).as_posix()
        orphan = name.startswith("models/") and name not in recorded
        if name not in in_use and time.time() - stat.st_mtime > (ORPHAN_SECONDS if orphan else YOUNG_SECONDS):
            when_free(file.unlink, missing_ok=True)


def prune_caches(store: Store, whole: Ledger) -> None:
    """Drop the downloads and crops that were used longest ago. Both come back when they are needed."""
    room = cache_bytes()
    files = _files([*store.path("downloads").glob("*/*"), *store.crops.rglob("*")])
    in_use = _held_by_jobs(store, whole)
    for file, stat in sorted(files, key=lambda each: -max(each[1].st_atime, each[1].st_mtime)):
        room -= stat.st_size
        folder = file.parent.relative_to(store.root).as_posix()
        if room < 0 and time.time() - stat.st_mtime > YOUNG_SECONDS and folder not in in_use:
            when_free(file.unlink, missing_ok=True)
            if folder.startswith("downloads/"):
                with suppress(OSError):
                    file.parent.rmdir()


def prune_exports(folder: Path) -> None:
    for file, stat in _files(folder.glob("*.zip")):
        if time.time() - stat.st_mtime > EXPORT_SECONDS:
            file.unlink(missing_ok=True)


def _held_by_jobs(store: Store, whole: Ledger) -> set[str]:
    """The manifests of running jobs, with the models and the folders of downloads that they name."""
    held = set()
    for ledger in whole.ledgers():
        for name in (
            manifest_name(job.id) for queue_name in QueueName for job in ledger.jobs.running(queue_name)
        ):
            with suppress(FileNotFoundError):
                manifest = store.path(name).read_text("utf-8")
                held |= {name, *re.findall(r'"((?:models|downloads)/\w+)', manifest)}
    return held


def _files(paths: Iterable[Path]) -> list[tuple[Path, os.stat_result]]:
    found = []
    for path in paths:
        with suppress(FileNotFoundError):
            if path.is_file():
                found.append((path, path.stat()))
    return found
