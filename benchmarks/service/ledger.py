"""The ledger and the policy alone, with no Label Studio and no fitting."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.tables import table
from benchmarks.timing import duration, seconds
from landfit.records import Instance
from landfit.schemes import load_scheme
from landloop.engine import Engine
from landloop.jobs.manifests import QueueName
from landloop.jobs.queues import LOST, InlineQueue
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger, ProjectSettings, open_ledger
from landloop.ledger.models import ModelEntry
from landloop.loop.ordering import next_in_line
from landloop.loop.records import Prediction, Review, Scope, Task, Verdict
from landloop.loop.states import FitRequested, Published
from landloop.reports.status import report
from landloop.studio.config import label_config

SIZES = (15_000, 750_000)
PEOPLE, SUBSETS = 337, 15
"""As in Multi-PIE."""
SCHEME = load_scheme("face68")
SHAPE = (Instance.from_shape(np.array(SCHEME.template) * 200, placed=False),)


class _NoWorker(InlineQueue):
    def put(self, queue_name: QueueName, job: str) -> None:
        pass

    def ensure(self, ledger: ProjectLedger, task: Task) -> Task:
        return task


def ledger(scratch: Path) -> str:
    columns = [_timings(scratch / f"ledger-{size}", size) for size in SIZES]
    rows = [[work, *(duration(column[work]) for column in columns)] for work in columns[0]]
    return table(["Work", *(f"{size:,} tasks" for size in SIZES)], rows)


def _timings(folder: Path, size: int) -> dict[str, float]:
    store = Store(folder, create=True)
    whole = open_ledger(folder / "ledger.sqlite", durable=False)
    ledger = whole.save_project(1, "Large", SCHEME, label_config(SCHEME), ProjectSettings())
    _fill(ledger, size)
    engine, new = Engine(store, nobody := _NoWorker(store), nobody, nobody, 0), itertools.count(size + 1)
    tasks = ledger.tasks
    unreviewed = (task for task in range(2, size) if task % 10 != 1)

    def take_in() -> None:
        with ledger.db.transaction():
            for task in itertools.islice(new, 1000):
                ledger.record_task(Task(task, f"{task}.jpg"))

    def plan_retrain() -> None:
        ledger.models.request_training()
        engine.training.tick(ledger)
        for job in ledger.jobs.running(QueueName.TRAIN):
            ledger.jobs.end(job.id, LOST.state)

    def idle() -> None:
        for part in (engine.training, engine.refitting, engine.prelabelling, engine.requeue):
            part.tick(ledger)
        ledger.tasks.unpublished(1), ledger.tasks.with_stale_note(1)

    store.write("models/first", b"")
    version = ledger.labels.version()
    ledger.models.add_generation(ModelEntry(Scope.PROJECT, "models/first", "", size // 10, version, version))
    work: dict[str, Callable[[], object]] = {
        "Find that nothing is due": idle,
        "Record a fit and its review": lambda: _review(ledger, next(unreviewed), Verdict.ACCEPTED),
        "Record a rejection, and plan its refit": lambda: (
            _review(ledger, next(unreviewed), Verdict.REJECTED),
            engine.refitting.tick(ledger),
        ),
        "Choose the next task to rank": lambda: next_in_line(tasks.surest(), tasks.ranked(), 1),
        "Report the status": lambda: report(ledger),
        "Ask for fresh fits after a retrain": lambda: tasks.apply_all(
            [each.task for each in tasks.surest()], FitRequested()
        ),
        "Plan a retrain of every model": plan_retrain,
        "Take in 1,000 tasks": take_in,
    }
    return {name: seconds(each, 3) for name, each in work.items()}


def _review(ledger: ProjectLedger, task: int, verdict: Verdict) -> None:
    prediction = Prediction("fit", task, SHAPE, Scope.PROJECT, label_version=ledger.labels.version())
    ledger.record_prediction(prediction)
    ledger.record_submission(Review(task, task, verdict, SHAPE, "fit", reviewer=1, made_at=ledger.db.now()))


def _fill(ledger: ProjectLedger, size: int) -> None:
    """Every task is fitted and one in ten is finished: copies of one real task's rows, made in SQL."""
    ledger.record_task(Task(1, "1.jpg", person="1", subset="1"))
    ledger.record_image(Task(1, "1.jpg"), "1.jpg", (640, 480))
    ledger.tasks.apply(1, Published())
    _review(ledger, 1, Verdict.ACCEPTED)
    chance = "(n * 7919 % 100003) / 100003.0"
    groups = {"person": f"n % {PEOPLE}", "subset": f"n / 10 % {SUBSETS}"}
    state = {
        "state": "iif(n % 10 = 1, 'finished', 'fitted')",
        "status": "iif(n % 10 = 1, 'accepted', 'unreviewed')",
        "score": f"iif(n % 10 = 1, NULL, {chance})",
    }
    copies = {
        "tasks": (1, {"id": "n", **state, **groups}),
        "predictions": (10, {"serial": "NULL", "task": "n"}),
        "reviews": (10, {"serial": "NULL", "task": "n", "annotation": "n"}),
        "labels": (
            10,
            {
                "key": "'task-' || n",
                "task": "n",
                "created_version": "n / 10",
                "version": "n / 10",
                "sample_key": chance,
            },
        ),
    }
    copies["labels"][1].update(groups)
    with ledger.db.transaction():
        for name, (step, changes) in copies.items():
            columns = ledger.db.column("SELECT name FROM pragma_table_info(?)", name)
            ledger.db.run(
                f"""WITH ids(n) AS (SELECT 1 + ?1 UNION ALL SELECT n + ?1 FROM ids WHERE n + ?1 <= ?2)
                INSERT INTO {name} SELECT {", ".join(changes.get(each, each) for each in columns)}
                FROM ids, {name}""",
                *(step, size),
            )
        ledger.db.run("INSERT OR IGNORE INTO subsets SELECT DISTINCT project, subset FROM labels")
        ledger.db.run("UPDATE projects SET label_version = ?", size // 10)
        for scope in groups:
            ledger.db.run(f"REPLACE INTO groups SELECT DISTINCT project, '{scope}', {scope}, 1 FROM labels")
