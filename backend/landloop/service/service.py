"""The backend behind both front doors, our Flask app and the `label-studio-ml` plugin."""

import itertools
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from redis import RedisError

from landfit.errors import LandfitError
from landloop.engine import Engine
from landloop.engine.training import learning
from landloop.jobs.queues import open_queue
from landloop.ledger import Book, ProjectSettings
from landloop.ledger.ledger import PULSE_SECONDS
from landloop.loop.records import Kind
from landloop.service.duties import Duty, DutyThread
from landloop.service.polling import Polling
from landloop.service.pruning import cache_bytes, prune_caches, prune_models
from landloop.studio.client import Json
from landloop.studio.config import read_layout
from landloop.studio.images import ImagesAhead
from landloop.studio.queue import QueueWriter
from landloop.studio.requeue import Requeueing
from landloop.studio.results import prediction
from landloop.studio.sync import Sync
from landloop.workspace import Workspace

FIRST_MODEL_SECONDS = 30
_NEED_A_CLOSER_LOOK = ("TASKS_DELETED", "PROJECT_UPDATED", "START_TRAINING")

log = logging.getLogger(__name__)


class Service:
    def __init__(self, workspace: Workspace, redis_url: str, *, names_itself: bool = True) -> None:
        """`names_itself` is False where `/setup` is answered for us, so that `version` is never asked."""
        cache_bytes()  # A bad setting shows now, and not at the first pruning.
        self.workspace = workspace
        self.ledger = workspace.ledger
        self.studio = workspace.studio()
        self.sync = Sync(workspace, self.studio)
        self.queue = open_queue(workspace.store, redis_url)
        self.engine = Engine(workspace.store, self.queue, ImagesAhead(workspace.store, self.studio))
        self.writer = writer = QueueWriter(self.sync)
        self._polling = Polling(self.sync)
        self._requeueing = Requeueing(self.sync, writer)
        self._own_name = f"landloop-{workspace.store.id}"
        self._names_itself = names_itself
        self._adopting = threading.Lock()
        self._strangers: set[int] = set()
        self._stopped = threading.Event()
        # Slow work has threads of its own, so that it never holds up a returning task.
        groups: list[dict[str, Duty]] = [
            {"reading Label Studio": self._polling.tick},
            {"refitting": self.engine.refitting.tick, "requeueing": self._requeueing.tick},
            {"training": self.engine.training.tick},
            {"pre-labelling": self.engine.prelabelling.tick},
            {
                "publishing": writer.publish,
                "ranking": writer.extend_head,
                "writing notes": writer.write_notes,
            },
        ]
        self._threads = [DutyThread(self.ledger, duties, self._stopped) for duties in groups]

    def add_duties(self, duties: dict[str, Duty]) -> None:
        """Before `running`: more work for each project, on a thread of its own."""
        self._threads.append(DutyThread(self.ledger, duties, self._stopped))

    @contextmanager
    def running(self) -> Iterator[None]:
        for book in map(self.ledger.book, self.ledger.project_ids()):
            book.tasks.make_due()  # What failed may have been mended while we were away.
        housekeeper = threading.Thread(target=self._keep_house, name="housekeeping", daemon=True)
        for thread in (*self._threads, housekeeper):
            thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            for thread in (*self._threads, housekeeper):
                thread.join(timeout=1)  # Whatever a duty was doing is safe to cut short.
            with suppress(sqlite3.Error):
                self.ledger.stop_beating()

    def version(self, project: int, config: str = "") -> str:
        """What `/setup` answers. It waits for nothing."""
        book = self.ledger.find(project)
        if book is None:
            if config:
                read_layout(config)
            self.nudge(project)
            return self._own_name
        if config and config != book.project.config:
            self._polling.nudge(project, thorough=True)
        return book.models.version()

    def nudge(self, project: int, event: str = "") -> None:
        """Something may have changed. Anyone can say so, so it only makes us read Label Studio sooner."""
        if project not in self.ledger.project_ids():
            if len(self._strangers) < 100:
                self._strangers.add(project)
            return
        if event == "PROJECT_UPDATED":
            self.workspace.knock.unlink(missing_ok=True)
        if event == "ANNOTATION_CREATED":
            self._requeueing.traffic[project].saw_submitted(self.ledger.db.now())
        self._polling.nudge(project, thorough=event in _NEED_A_CLOSER_LOOK, train=event == "START_TRAINING")
        self._threads[0].wake.set()

    def predict(self, project: int, tasks: Sequence[int], *, from_table: bool = False) -> list[Any]:
        """One entry for each task: its prediction, or an empty list if it has none.

        Only the ids are taken from the request. What a task holds is read from Label Studio.
        """
        book = self.ledger.find(project) or self._adopt(project)
        book = self.sync.refresh(book, [task for task in tasks if book.tasks.get(task) is None])
        if len(tasks) == 1 and not from_table:  # Browsing the table shows nobody to have moved on.
            self._requeueing.traffic[book.id].saw_opened(tasks[0], book.db.now())
        if not book.models.generation():
            book = self._await_first_model(book)
        return [self._prediction(book, task) or [] for task in tasks]

    def _await_first_model(self, book: Book) -> Book:
        """After a project's first submission, a few seconds' wait saves placing every point again."""
        book = self.sync.catch_up(book, thorough=False)
        deadline = time.monotonic() + FIRST_MODEL_SECONDS
        while not book.models.generation() and time.monotonic() < deadline:
            state = learning(book)
            if not state.labels or state.failures or not self.ledger.workers() or self._stopped.wait(0.1):
                break
        return book

    def _prediction(self, book: Book, task_id: int) -> Json | None:
        if (known := book.tasks.get(task_id)) is None:
            return None
        try:
            task, offer = self.engine.proposer.current(book, known)
            if offer.instances and offer.kind is not Kind.TEMPLATE:
                with book.db.transaction(durable=False):
                    book.tasks.set(task_id, published=1)
        except (LandfitError, OSError, sqlite3.OperationalError) as error:
            # As on a full disk, or with a damaged model. An older fit is better than none.
            if (older := book.offers.latest(task_id)) is None:
                raise
            log.warning("Task %s opens with an older fit: %s", task_id, error)
            task, offer = known, older
        made = prediction(book, task, offer, book.models.version())
        return made if made["result"] else None

    def _adopt(self, project: int) -> Book:
        """Take on a project to which someone has attached us in Label Studio's settings."""
        with self._adopting:
            if book := self.ledger.find(project):
                return book
            # Listing the backends calls each one's /setup, so ours answers with a name that no other has.
            backends = self.studio.call("GET", "/api/ml/", project=project)
            if not any(
                each["model_version"] == self._own_name or not self._names_itself for each in backends
            ):
                raise LandfitError(
                    f"Project {project} is not attached to this backend; run `landloop connect`."
                )
            found = self.studio.project(project)
            config = found["label_config"]
            book = self.ledger.save_project(
                project, found["title"], read_layout(config).scheme(), config, ProjectSettings()
            )
            log.info("Now serving project %s.", project)
            return self.sync.read_project(book)

    def _keep_house(self) -> None:
        for turn in itertools.count():
            try:
                workers = 0
                with suppress(RedisError):
                    workers = self.queue.workers()
                self.ledger.beat(workers)
                for project in list(self._strangers):
                    with suppress(LandfitError):
                        self._adopt(project)
                    self._strangers.discard(project)
                if turn % 15 == 0:
                    prune_models(self.workspace.store, self.ledger)
                if turn % 150 == 0:
                    prune_caches(self.workspace.store, self.ledger)
            except Exception as error:
                log.warning("Housekeeping failed: %s", error)
            if self._stopped.wait(PULSE_SECONDS):
                return
