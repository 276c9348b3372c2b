"""Where jobs wait for a worker: RQ on Redis, or one thread of this process."""

import itertools
import logging
import queue
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from redis import Redis, RedisError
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
REPORT_SECONDS = PRESENCE_SECONDS / 5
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


def connect(url: str, seconds: float = 10) -> Redis:
    try:
        return Redis.from_url(url, socket_connect_timeout=5, socket_timeout=seconds)
    except ValueError:
        raise LandfitError("REDIS_URL must start with redis://, rediss:// or unix://.") from None


def rq_queues(store: Store, redis: Redis) -> dict[QueueName, Queue]:
    """Named for the store, so that workspaces can share a Redis."""
    return {
        queue_name: Queue(f"landloop-{store.id}-{queue_name}", redis, serializer=JSONSerializer)
        for queue_name in QueueName
    }


class Presence:
    """The workers, or the jobs in their hands, each with when it was last reported.

    RQ itself says nothing in mid-job, and what it has said is gone or stale once Redis has restarted.
    """

    def __init__(self, store: Store, redis: Redis, of: Literal["workers", "jobs"]) -> None:
        self._redis = redis
        self._key = f"landloop:{store.id}:{of}"

    def report(self, names: Iterable[str]) -> None:
        now = _now(self._redis)
        if scores := dict.fromkeys(names, now):
            self._redis.zadd(self._key, scores)
        self._redis.zremrangebyscore(self._key, 0, now - PRESENCE_SECONDS)

    def names(self, within: float = PRESENCE_SECONDS) -> list[str]:
        names: Any = self._redis.zrangebyscore(self._key, _now(self._redis) - within, "+inf")
        return [name.decode() for name in names]


def _now(redis: Redis) -> float:
    """By Redis's clock, which all machines share."""
    clock: Any = redis.time()
    return float(clock[0] + clock[1] / 1e6)


class RedisQueue:
    def __init__(self, store: Store, url: str, seconds: float = 10) -> None:
        """`seconds` is how long to wait for an answer."""
        self._store = store
        self._redis = connect(url, seconds)
        self._queues = rq_queues(store, self._redis)
        self._workers, self._running = (Presence(store, self._redis, of) for of in ("workers", "jobs"))
        self._unclaimed_since: dict[str, float] = {}

    @property
    def address(self) -> str:
        """Without the password."""
        place = self._redis.get_connection_kwargs()
        return str(place.get("path") or f"{place.get('host', 'localhost')}:{place.get('port', 6379)}")

    def check_writable(self) -> None:
        """A Redis that is out of memory or disk, or is a replica, still answers reads."""
        self._redis.set(f"landloop:{self._store.id}:probe", 1, ex=1)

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
        try:
            return self._ending(job)
        except RedisError:
            self._unclaimed_since.clear()  # No worker can report during an outage, so that does not count.
            raise

    def _ending(self, job: str) -> Ending | None:
        claimed = job in self._running.names()
        with suppress(NoSuchJobError):  # If Redis has lost a running job, its result still arrives.
            found = Job.fetch(job, self._redis, serializer=JSONSerializer)
            status = found.get_status(refresh=False)
            if status in (JobStatus.FINISHED, JobStatus.FAILED) and (result := found.latest_result()):
                if status is JobStatus.FINISHED:
                    return Ending("done", result.return_value or {})
                last_line = (result.exc_string or "").strip().rpartition("\n")[2]
                return Ending("failed", reason=last_line.split(": ", 1)[-1] or "The worker gave no reason.")
            claimed |= status is JobStatus.QUEUED and found.get_position() is not None
        if claimed:
            self.forget(job)
            return None
        # It is being picked up, or its worker has yet to report to a restarted Redis; unless that lasts.
        now = _now(self._redis)
        return LOST if now - self._unclaimed_since.setdefault(job, now) > PRESENCE_SECONDS / 2 else None

    def forget(self, job: str) -> None:
        self._unclaimed_since.pop(job, None)  # Redis drops the job itself when its result expires.

    def workers(self, within: float = PRESENCE_SECONDS) -> int:
        """How many have reported in the last seconds."""
        return len(self._workers.names(within))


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
