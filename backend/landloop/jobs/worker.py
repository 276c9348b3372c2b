"""The RQ worker. It does not fork, so its kernels and models stay loaded from job to job."""

import logging
import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from redis import Redis, RedisError
from rq import SimpleWorker, get_current_job
from rq.serializers import JSONSerializer
from rq.timeouts import TimerDeathPenalty

from landfit.system import STOP_SIGNALS, WAIT_SECONDS, lower_process_priority, lower_thread_priority
from landloop.jobs.manifests import QueueName
from landloop.jobs.queues import QUICK, REPORT_SECONDS, SLOW, Presence, connect, rq_queues
from landloop.jobs.running import run_job
from landloop.jobs.store import Store

RETRY_SECONDS = 2.0

log = logging.getLogger(__name__)
_in_hand: set[str] = set()
"""The jobs that this process is running."""


def perform(job: str) -> dict[str, Any]:
    """What RQ calls. Each worker may have the store at another path."""
    store, current = Store(Path(os.environ["LANDLOOP_STORE"])), get_current_job()
    assert current, "Only RQ calls this."
    _in_hand.add(job)
    try:
        with suppress(RedisError):
            Presence(store, current.connection, "jobs").report([job])
        return run_job(store, job, threaded=True)
    finally:
        _in_hand.discard(job)


def work(store: Store, redis_url: str) -> None:
    """Take jobs until told to stop, and outlast any restart of Redis."""
    os.environ["LANDLOOP_STORE"] = str(store.root)
    lower_process_priority()  # On a shared machine, whoever is waiting for a task comes first.
    redis, name = connect(redis_url), uuid.uuid4().hex
    threading.Thread(target=_keep_reporting, args=(store, redis, name), daemon=True).start()
    threading.Thread(target=_work_slowly, args=(store, redis, name), daemon=True).start()
    while not _work_a_while(_Worker, QUICK, store, redis, name):
        log.warning("Redis can't be reached; trying again.")
        for each in STOP_SIGNALS:  # RQ's handlers belong to the worker that has gone.
            signal.signal(each, lambda *_: sys.exit(0))
        time.sleep(RETRY_SECONDS)


class _Worker(SimpleWorker):
    @property
    def dequeue_timeout(self) -> int:
        """RQ's own is nearly seven minutes: the socket would time out first, and could drop a job."""
        return WAIT_SECONDS


class _ThreadWorker(_Worker):
    """Signals belong to the main thread."""

    death_penalty_class = TimerDeathPenalty

    def _install_signal_handlers(self) -> None:
        pass


def _work_slowly(store: Store, redis: Redis, name: str) -> None:
    lower_thread_priority()
    while not _work_a_while(_ThreadWorker, SLOW, store, redis, name):
        time.sleep(RETRY_SECONDS)


def _work_a_while(
    kind: type[SimpleWorker], names: Sequence[QueueName], store: Store, redis: Redis, process: str
) -> bool:
    """True if the worker was told to stop, and False if it lost Redis."""
    worker, queues = None, [rq_queues(store, redis)[name] for name in names]
    with suppress(RedisError):
        worker = kind(queues, f"{process}-{uuid.uuid4().hex}", connection=redis, serializer=JSONSerializer)
        worker.max_connection_wait_time = RETRY_SECONDS
        worker.work()
    return worker is not None and worker._shutdown_requested_date is not None


def report(store: Store, redis: Redis, name: str) -> None:
    """Tell the server that this worker is alive, and which jobs it has."""
    Presence(store, redis, "workers").report([name])
    Presence(store, redis, "jobs").report(_in_hand.copy())


def _keep_reporting(store: Store, redis: Redis, name: str) -> None:
    while True:
        with suppress(RedisError):
            report(store, redis, name)
        time.sleep(REPORT_SECONDS)
