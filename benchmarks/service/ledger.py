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
from landloop.jobs.manifests import Lane
from landloop.jobs.queues import LOST, InlineQueue
from landloop.jobs.store import Store
from landloop.ledger import Book, Ledger, ProjectSettings
from landloop.ledger.database import Database
from landloop.ledger.lineup import Lineup
from landloop.ledger.models import ModelEntry
from landloop.loop.records import Kind, Offer, Review, Task, Verdict
from landloop.reports.status import report
from landloop.studio.config import label_config

SIZES = (15_000, 750_000)
PEOPLE, SUBSETS = 337, 15
"""As in Multi-PIE."""
SCHEME = load_scheme("face68")
SHAPE = (Instance.from_shape(np.array(SCHEME.template) * 200, placed=False),)


class _NoWorker(InlineQueue):
    def put(self, lane: Lane, job: str) -> None:
        pass

    def ensure(self, book: Book, task: Task) -> Task:
        return task


def ledger(scratch: Path) -> str:
    columns = [_timings(scratch / f"ledger-{size}", size) for size in SIZES]
    rows = [[work, *(duration(column[work]) for column in columns)] for work in columns[0]]
    return table(["Work", *(f"{size:,} tasks" for size in SIZES)], rows)


def _timings(folder: Path, size: int) -> dict[str, float]:
    store = Store(folder, create=True)
    whole = Ledger(Database(folder / "ledger.sqlite", durable=False))
    book = whole.save_project(1, "Large", SCHEME, label_config(SCHEME), ProjectSettings())
    _fill(book, size)
    engine, new = Engine(store, nobody := _NoWorker(store), nobody), itertools.count(size + 1)
    lineup = Lineup(book.db, book.project)
    unreviewed = (task for task in range(2, size) if task % 10 != 1)

    def take_in() -> None:
        with book.db.transaction():
            for task in itertools.islice(new, 1000):
                book.record_task(Task(task, f"{task}.jpg"))

    def plan_retrain() -> None:
        book.models.request_training()
        engine.training.tick(book)
        for job in book.jobs.running(Lane.TRAIN):
            book.jobs.end(job.id, LOST.state)

    def idle() -> None:
        for duty in (engine.training, engine.refitting, engine.prelabelling):
            duty.tick(book)
        book.tasks.unpublished(1), book.waiting.returning(1), book.tasks.with_stale_note(1)

    store.write("models/first", b"")
    clock = book.labels.clock()
    book.models.add_generation(ModelEntry(Kind.PROJECT, "models/first", "", size // 10, clock, clock))
    work: dict[str, Callable[[], object]] = {
        "Find that nothing is due": idle,
        "Record a fit and its review": lambda: _review(book, next(unreviewed), Verdict.ACCEPTED),
        "Record a rejection, and plan its refit": lambda: (
            _review(book, next(unreviewed), Verdict.REJECTED),
            engine.refitting.tick(book),
        ),
        "Choose the next task to rank": lambda: lineup.next(1),
        "Report the status": lambda: report(whole, book),
        "Ask for fresh fits after a retrain": lambda: lineup.refit(everything=False),
        "Plan a retrain of every model": plan_retrain,
        "Take in 1,000 tasks": take_in,
    }
    return {name: seconds(each, 3) for name, each in work.items()}


def _review(book: Book, task: int, verdict: Verdict) -> None:
    offer = Offer("fit", task, SHAPE, Kind.PROJECT, clock=book.labels.clock())
    book.record_offer(offer, book.tasks.column(task, "revision"))
    book.record_submission(Review(task, task, verdict, SHAPE, "fit", reviewer=1, made_at=book.db.now()))


def _fill(book: Book, size: int) -> None:
    """Every task is fitted and one in ten is finished: copies of one real task's rows, made in SQL."""
    book.record_task(Task(1, "1.jpg", person="1", subset="1"))
    book.tasks.set(1, image="1.jpg", width=640, height=480, published=1)
    _review(book, 1, Verdict.ACCEPTED)
    chance = "(n * 7919 % 100003) / 100003.0"
    groups = {"person": f"n % {PEOPLE}", "subset": f"n / 10 % {SUBSETS}"}
    status = "iif(n % 10 = 1, 'accepted', 'unreviewed')"
    copies = {
        "tasks": (1, {"id": "n", "status": status, "score": chance, **groups}),
        "offers": (10, {"serial": "NULL", "task": "n"}),
        "reviews": (10, {"serial": "NULL", "task": "n", "annotation": "n"}),
        "labels": (
            10,
            {"key": "'task-' || n", "task": "n", "born": "n / 10", "clock": "n / 10", "lot": chance},
        ),
    }
    copies["labels"][1].update(groups)
    with book.db.transaction():
        for name, (step, changes) in copies.items():
            columns = book.db.column("SELECT name FROM pragma_table_info(?)", name)
            book.db.run(
                f"""WITH ids(n) AS (SELECT 1 + ?1 UNION ALL SELECT n + ?1 FROM ids WHERE n + ?1 <= ?2)
                INSERT INTO {name} SELECT {", ".join(changes.get(each, each) for each in columns)}
                FROM ids, {name}""",
                *(step, size),
            )
        book.db.run("INSERT OR IGNORE INTO subsets SELECT DISTINCT project, subset FROM labels")
        book.db.run("UPDATE projects SET clock = ?", size // 10)
