"""The faults. Each strikes while a task is being reviewed, and none waits for the recovery."""

import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
from redis import Redis

from landloop.studio.client import answers
from support.servers import wait_for

BEFORE_DELETION = (
    "refitted",
    "refit recorded",
    "marker written",
    "refit posted",
    "note written",
    "posting recorded",
    "intent recorded",
)
REQUEUE_STEPS = (*BEFORE_DELETION, "deleted", "removal uncommitted")
SAVE_STEPS = (
    "save kept",
    "baseline recorded",
    "save read back",
    "old answer deleted",
    "work forgotten",
    "delivery uncommitted",
)


def kill_backend_in_requeue(step, rig, witness):
    sitting = witness.open_rejectable()
    rig.set_trap("kill", sitting.id, step)
    witness.review(sitting, "pin")
    with rig.sprung():
        pass


def kill_backend_at_random(rig, witness):
    sitting = witness.open()
    time.sleep(witness.random.uniform(0, 0.5))
    rig.process("serve").kill()
    witness.review(sitting)


def kill_backend_in_save(step, rig, witness):
    work = witness.start_correcting("finished" if step == "old answer deleted" else None)
    if work.task in witness.corrector.saves:  # The trap is for this save, and not for an earlier one.
        witness.corrector.wait_until_written()
    rig.set_trap("kill", work.task, step)
    witness.save(work)
    with rig.sprung():
        pass


def kill_backend_after_draft(rig, witness):
    """The draft stays through whatever faults follow, until its task is opened again."""
    witness.draft(witness.start_correcting("finished"))
    rig.process("serve").kill()


def edit_during_refit(rig, witness):
    sitting = witness.open_rejectable()
    rig.set_trap("pause", sitting.id, witness.random.choice(BEFORE_DELETION))
    witness.review(sitting, "pin")
    with rig.sprung():
        witness.edit(sitting, witness.random.choice(["pin", "correct"]))


def kill_worker_in_training(rig, witness):
    witness.review(witness.open(), "correct")
    rig.set_trap("kill", 0, "training")
    rig.start_training()
    with rig.sprung():
        pass


def fail_retrain(rig, witness):
    witness.review(witness.open(), "correct")
    rig.set_trap("fail", 0, "training")
    rig.start_training()
    with rig.sprung():
        ledger = rig.project.ledger
        wait_for(
            lambda: any("made to fail" in job.reason for job in ledger.jobs.failures("train")), "failure"
        )
    sitting = witness.open()
    assert sitting.fit.startswith(("project", "subset")), "The last good model no longer serves."
    witness.review(sitting)


@contextmanager
def detector_at(action, step, rig, witness):
    witness.review(witness.open(), "correct")
    rig.set_trap(action, 0, step)
    with rig.hurrying(), rig.sprung():
        yield


def strike_detector(action, step, rig, witness):
    with detector_at(action, step, rig, witness):
        pass


def strike_beside_detector(fault, rig, witness):
    """While the worker's second thread holds a detector's job, whose result it has yet to hand in."""
    with detector_at("pause", "detector trained", rig, witness):
        fault(rig, witness)


def flush_redis(rig, witness):
    witness.review(witness.open())
    rig.start_training()
    wait_for(lambda: rig.project.ledger.jobs.running("train") or witness.random.random() < 0.1, "a job")
    Redis.from_url(rig.redis.url).flushall()


def restart_redis(rig, witness):
    sitting = witness.open()
    rig.start_training()
    rig.redis.stop()
    witness.review(sitting)
    time.sleep(witness.random.uniform(0, 3))
    rig.redis.start()
    rig.redis.wait_until(Path(rig.redis.url.removeprefix("unix://")).exists, 30)


def stop_label_studio(rig, witness):
    work = witness.start_correcting("finished")
    witness.review(witness.open_rejectable(), "pin")
    time.sleep(witness.random.uniform(0, 2))
    rig.studio.stop()
    witness.save(work)
    rig.studio.start()
    rig.studio.wait_until(lambda: answers(rig.project.studio.url), 600)


def mistreat_webhooks(treatment, rig, witness):
    sitting = witness.open()
    rig.relay.held = []
    witness.review(sitting)
    witness.review(witness.open())
    held, rig.relay.held = rig.relay.held, None
    rig.relay.deliver(treatment(held))


def fill_disk(rig, witness):
    """With a limit of 0 on the size of their files, the system refuses the server's and worker's writes."""
    work, sitting = witness.start_correcting("finished"), witness.open()
    processes = [rig.process("serve"), rig.process("worker")]
    rig.start_training()
    time.sleep(witness.random.uniform(0, 1))
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
    witness.review(sitting)
    witness.annotator.next()
    assert not witness.corrector.attempt("PUT", f"/edits/{work.edit}", work.message()), (
        "It can't have kept that."
    )
    time.sleep(witness.random.uniform(0.5, 3))
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    witness.save(work)


BASIC = {
    **{f"backend killed: {step}": (partial(kill_backend_in_requeue, step), 3) for step in REQUEUE_STEPS},
    "backend killed at random": (kill_backend_at_random, 5),
    "backend killed: save posted": (partial(kill_backend_in_save, "save posted"), 3),
    "backend killed after a draft": (kill_backend_after_draft, 6),
    "edit during a refit": (edit_during_refit, 12),
    "worker killed in training": (kill_worker_in_training, 6),
    "retrain failed": (fail_retrain, 3),
    "Redis flushed": (flush_redis, 8),
    "Redis restarted": (restart_redis, 6),
    "Label Studio stopped": (stop_label_studio, 1),
    "webhooks dropped": (partial(mistreat_webhooks, lambda held: []), 6),
    "webhooks repeated": (partial(mistreat_webhooks, lambda held: held * 3), 6),
    "webhooks reordered": (partial(mistreat_webhooks, reversed), 6),
    "disk full": (fill_disk, 10),
}
"""Each with its weight in a long run."""
FAULTS = BASIC | {
    **{f"backend killed: {step}": (partial(kill_backend_in_save, step), 3) for step in SAVE_STEPS},
    "backend killed: detector uncommitted": (partial(strike_detector, "kill", "detector uncommitted"), 1),
    "worker killed in a detector's job": (partial(strike_detector, "kill", "detector job"), 1),
    "worker killed with a detector trained": (partial(strike_detector, "kill", "detector trained"), 0.5),
    "detector's job failed": (partial(strike_detector, "fail", "detector job"), 0.5),
    "Redis flushed in a detector's job": (partial(strike_beside_detector, flush_redis), 1),
    "Redis restarted in a detector's job": (partial(strike_beside_detector, restart_redis), 1),
}


def schedule(count, random):
    """Every fault once and the rest by weight, in a random order. With no count, only the basic ones."""
    once = FAULTS if count else BASIC
    weights = [weight for _, weight in FAULTS.values()]
    names = [*once, *random.choices(list(FAULTS), weights, k=max(0, count - len(once)))]
    random.shuffle(names)
    return names
