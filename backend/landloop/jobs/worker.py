"""The RQ worker. It does not fork, so its kernels and models stay loaded from job to job."""

import logging
import os
import signal
import sys
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from redis import Redis, RedisError
from rq import SimpleWorker
from rq.serializers import JSONSerializer

from landloop.jobs.queues import PRESENCE_SECONDS, connect, presence_key, rq_queues
from landloop.jobs.running import run_job
from landloop.jobs.store import Store

RETRY_SECONDS = 2.0

log = logging.getLogger(__name__)


def perform(job: str) -> dict[str, Any]:
    """What RQ calls. Each worker may have the store at another path."""
    return run_job(Store(Path(os.environ["LANDLOOP_STORE"])), job, threaded=True)


def work(store: Store, redis_url: str) -> None:
    """Take jobs until told to stop, and outlast any restart of Redis."""
    os.environ["LANDLOOP_STORE"] = str(store.root)
    os.nice(10)  # On a shared machine, whoever is waiting for a task comes first.
    redis = connect(redis_url)
    while not _work_a_while(store, redis):
        log.warning("Redis can't be reached; trying again.")
        for each in (signal.SIGINT, signal.SIGTERM):  # RQ's handlers belong to the worker that has gone.
            signal.signal(each, lambda *_: sys.exit(0))
        time.sleep(RETRY_SECONDS)


def _work_a_while(store: Store, redis: Redis) -> bool:
    """True if the worker was told to stop, and False if it lost Redis."""
    name, stopped, worker = uuid.uuid4().hex, threading.Event(), None
    with suppress(RedisError), ExitStack() as stack:
        stack.callback(stopped.set)
        worker = SimpleWorker(
            list(rq_queues(store, redis).values()), name, connection=redis, serializer=JSONSerializer
        )
        worker.max_connection_wait_time = RETRY_SECONDS
        threading.Thread(
            target=_report, args=(redis, presence_key(store), name, stopped), daemon=True
        ).start()
        worker.work()
    return worker is not None and worker._shutdown_requested_date is not None


def _report(redis: Redis, key: str, name: str, stopped: threading.Event) -> None:
    """Tell the server that this worker is alive, which RQ does not do in mid-job."""
    while not stopped.is_set():
        with suppress(RedisError):
            clock: Any = redis.time()
            redis.zadd(key, {name: clock[0]})
            redis.zremrangebyscore(key, 0, clock[0] - PRESENCE_SECONDS)
        stopped.wait(PRESENCE_SECONDS / 5)
