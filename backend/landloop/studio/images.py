"""Each task's image, as a readable file in the store."""

import hashlib
import threading
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from landfit.errors import ImageError
from landfit.images import image_size, is_dicom, load_image, png_copy
from landloop.errors import ImageUnavailableError, StudioError
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger
from landloop.loop.records import Task
from landloop.loop.states import FitRequested, State
from landloop.settings import allowed_hosts
from landloop.studio.client import Studio
from landloop.studio.downloads import download
from landloop.studio.names import key_of, name_of, safe_name

AHEAD = 6
"""Downloads at once, as many as a browser makes."""
FIRST_PAUSE, LONGEST_PAUSE = 5.0, 600.0
"""Seconds until an image whose server was in trouble is asked for again. They double with each failure."""
SAME_PICTURE = 0.99
"""The least correlation between the thumbnails of two copies of one picture."""
MEND = "Mend the file and add it again, or mark the task unusable."


class _Stored(NamedTuple):
    image: str
    size: tuple[int, int]


class _Retry(NamedTuple):
    due: float
    pause: float


class TaskImages:
    def __init__(self, store: Store, studio: Studio) -> None:
        self._store = store
        self._studio = studio

    def ensure(self, ledger: ProjectLedger, task: Task) -> Task:
        """The task with its `image` and `size`. Raises `ImageError` if the image can't be had or read."""
        if task.image and task.fetched_from == task.address and self._store.path(task.image).exists():
            return task
        image, size = self._obtain(ledger, task)
        ledger.record_image(task, image, size, replaced=self._is_another(task, _Stored(image, size)))
        now = ledger.tasks.get(task.id) or task
        return replace(now, address=task.address, fetched_from=task.address, image=image, size=size)

    def _is_another(self, task: Task, new: _Stored) -> bool:
        """Whether a task's new image is another picture than its last, and not a resized copy."""
        if not task.size or (new.image, new.size) == (task.image, task.size):
            return False
        return is_another_picture(
            self._store.path(task.image), task.size, self._store.path(new.image), new.size
        )

    def _obtain(self, ledger: ProjectLedger, task: Task) -> _Stored:
        return self._fetch(task)

    def _fetch(self, task: Task) -> _Stored:
        """Our own copy, or an earlier download, or a new one."""
        downloads = f"downloads/{hashlib.sha256(task.address.encode()).hexdigest()[:20]}"
        key = key_of(task)
        if image := (key and self._store.only_file(f"images/{key}")) or self._store.only_file(downloads):
            return _Stored(image, _checked_size(self._store.path(image)))
        content = download(self._studio, task.id, task.address, allowed_hosts())
        stored = _Stored(f"{downloads}/{safe_name(name_of(task))}", _checked_size(content))
        self._store.write(
            stored.image, png_copy(content) if is_dicom(content) else content
        )  # No patient fields.
        return stored


def is_another_picture(old: Path, old_size: tuple[int, int], new: Path, new_size: tuple[int, int]) -> bool:
    if abs(old_size[0] * new_size[1] / old_size[1] - new_size[0]) > 0.01 * new_size[0] + 1:
        return True
    try:
        before, now = _thumbnail(old), _thumbnail(new)
    except ImageError:  # The old one is gone.
        return False
    return bool(before @ now < SAME_PICTURE * np.linalg.norm(before) * np.linalg.norm(now))


def _thumbnail(image: Path) -> NDArray[np.float64]:
    pixels = np.array(Image.fromarray(load_image(image)).resize((32, 32)), np.float64).ravel()
    return pixels - float(pixels.mean())


def _checked_size(source: Path | bytes) -> tuple[int, int]:
    """Only decoding shows that a file is whole. People read the error, so it names no path of ours."""
    try:
        load_image(source, reduce=8)
    except ImageError as error:
        reason = str(error).replace(f" {source}", "") if isinstance(source, Path) else str(error)
        raise ImageError(f"{reason} {MEND}") from error
    return image_size(source)


class ImagesAhead(TaskImages):
    """The server's. It downloads ahead of a batch's fitting, and comes back to what it could not get."""

    def __init__(self, store: Store, studio: Studio) -> None:
        super().__init__(store, studio)
        self._lock = threading.Lock()
        self._started: dict[tuple[int, str], Future[_Stored]] = {}
        self._retries: dict[tuple[int, int], _Retry] = {}
        """By project and task. A server that starts asks for every failed task again, so none is stored."""

    def ensure(self, ledger: ProjectLedger, task: Task) -> Task:
        try:
            return super().ensure(ledger, task)
        except ImageUnavailableError as error:
            with self._lock:
                last = self._retries.get((ledger.id, task.id))
                pause = max(2 * last.pause if last else FIRST_PAUSE, error.retry_after or 0)
                pause = min(pause, LONGEST_PAUSE)
                self._retries[ledger.id, task.id] = _Retry(time.monotonic() + pause, pause)
            raise

    def retry(self, ledger: ProjectLedger) -> bool:
        """Ask again for one image whose server was in trouble. Once that answers, its task is fitted."""
        with self._lock:
            waiting = ((each.due, key[1]) for key, each in self._retries.items() if key[0] == ledger.id)
            due, task_id = min(waiting, default=(float("inf"), 0))
        if due > time.monotonic():
            return False
        task = ledger.tasks.get(task_id)
        try:
            if task and ledger.tasks.state(task_id).state is not State.DELETED:
                self.ensure(ledger, task)
        except ImageUnavailableError:
            return True
        except ImageError:  # Fitting meets this error too, and puts it in place of the last.
            pass
        ledger.tasks.apply(task_id, FitRequested())
        with self._lock:
            del self._retries[ledger.id, task_id]
        return True

    def _obtain(self, ledger: ProjectLedger, task: Task) -> _Stored:
        line = {
            (each.id, each.address): each
            for each in ledger.tasks.get_all(
                ledger.tasks.in_state(State.FITTING, limit=AHEAD, after=task.id - 1)
            )
            if each.fetched_from != each.address
        }
        if (task.id, task.address) not in line:
            return self._fetch(task)
        with self._lock:
            self._started = {key: self._started.get(key) or self._start(each) for key, each in line.items()}
            fetching = self._started.pop((task.id, task.address))
        try:
            return fetching.result()
        except StudioError:  # Label Studio is away, so the others have failed too.
            with self._lock:
                self._started = {}
            raise

    def _start(self, task: Task) -> Future[_Stored]:
        fetching: Future[_Stored] = Future()

        def fetch() -> None:
            try:
                fetching.set_result(self._fetch(task))
            except Exception as error:
                fetching.set_exception(error)

        # Not in a pool, whose threads would hold up the exit for as long as a host keeps silent.
        threading.Thread(target=fetch, name="download", daemon=True).start()
        return fetching
