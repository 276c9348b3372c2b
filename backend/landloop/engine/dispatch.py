"""Sending jobs out and taking their results in. A job that is lost is simply planned again."""

import logging
import uuid
from collections.abc import Callable
from typing import Any

from landfit.system import when_free
from landloop.jobs.manifests import MANIFEST, Manifest, QueueName, manifest_name
from landloop.jobs.queues import Ending, JobQueue
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, store: Store, queue: JobQueue) -> None:
        self._store = store
        self.queue = queue

    def submit(self, ledger: ProjectLedger, queue_name: QueueName, manifest: Manifest) -> None:
        job = f"{queue_name}-{uuid.uuid4().hex}"
        self._store.write(manifest_name(job), manifest.model_dump_json().encode())
        self.queue.put(queue_name, job)
        ledger.jobs.add(job, queue_name)

    def collect(
        self,
        ledger: ProjectLedger,
        queue_name: QueueName,
        record: Callable[[ProjectLedger, Any, Ending], None],
    ) -> bool:
        """Pass each job's manifest and ending to `record`, once. True if any job ended."""
        ended = False
        for job in ledger.jobs.running(queue_name):
            if (ending := self.queue.ending(job.id)) is None:
                continue
            file = self._store.path(manifest_name(job.id))
            manifest = MANIFEST.validate_json(file.read_bytes()) if file.exists() else None
            with ledger.db.transaction():
                if manifest and manifest.scheme == ledger.project.scheme:
                    record(ledger, manifest, ending)
                ledger.jobs.end(job.id, ending.state, ending.reason)
            if ending.reason:
                log.warning("Project %s: a %s job ended badly: %s", ledger.id, queue_name, ending.reason)
            self.queue.forget(job.id)
            when_free(file.unlink, missing_ok=True)
            ended = True
        return ended
