"""The queues, and real workers on a real Redis."""

import signal
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from redis import Redis, RedisError
from rq.serializers import JSONSerializer

from landfit.errors import LandfitError
from landfit.schemes import load_scheme
from landloop.jobs import queues, worker
from landloop.jobs.manifests import FitManifest, FitOrder, FitResults, QueueName, manifest_name
from landloop.jobs.queues import LOST, RedisQueue, ThreadQueue
from landloop.jobs.store import Store
from support.servers import Landloop, running_redis, wait_for


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store", create=True)


def send(queue, store, job, queue_name=QueueName.BATCH):
    order = FitOrder(task=1, revision=0, image="", size=(100, 100), choice=None)
    manifest = FitManifest(scheme=load_scheme("face68"), orders=[order])
    store.write(manifest_name(job), manifest.model_dump_json().encode())
    queue.put(queue_name, job)


def ending(queue, job):
    return wait_for(lambda: queue.ending(job), job)


def is_fitted(found):
    return FitResults.model_validate(found.result).results[0].instances[0].known.all()


def start_again(redis):
    redis.start()
    redis.wait_until(Path(redis.url.removeprefix("unix://")).exists, 30)

    def answers():
        with suppress(RedisError):  # It may be loading what it saved.
            return Redis.from_url(redis.url).dbsize() >= 0

    wait_for(answers, "Redis")


def test_without_redis_a_thread_runs_the_jobs(store):
    queue = ThreadQueue(store)
    queue.put(QueueName.TRAIN, "missing")
    send(queue, store, "fit")
    assert ending(queue, "missing").state == "failed" and is_fitted(ending(queue, "fit"))
    assert queue.ending("unknown") is LOST


def test_a_worker_needs_only_the_store_and_outlasts_redis(store, tmp_path):
    (mounted := tmp_path / "mounted").symlink_to(store.root)
    with ExitStack() as stack:
        redis = stack.enter_context(running_redis())
        queue = RedisQueue(store, redis.url)
        send(queue, store, "batch")
        send(queue, store, "refit", QueueName.REFIT)
        queue.put(QueueName.TRAIN, "missing")
        assert (queue.ending("batch"), queue.workers()) == (None, 0)

        landloop = Landloop(tmp_path, REDIS_URL=redis.url)
        process = stack.enter_context(landloop.running("worker", "--store", mounted))
        assert is_fitted(ending(queue, "batch")) and is_fitted(queue.ending("refit")) and queue.workers() == 1
        assert "No such file" in queue.ending("missing").reason
        log = process.log.read_text()
        assert log.index("('refit')") < log.index("('missing')") < log.index("('batch')")
        assert not landloop.workspace.exists()

        redis.stop()
        start_again(redis)
        queue = RedisQueue(store, redis.url)
        send(queue, store, "after")
        assert is_fitted(ending(queue, "after"))

        redis.stop()
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
        redis.start()
        process.log.write_text("")  # RQ logs a traceback for each job that fails.


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("ends_in_the_outage", [True, False])
def test_a_job_is_lost_in_a_restart_of_redis_only_if_its_result_is(
    store, monkeypatch, saved, ends_in_the_outage
):
    """The test holds the job, moves the clock and makes the worker's reports."""
    started, may_end, clock = threading.Event(), threading.Event(), [1000.0]

    def held(*_, **__):
        started.set()
        may_end.wait(60)
        return {"answer": 42}

    def work():
        with suppress(RedisError):
            waiting = [queues.rq_queues(store, connection)[QueueName.TRAIN]]
            worker._ThreadWorker(waiting, connection=connection, serializer=JSONSerializer).work(burst=True)

    def after(seconds):
        clock[0] += seconds
        return queue.ending("long")

    monkeypatch.setattr(worker, "run_job", held)
    monkeypatch.setattr(worker._ThreadWorker, "subscribe", lambda _: None)  # Its thread would outlive Redis.
    monkeypatch.setattr(queues, "_now", lambda redis: clock[0])
    monkeypatch.setenv("LANDLOOP_STORE", str(store.root))
    with running_redis() as redis:
        queue, connection = RedisQueue(store, redis.url), queues.connect(redis.url)
        queue.put(QueueName.TRAIN, "long")
        (working := threading.Thread(target=work, daemon=True)).start()
        assert started.wait(60) and after(0) is None
        assert after(queues.PRESENCE_SECONDS + 1) is None  # A report is overdue as the outage begins.
        if saved:
            connection.save()
        redis.stop()
        with pytest.raises(RedisError):
            after(60)
        if ends_in_the_outage:
            may_end.set()
            working.join(60)
        start_again(redis)

        assert after(0) is None and after(queues.REPORT_SECONDS) is None
        worker.report(store, connection, "alive")
        if ends_in_the_outage:
            assert after(queues.PRESENCE_SECONDS / 2) is LOST and queue.workers() == 1
        else:
            assert after(queues.PRESENCE_SECONDS / 2) is None and after(1) is None
            may_end.set()
            working.join(60)
            assert after(0).result == {"answer": 42}


@pytest.mark.parametrize("kind", [worker._Worker, worker._ThreadWorker])
def test_an_idle_worker_asks_again_before_its_socket_times_out(store, redis_url, kind):
    connection = queues.connect(redis_url)
    patience = connection.get_connection_kwargs()["socket_timeout"]  # RQ raises it only for new sockets.
    assert (
        kind(queues.rq_queues(store, connection).values(), connection=connection).dequeue_timeout < patience
    )


def test_a_job_that_left_the_queue_and_never_started_is_lost(store, redis_url, monkeypatch):
    queue = RedisQueue(store, redis_url)
    send(queue, store, "taken")
    queues.rq_queues(store, Redis.from_url(redis_url))[QueueName.BATCH].pop_job_id()
    assert queue.ending("taken") is None
    monkeypatch.setattr(queues, "PRESENCE_SECONDS", 0)
    assert ending(queue, "taken") is LOST


def test_bad_settings_and_a_damaged_store_get_a_sentence(store, tmp_path):
    with pytest.raises(LandfitError, match="REDIS_URL must start"):
        RedisQueue(store, "localhost")
    with pytest.raises(LandfitError, match="not a workspace's store"):
        Store(tmp_path)
    store.write("models/cut", b"PK\x03\x04")
    with pytest.raises(LandfitError, match="is damaged"):
        store.model("models/cut")
    for label, sentence in ((b"", "is damaged"), (b'{"format": 2}', "upgrade")):
        store.write("store.json", label)
        with pytest.raises(LandfitError, match=sentence):
            Store(store.root)
