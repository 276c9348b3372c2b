"""Where jobs wait for a worker: RQ on Redis, or one thread of this process."""

import itertools
import logging
import queue
import threading
from dataclasses import dataclass, field
from typing import Any, Protocol

from redis import Redis
from rq import Queue
from rq.exceptions import NoSuchJobError
from rq.job import Job, JobStatus
from rq.serializers import JSONSerializer

from landfit.errors import LandfitError
from landloop.jobs.manifests import QueueName
from landloop.jobs.store import Store

JOB_TIMEOUT_SECONDS = 3600
RESULT_SECONDS = 600
PRESENCE_SECONDS = 8
"""A worker that has not reported for this long is gone, and so is its job."""
QUICK, SLOW = (QueueName.REFIT, QueueName.TRAIN, QueueName.BATCH), (QueueName.DETECTOR,)
"""The queues of a worker's two threads."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ending:
    state: str
    """done, failed or lost"""
    result: dict[str, Any] = field(default_factory=dict)
    reason: str = ""


LOST = Ending("lost", reason="The job was lost with its worker or its queue.")


class JobQueue(Protocol):
    def put(self, queue_name: QueueName, job: str) -> None: ...

    def ending(self, job: str) -> Ending | None:
        """None while the job waits or runs."""

    def forget(self, job: str) -> None: ...

    def workers(self) -> int: ...


def connect(url: str) -> Redis:
    try:
        return Redis.from_url(url, socket_connect_timeout=5, socket_timeout=10)
    except ValueError:
        raise LandfitError("REDIS_URL must start with redis://, rediss:// or unix://.") from None


def rq_queues(store: Store, redis: Redis) -> dict[QueueName, Queue]:
    """Named for the store, so that workspaces can share a Redis."""
    return {
        queue_name: Queue(f"landloop-{store.id}-{queue_name}", redis, serializer=JSONSerializer)
        for queue_name in QueueName
    }


def presence_key(store: Store) -> str:
    """Of a sorted set of workers' names, scored by when each last reported."""
    return f"landloop:{store.id}:workers"


class RedisQueue:
    def __init__(self, store: Store, url: str) -> None:
        self._store = store
        self._redis = connect(url)
        self._queues = rq_queues(store, self._redis)
        self._unclaimed_since: dict[str, float] = {}

    def put(self, queue_name: QueueName, job: str) -> None:
        self._queues[queue_name].enqueue(
            "landloop.jobs.worker.perform",
            job,
            job_id=job,
            job_timeout=JOB_TIMEOUT_SECONDS,
            result_ttl=RESULT_SECONDS,
            failure_ttl=RESULT_SECONDS,
        )

    def ending(self, job: str) -> Ending | None:
        present = self._present()
        try:
            found = Job.fetch(job, self._redis, serializer=JSONSerializer)
        except NoSuchJobError:
            return LOST
        status = found.get_status(refresh=False)
        if status in (JobStatus.FINISHED, JobStatus.FAILED) and (result := found.latest_result()):
            if status is JobStatus.FINISHED:
                return Ending("done", result.return_value or {})
            last_line = (result.exc_string or "").strip().rpartition("\n")[2]
            return Ending("failed", reason=last_line.split(": ", 1)[-1] or "The worker gave no reason.")
        running = status is JobStatus.STARTED and (found.worker_name or "").partition("-")[0] in present
        if running or (status is JobStatus.QUEUED and found.get_position() is not None):
            self.forget(job)
            return None
        # It is being picked up, or its worker has yet to report to a restarted Redis; unless that lasts.
        now = self._now()
        return LOST if now - self._unclaimed_since.setdefault(job, now) > PRESENCE_SECONDS / 2 else None

    def forget(self, job: str) -> None:
        self._unclaimed_since.pop(job, None)  # Redis drops the job itself when its result expires.

    def workers(self) -> int:
        return len(self._present())

    def _now(self) -> float:
        clock: Any = self._redis.time()
        return float(clock[0])

    def _present(self) -> list[str]:
        names: Any = self._redis.zrangebyscore(
            presence_key(self._store), self._now() - PRESENCE_SECONDS, "+inf"
        )
        return [name.decode() for name in names]


class InlineQueue:
    """Runs each job at once, in the caller's thread."""

    _threaded = False

    def __init__(self, store: Store) -> None:
        self._store = store
        self._endings: dict[str, Ending | None] = {}

    def put(self, queue_name: QueueName, job: str) -> None:
        self._run(job)

    def _run(self, job: str) -> None:
        from landloop.jobs.running import run_job

        try:
            self._endings[job] = Ending("done", run_job(self._store, job, threaded=self._threaded))
        except Exception as error:
            if threading.main_thread().is_alive():  # Otherwise it was only cut short.
                log.warning("A job failed: %s", error, exc_info=not isinstance(error, LandfitError | OSError))
            self._endings[job] = Ending("failed", reason=str(error))

    def ending(self, job: str) -> Ending | None:
        return self._endings.get(job, LOST)

    def forget(self, job: str) -> None:
        self._endings.pop(job, None)

    def workers(self) -> int:
        return 1


class ThreadQueue(InlineQueue):
    """For a machine with no Redis: the same jobs, most urgent first, on background threads as in a worker."""

    _threaded = True

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._waiting: dict[QueueName, queue.PriorityQueue[tuple[int, int, str]]] = {}
        self._turns = itertools.count()
        for names in (QUICK, SLOW):
            self._waiting |= dict.fromkeys(names, queue.PriorityQueue())
            threading.Thread(target=self._work, args=(names[0],), name="jobs", daemon=True).start()

    def put(self, queue_name: QueueName, job: str) -> None:
        self._endings[job] = None
        self._waiting[queue_name].put((list(QueueName).index(queue_name), next(self._turns), job))

    def _work(self, queue_name: QueueName) -> None:
        while True:
            self._run(self._waiting[queue_name].get()[2])


def open_queue(store: Store, redis_url: str) -> JobQueue:
    if redis_url:
        return RedisQueue(store, redis_url)
    log.warning("There is no Redis, so jobs run on a background thread of this process.")
    return ThreadQueue(store)
