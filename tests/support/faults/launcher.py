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
from landloop.jobs import running, worker  # noqa: F401 (So that no restart imports it.)
from landloop.launch import stack  # noqa: F401 (It imports the whole server.)
from landloop.ledger import Book
from landloop.ledger.waiting import Stage, WaitingList
from landloop.studio.client import Studio
from landloop.studio.queue import QueueWriter
from landloop.studio.requeue import Requeueing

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


def advanced(_, known, stage):
    if stage is not Stage.ANSWERED:
        reach(known.task, "posting recorded" if stage is Stage.POSTED else "intent recorded")


def training(*_):
    if sprung("kill", 0, "training"):
        threading.Timer(0.01, die).start()
    if sprung("fail", 0, "training"):
        raise LandfitError("This retrain was made to fail.")


def set_traps():
    wrap(Book, "record_offer", lambda _, offer, *__: reach(offer.task, "refitted"))
    wrap(Requeueing, "post", lambda _, __, returning: reach(returning.task, "refit recorded"))
    wrap(QueueWriter, "mark", after=lambda _, __, task, *___: reach(task.id, "marker written"))
    wrap(
        QueueWriter,
        "write_note",
        lambda _, __, task: reach(task, "refit posted"),
        lambda _, __, task: reach(task, "note written"),
    )
    wrap(WaitingList, "advance", after=advanced)
    wrap(Requeueing, "clear", lambda _, __, returning: setattr(clearing, "task", returning.task))
    wrap(Studio, "find", after=lambda _, verb, *__: verb == "DELETE" and reach(clearing.task, "deleted"))
    wrap(Book, "record_removals", after=lambda _, gone: gone and reach(gone[0].task, "removal uncommitted"))
    wrap(running, "retrain", training)


if __name__ == "__main__":
    set_traps()
    del sys.argv[1]
    while child := os.fork():
        signal.signal(signal.SIGTERM, lambda *_: os.killpg(0, signal.SIGKILL))
        (FOLDER / f"{sys.argv[1]}.pid").write_text(str(child))
        os.waitpid(child, 0)
    main()
