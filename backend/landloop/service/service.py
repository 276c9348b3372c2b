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
from landloop.engine.requeue import GRACE_SECONDS
from landloop.engine.training import training_state
from landloop.jobs.queues import open_queue
from landloop.ledger import ProjectLedger, ProjectSettings
from landloop.ledger.ledger import HEARTBEAT_SECONDS
from landloop.loop.records import Scope
from landloop.loop.states import Published, State
from landloop.service.periodic import PeriodicTask, PeriodicThread
from landloop.service.polling import Polling
from landloop.service.pruning import cache_bytes, prune_caches, prune_models
from landloop.settings import number
from landloop.studio.client import Json
from landloop.studio.config import read_layout
from landloop.studio.images import ImagesAhead
from landloop.studio.queue import QueueWriter
from landloop.studio.results import as_json
from landloop.studio.sync import Sync
from landloop.studio.tool import StudioTool
from landloop.workspace import Workspace

FIRST_MODEL_SECONDS = 30
_NEED_A_CLOSER_LOOK = ("TASKS_DELETED", "PROJECT_UPDATED", "START_TRAINING")

log = logging.getLogger(__name__)


class Service:
    def __init__(self, workspace: Workspace, redis_url: str, *, names_itself: bool = True) -> None:
        """`names_itself` is False where `/setup` is answered for us, so that `version` is never asked."""
        cache_bytes()  # A bad setting shows now, and not at the first pruning.
        self.workspace = workspace
        self.studio = workspace.studio()
        self.sync = Sync(workspace, self.studio)
        self.queue = open_queue(workspace.store, redis_url)
        self.writer = writer = QueueWriter(self.sync)
        images, grace = (
            ImagesAhead(workspace.store, self.studio),
            number("LANDLOOP_GRACE_SECONDS", GRACE_SECONDS),
        )
        self.engine = Engine(workspace.store, self.queue, images, StudioTool(self.sync, writer), grace)
        self._polling = Polling(self.sync)
        self._own_name = f"landloop-{workspace.store.id}"
        self._names_itself = names_itself
        self._adopting = threading.Lock()
        self._strangers: set[int] = set()
        self._stopped = threading.Event()
        # Slow work has threads of its own, so that it never holds up a returning task.
        groups: list[dict[str, PeriodicTask]] = [
            {"reading Label Studio": self._polling.tick},
            {"refitting": self.engine.refitting.tick, "requeueing": self.engine.requeue.tick},
            {"training": self.engine.training.tick},
            {"training the detector": self.engine.detecting.tick},
            {"pre-labelling": self.engine.prelabelling.tick},
            {
                "publishing": writer.publish,
                "ranking": writer.extend_head,
                "writing notes": writer.write_notes,
            },
        ]
        self._threads = [PeriodicThread(self.workspace.ledger, ticks, self._stopped) for ticks in groups]

    def add_periodic(self, ticks: dict[str, PeriodicTask]) -> None:
        """Before `running`: more work for each project, on a thread of its own."""
        self._threads.append(PeriodicThread(self.workspace.ledger, ticks, self._stopped))

    @contextmanager
    def running(self) -> Iterator[None]:
        for ledger in map(self.workspace.ledger.of, self.workspace.ledger.project_ids()):
            ledger.retry_unfitted()  # What failed may have been mended while we were away.
        housekeeper = threading.Thread(target=self._keep_house, name="housekeeping", daemon=True)
        for thread in (*self._threads, housekeeper):
            thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            for thread in (*self._threads, housekeeper):
                thread.join(timeout=1)  # Whatever a thread was doing is safe to cut short.
            with suppress(sqlite3.Error):
                self.workspace.ledger.stop_beating()

    def version(self, project: int, config: str = "") -> str:
        """What `/setup` answers. It waits for nothing."""
        ledger = self.workspace.ledger.find(project)
        if ledger is None:
            if config:
                read_layout(config)
            self.nudge(project)
            return self._own_name
        if config and config != ledger.project.config:
            self._polling.nudge(project, thorough=True)
        return ledger.models.version()

    def nudge(self, project: int, event: str = "") -> None:
        """Something may have changed. Anyone can say so, so it only makes us read Label Studio sooner."""
        if project not in self.workspace.ledger.project_ids():
            if len(self._strangers) < 100:
                self._strangers.add(project)
            return
        if event == "PROJECT_UPDATED":
            self.workspace.webhook_probe.unlink(missing_ok=True)
        if event == "ANNOTATION_CREATED":
            self.engine.requeue.presence[project].saw_submitted(self.workspace.ledger.db.now())
        self._polling.nudge(project, thorough=event in _NEED_A_CLOSER_LOOK, train=event == "START_TRAINING")
        self._threads[0].wake.set()

    def predict(self, project: int, tasks: Sequence[int], *, from_table: bool = False) -> list[Any]:
        """One entry for each task: its prediction, or an empty list if it has none.

        Only the ids are taken from the request. What a task holds is read from Label Studio.
        """
        ledger = self.workspace.ledger.find(project) or self._adopt(project)
        # If Label Studio asks for a finished task it may have lost the work, so look before it writes.
        doubtful = [
            task for task in tasks if ledger.tasks.state(task).state in (State.DELETED, State.FINISHED)
        ]
        ledger = self.sync.refresh(ledger, doubtful)
        if len(tasks) == 1 and not from_table:  # Browsing the table shows nobody to have moved on.
            self.engine.requeue.presence[ledger.id].saw_opened(tasks[0], ledger.db.now())
        if not ledger.models.generation():
            ledger = self._await_first_model(ledger)
        return [self._prediction(ledger, task) or [] for task in tasks]

    def _await_first_model(self, ledger: ProjectLedger) -> ProjectLedger:
        """After a project's first submission, a few seconds' wait saves placing every point again."""
        ledger = self.sync.catch_up(ledger, thorough=False)
        deadline = time.monotonic() + FIRST_MODEL_SECONDS
        while not ledger.models.generation() and time.monotonic() < deadline:
            state = training_state(ledger)
            if (
                not state.labels
                or state.failures
                or not self.workspace.ledger.workers()
                or self._stopped.wait(0.1)
            ):
                break
        return ledger

    def _prediction(self, ledger: ProjectLedger, task_id: int) -> Json | None:
        if (known := ledger.tasks.get(task_id)) is None:
            return None
        try:
            task, prediction = self.engine.predictor.current(ledger, known)
            if prediction.instances and prediction.scope is not Scope.TEMPLATE:
                with ledger.db.transaction(durable=False):
                    ledger.tasks.apply(task_id, Published())
        except (LandfitError, OSError, sqlite3.OperationalError) as error:
            # As on a full disk, or with a damaged model. An older fit is better than none.
            if (older := ledger.predictions.current(task_id)) is None:
                raise
            log.warning("Task %s opens with an older fit: %s", task_id, error)
            task, prediction = known, older
        made = as_json(ledger, task, prediction, ledger.models.version())
        return made if made["result"] else None

    def _adopt(self, project: int) -> ProjectLedger:
        """Take on a project to which someone has attached us in Label Studio's settings."""
        with self._adopting:
            if ledger := self.workspace.ledger.find(project):
                return ledger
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
            ledger = self.workspace.ledger.save_project(
                project, found["title"], read_layout(config).scheme(), config, ProjectSettings()
            )
            log.info("Now serving project %s.", project)
            return self.sync.read_project(ledger)

    def _keep_house(self) -> None:
        for turn in itertools.count():
            try:
                workers = 0
                with suppress(RedisError):
                    workers = self.queue.workers()
                self.workspace.ledger.beat(workers)
                for project in list(self._strangers):
                    with suppress(LandfitError):
                        self._adopt(project)
                    self._strangers.discard(project)
                if turn % 15 == 0:
                    prune_models(self.workspace.store, self.workspace.ledger)
                if turn % 150 == 0:
                    prune_caches(self.workspace.store, self.workspace.ledger)
            except Exception as error:
                log.warning("Housekeeping failed: %s", error)
            if self._stopped.wait(HEARTBEAT_SECONDS):
                return
