"""`launcher.py FOLDER COMMAND ...` runs a Landloop command with traps in it, and again whenever it dies.

A trap is a file in FOLDER named "<kill, pause or fail> <task> <step>". The process that reaches that step
renames it to "sprung". It restarts by forking, so that a fault costs no imports.
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

from landfit.errors import LandfitError
from landloop.cli.app import main
from landloop.engine import Predictor, Requeue
from landloop.jobs import running, worker  # noqa: F401 (So that no restart imports it.)
from landloop.launch import stack  # noqa: F401 (It imports the whole server.)
from landloop.ledger import ProjectLedger
from landloop.ledger.tasks import Tasks
from landloop.loop.states import Advanced, State
from landloop.studio.client import Studio
from landloop.studio.queue import QueueWriter

FOLDER = Path(sys.argv[1])
clearing = threading.local()


def sprung(action, task, step):
    try:
        (FOLDER / f"{action} {task} {step}").rename(FOLDER / "sprung")
    except FileNotFoundError:
        return False
    return True


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def reach(task, step):
    if "requeueing" not in threading.current_thread().name:
        return
    if sprung("kill", task, step):
        die()
    if sprung("pause", task, step):
        while (FOLDER / "sprung").exists():
            time.sleep(0.02)


def wrap(owner, name, before=None, after=None):
    original = getattr(owner, name)

    def wrapped(*arguments, **options):
        if before:
            before(*arguments)
        result = original(*arguments, **options)
        if after:
            after(*arguments)
        return result

    setattr(owner, name, wrapped)


def applied(_, task, event):
    if isinstance(event, Advanced):
        reach(task, "posting recorded" if event.state is State.POSTED else "intent recorded")


def training(*_):
    if sprung("kill", 0, "training"):
        threading.Timer(0.01, die).start()
    if sprung("fail", 0, "training"):
        raise LandfitError("This retrain was made to fail.")


def set_traps():
    wrap(Predictor, "record", lambda _, __, order, ___: reach(order.task, "refitted"))
    wrap(Requeue, "post", lambda _, __, task: reach(task, "refit recorded"))
    wrap(QueueWriter, "mark", after=lambda _, __, task, *___: reach(task.id, "marker written"))
    wrap(
        QueueWriter,
        "write_note",
        lambda _, __, task: reach(task, "refit posted"),
        lambda _, __, task: reach(task, "note written"),
    )
    wrap(Tasks, "apply", after=applied)
    wrap(Requeue, "clear", lambda _, __, task: setattr(clearing, "task", task))
    wrap(Studio, "find", after=lambda _, verb, *__: verb == "DELETE" and reach(clearing.task, "deleted"))
    wrap(
        ProjectLedger,
        "record_removals",
        after=lambda _, task, gone: gone and reach(task, "removal uncommitted"),
    )
    wrap(running, "retrain", training)


if __name__ == "__main__":
    set_traps()
    del sys.argv[1]
    while child := os.fork():
        signal.signal(signal.SIGTERM, lambda *_: os.killpg(0, signal.SIGKILL))
        (FOLDER / f"{sys.argv[1]}.pid").write_text(str(child))
        os.waitpid(child, 0)
    main()
