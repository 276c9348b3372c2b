"""`launcher.py FOLDER COMMAND ...` runs a Landloop command with traps in it, and again whenever it dies.

A trap is a file in FOLDER named "<kill, pause or fail> <task> <step>". The process that reaches that step
renames it to "sprung". It restarts by forking, so that a fault costs no imports.
While FOLDER has a file "hurry", one new label is enough to start a detector's job.
"""

import itertools
import os
import signal
import sys
import threading
import time
from functools import partial
from pathlib import Path
from unittest import mock

from landfit.errors import LandfitError
from landfit.fitting import trials
from landfit.fitting.pretrained import backbone, framing, projection, teaching
from landloop import workspace
from landloop.cli.app import main
from landloop.engine import Detecting, Predictor, Requeue, detecting
from landloop.jobs import running, worker
from landloop.launch import stack  # noqa: F401 (It imports the whole server.)
from landloop.ledger import ProjectLedger
from landloop.ledger.database import Database
from landloop.ledger.tasks import Tasks
from landloop.loop import training as rules
from landloop.loop.states import Advanced, State
from landloop.sheet import writing
from landloop.sheet.editor.storage import Edits
from landloop.sheet.storage import Sheets
from landloop.studio.queue import QueueWriter
from landloop.studio.tool import StudioTool

FOLDER = Path(sys.argv[1])


def sprung(action, task, step):
    try:
        (FOLDER / f"{action} {task} {step}").rename(FOLDER / "sprung")
    except FileNotFoundError:
        return False
    return True


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def reach(task, step):
    if sprung("kill", task, step):
        die()
    if sprung("pause", task, step):
        while (FOLDER / "sprung").exists():
            time.sleep(0.02)


def requeueing(task, step):
    if "requeueing" in threading.current_thread().name:
        reach(task, step)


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
        requeueing(task, "posting recorded" if event.state is State.POSTED else "intent recorded")


def training(step, *_):
    if sprung("kill", 0, step):
        threading.Timer(0.01, die).start()
    if sprung("fail", 0, step):
        raise LandfitError("This retrain was made to fail.")


def trap_requeue():
    wrap(Predictor, "record", lambda _, __, order, ___: requeueing(order.task, "refitted"))
    wrap(Requeue, "post", lambda _, __, task: requeueing(task, "refit recorded"))
    wrap(QueueWriter, "mark", after=lambda _, __, task, *___: requeueing(task.id, "marker written"))
    wrap(
        QueueWriter,
        "write_note",
        lambda _, __, task: requeueing(task, "refit posted"),
        lambda _, __, task: requeueing(task, "note written"),
    )
    wrap(Tasks, "apply", after=applied)
    wrap(StudioTool, "delete", after=lambda _, review: requeueing(review.task, "deleted"))
    wrap(
        ProjectLedger,
        "record_removals",
        after=lambda _, task, gone: gone and requeueing(task, "removal uncommitted"),
    )


def trap_saves():
    wrap(Edits, "keep", after=lambda _, edit, *rest: rest[-1] and reach(edit.task, "save kept"))
    wrap(
        writing,
        "annotate",
        lambda _, task, *__: reach(task, "baseline recorded"),
        lambda _, task, *__: reach(task, "save posted"),
    )
    wrap(writing, "_clear_superseded", lambda _, __, edit, *___: reach(edit.task, "save read back"))
    wrap(writing, "delete_unchanged", after=lambda _, review: reach(review.task, "old answer deleted"))
    wrap(Edits, "saved", after=lambda _, edit: reach(edit.task, "work forgotten"))
    wrap(Sheets, "settle", after=lambda _, decision, *__: reach(decision.tile.task, "delivery uncommitted"))


def trap_jobs():
    wrap(running, "retrain", partial(training, "training"))
    wrap(
        running,
        "retrain_detector",
        partial(training, "detector job"),
        lambda *_: reach(0, "detector trained"),
    )
    wrap(Detecting, "_record", after=lambda *call: call[-1].result and reach(0, "detector uncommitted"))


def trap_upgrade():
    """Such a trap names a statement by its number, in place of a task."""
    run, open_ledger, numbers = Database.run, workspace.open_ledger, itertools.count()

    def counted(database, *statement):
        run(
            database, "PRAGMA cache_size = 1"
        )  # So that uncommitted pages reach the disk, as a large ledger's do.
        result = run(database, *statement)
        reach(next(numbers), "statement")
        return result

    def opening(*arguments, **options):
        with mock.patch.object(Database, "run", counted if any(FOLDER.glob("* statement")) else run):
            return open_ledger(*arguments, **options)

    workspace.open_ledger = opening


def shrink_detector():
    """A real one, on the real backbone, that sees a few coarse views and so trains in about a second."""
    framing.CELLS = framing.MAX_WIDE_CELLS = 25
    teaching.CLOSE_VIEWS = (8,) * len(teaching.LABEL_COUNTS)
    teaching.PROJECTED_LABELS, teaching.MAX_NEW_VIEWS, teaching.OLD_VIEWS = 2, 3, 2
    projection.COMPONENTS, trials.VIEWS = 16, 2
    rules.DETECTOR_GROWTH = 0.5
    backbone._session()  # So that no restart loads it.

    def hurry(*_):
        rules.DETECTOR_QUIET_SECONDS = 0 if (FOLDER / "hurry").exists() else usual

    usual = rules.DETECTOR_QUIET_SECONDS
    wrap(detecting, "plan_detector", hurry)


if __name__ == "__main__":
    for prepare in (trap_requeue, trap_saves, trap_jobs, trap_upgrade, shrink_detector):
        prepare()
    worker.lower_process_priority = lambda: None  # On a busy machine its jobs would take minutes.
    del sys.argv[1]
    while child := os.fork():
        signal.signal(signal.SIGTERM, lambda *_: os.killpg(0, signal.SIGKILL))
        (FOLDER / f"{sys.argv[1]}.pid").write_text(str(child))
        os.waitpid(child, 0)
    main()
