"""The backend behind both front doors, our Flask app and the `label-studio-ml` plugin."""

import itertools
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, cast

from landfit.errors import LandfitError
from landloop import settings
from landloop.engine import Engine
from landloop.engine.requeue import GRACE_SECONDS
from landloop.engine.training import training_state
from landloop.jobs.queues import open_queue
from landloop.ledger import ProjectLedger, ProjectSettings
from landloop.loop.records import Scope
from landloop.loop.states import Published, State
from landloop.service.current_studio import CurrentStudio
from landloop.service.fitting_ahead import FittingAhead
from landloop.service.monitor import Monitor
from landloop.service.periodic import PeriodicTask, PeriodicThread
from landloop.service.polling import Polling
from landloop.service.pruning import prune_caches, prune_exports, prune_models
from landloop.studio.client import Json, Studio
from landloop.studio.config import read_layout
from landloop.studio.images import ImagesAhead
from landloop.studio.queue import QueueWriter
from landloop.studio.results import as_json
from landloop.studio.sync import Sync
from landloop.studio.tool import StudioTool
from landloop.workspace import Workspace

FIRST_MODEL_SECONDS = 30
HOUSEKEEPING_SECONDS = 2.0
_NEED_A_CLOSER_LOOK = ("TASKS_DELETED", "PROJECT_UPDATED", "START_TRAINING")

log = logging.getLogger(__name__)


def _grace() -> float:
    return settings.number("LANDLOOP_GRACE_SECONDS", GRACE_SECONDS)


class Service:
    def __init__(self, workspace: Workspace, redis_url: str) -> None:
        settings.check()
        workspace.remember(settings=settings.changeable())
        self.workspace = workspace
        self._settings = settings.changeable()
        self.studio = cast(Studio, CurrentStudio(workspace))
        self.sync = Sync(workspace, self.studio)
        self.queue = open_queue(workspace.store, redis_url)
        self.writer = writer = QueueWriter(self.sync)
        images = ImagesAhead(workspace.store, self.studio)
        self.engine = Engine(workspace.store, self.queue, images, StudioTool(self.sync, writer), _grace())
        self._polling = Polling(self.sync)
        self._ahead = FittingAhead(self.engine.predictor)
        self._own_name = f"landloop-{workspace.store.id}"
        self._adopting = threading.Lock()
        self._strangers: set[int] = set()
        self._stopped = threading.Event()
        self._monitor = Monitor(workspace, self.studio, redis_url, self._stopped)
        # Slow work has threads of its own, so that it never holds up a returning task.
        groups: list[dict[str, PeriodicTask]] = [
            {"reading Label Studio": self._polling.tick},
            {"refitting": self.engine.refitting.tick, "requeueing": self.engine.requeue.tick},
            {"training": self.engine.training.tick},
            {"training the detector": self.engine.detecting.tick},
            {"pre-labelling": self.engine.prelabelling.tick},
            {"fitting ahead": self._ahead.tick},
            {"downloading again": images.retry},
            {
                "publishing": writer.publish,
                "ranking": writer.extend_head,
                "writing notes": writer.write_notes,
            },
        ]
        self._threads: list[PeriodicThread] = []
        for ticks in groups:
            self.add_periodic(ticks)

    def add_periodic(self, ticks: dict[str, PeriodicTask]) -> None:
        """Before `running`: more work for each project, on a thread of its own."""
        self._threads.append(PeriodicThread(self.workspace.ledger, ticks, self._monitor, self._stopped))

    @contextmanager
    def running(self) -> Iterator[None]:
        self._retry_unfitted()  # What failed may have been mended while we were away.
        housekeeper = threading.Thread(target=self._keep_house, name="housekeeping", daemon=True)
        threads = (*self._monitor.threads, *self._threads, housekeeper)
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            for thread in threads:
                thread.join(timeout=1)  # Whatever a thread was doing is safe to cut short.
            with suppress(sqlite3.Error):
                self.workspace.ledger.stop_beating()

    def _retry_unfitted(self) -> None:
        for ledger in self.workspace.ledger.ledgers():
            ledger.retry_unfitted()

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
        if ledger.project.settings.removed or self._monitor.is_gone(project):
            # These tasks are another project's, or a backup's, and must not mix with the work that we keep.
            raise LandfitError(
                f"Project {project} is not served; run `landloop connect --project {project}`."
            )
        # If Label Studio asks for a finished task it may have lost the work, so look before it writes.
        doubtful = [
            task for task in tasks if ledger.tasks.state(task).state in (State.DELETED, State.FINISHED)
        ]
        ledger = self.sync.refresh(ledger, doubtful)
        if len(tasks) == 1 and not from_table:  # Browsing the table shows nobody to have moved on.
            self.engine.requeue.presence[ledger.id].saw_opened(tasks[0], ledger.db.now())
            self._ahead.saw_opened(ledger, tasks[0])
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
            if not any(each["model_version"] == self._own_name for each in backends):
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

    def _follow_settings(self) -> None:
        """Take up those that `connect` has passed on."""
        if (given := self.workspace.access.settings) != self._settings:
            self._settings = given
            settings.overrides.update(given)
            self.engine.requeue.grace = _grace()
            self._retry_unfitted()  # Their host may be allowed now.

    def _keep_house(self) -> None:
        for turn in itertools.count():
            try:
                self._follow_settings()
                for project in list(self._strangers):
                    with suppress(LandfitError):
                        self._adopt(project)
                    self._strangers.discard(project)
                if turn % 15 == 0:
                    prune_models(self.workspace.store, self.workspace.ledger)
                if turn % 150 == 0:
                    prune_caches(self.workspace.store, self.workspace.ledger)
                    prune_exports(self.workspace.exports)
            except Exception as error:
                log.warning("Housekeeping failed: %s", error)
            if self._stopped.wait(HOUSEKEEPING_SECONDS):
                return
