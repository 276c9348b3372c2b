"""Three scripted annotators at once, on a small project and a large one."""

import itertools
import shutil
import sqlite3
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.service.deployment import Deployment, settle, wall
from benchmarks.tables import table
from benchmarks.timing import duration
from landloop.loop.records import Review, Verdict
from landloop.loop.states import State
from landloop.studio.sync import Sync
from landloop.workspace import Workspace
from support.annotator import Annotator
from support.servers import wait_for

LOOK_SECONDS, LOOKS = 3.0, 9
"""Each annotator looks at a task for about this long, and rejects every third with pins."""


def team(deployment: Deployment, sizes: Sequence[int]) -> str:
    columns = [_team(deployment, size) for size in sizes]
    rows = [[name, *(duration(column[name]) for column in columns)] for name in columns[0]]
    return table(["Work", *(f"{size:,} tasks" for size in sizes)], rows)


def _team(deployment: Deployment, size: int) -> dict[str, float]:
    project, images = deployment.project(), deployment.images(size, boxes=True)
    ledger, prelabelled = project.ledger, wall(lambda: project.run("prelabel", images))
    settle(project)
    behind = _copy_of(project.workspace, deployment.folder / f"behind-{size}")
    annotators = [project.annotator(each) for each in deployment.colleagues]
    moved_on: dict[int, float] = {}
    with ThreadPoolExecutor() as pool:
        list(pool.map(_annotate, annotators, range(3), itertools.repeat(moved_on)))
    wait_for(lambda: all(ledger.reviews.of(task) for task in moved_on), "the last rejection")
    project.wait_for(returning=0)
    waits = [
        next(each.recorded_at for each in ledger.reviews.of(task) if each.verdict is Verdict.CLEARED) - at
        for task, at in moved_on.items()
        if _one_at_a_time(ledger.reviews.of(task))
    ]
    settle(project)

    def catch_up() -> float:
        return wall(lambda: Sync(behind, behind.studio()).catch_up(behind.ledger.of(project.id)))

    after_reviews, after_nothing = catch_up(), catch_up()
    project.studio.call("DELETE", f"/api/tasks/{ledger.tasks.in_state(State.FITTED, limit=1)[0]}/")
    return {
        "Add and pre-label every task": prelabelled,
        "A rejection with pins is back in the queue: median": float(np.median(waits)),
        "A rejection with pins is back in the queue: slowest": max(waits),
        f"Catch up on those {3 * LOOKS} reviews": after_reviews,
        "Catch up on nothing": after_nothing,
        "Catch up on a deleted task": catch_up(),
    }


def _one_at_a_time(reviews: Sequence[Review]) -> bool:
    """Label Studio on SQLite can give one task to two people who ask at the same moment."""
    return [each.verdict for each in reviews[:2]] == [Verdict.REJECTED, Verdict.CLEARED] or len(reviews) < 2


def _annotate(annotator: Annotator, seed: int, moved_on: dict[int, float]) -> None:
    """Notes each task that was rejected with pins, and when the next one had opened."""
    random, task, to_pin = np.random.default_rng(seed), annotator.next(), 0
    for look in range(LOOKS):
        time.sleep(LOOK_SECONDS * random.uniform(0.5, 1.5))
        to_pin += look % 3 == seed
        if to_pin and task.regions and task.id not in moved_on:
            to_pin, moved_on[task.id] = to_pin - 1, 0.0
            rejected = task.drag(8, task.shape[8] + 5).drag(30, task.shape[30] + 5).reject()
            task = annotator.next()
            moved_on[rejected.id] = time.time()
        else:
            task.submit(None if task.regions else "unusable")
            task = annotator.next()


def _copy_of(workspace: Workspace, folder: Path) -> Workspace:
    """A second workspace, whose ledger stays behind."""
    folder.mkdir()
    shutil.copy(workspace.root / "workspace.json", folder)
    with (
        closing(sqlite3.connect(workspace.ledger.db.path)) as source,
        closing(sqlite3.connect(folder / "ledger.sqlite")) as target,
    ):
        source.backup(target)
    return Workspace(folder)
