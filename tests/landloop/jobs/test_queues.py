"""The queues, and real workers on a real Redis."""

import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
from redis import Redis

from landfit.errors import LandfitError
from landfit.schemes import load_scheme
from landloop.jobs import queues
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
        worker = stack.enter_context(landloop.running("worker", "--store", mounted))
        assert is_fitted(ending(queue, "batch")) and is_fitted(queue.ending("refit")) and queue.workers() == 1
        assert "No such file" in queue.ending("missing").reason
        log = worker.log.read_text()
        assert log.index("('refit')") < log.index("('missing')") < log.index("('batch')")
        assert not landloop.workspace.exists()

        redis.stop()
        redis.start()
        redis.wait_until(Path(redis.url.removeprefix("unix://")).exists, 30)
        queue = RedisQueue(store, redis.url)
        assert queue.ending("batch") is LOST
        send(queue, store, "after")
        assert is_fitted(ending(queue, "after"))

        redis.stop()
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(30) == 0
        redis.start()
        worker.log.write_text("")  # RQ logs a traceback for each job that fails.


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
