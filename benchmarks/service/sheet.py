"""A backlog of the sheet's verdicts, on its way into Label Studio."""

from benchmarks.service.deployment import Deployment, settle, wall
from benchmarks.tables import table
from benchmarks.timing import duration
from landloop.engine.predictor import Predictor
from landloop.sheet.assigning import Assigner, decide
from landloop.sheet.queues import SheetQueue, Wanted
from landloop.sheet.storage import Delivery, Sheets
from landloop.sheet.writing import write_verdicts
from landloop.studio.accounts import members
from landloop.studio.sync import Sync
from support.desk import marks_of
from support.projects import LiveProject

SHEETS, TILES, TASKS = 10, 12, 1000


def sheet(deployment: Deployment) -> str:
    project = deployment.project()
    project.run("prelabel", deployment.images(TASKS, boxes=True))
    settle(project)
    taken, count = write_backlog(project), SHEETS * TILES
    return table(["Verdicts", "Time", "A second"], [[str(count), duration(taken), f"{count / taken:.1f}"]])


def write_backlog(project: LiveProject) -> float:
    """Accept whole sheets, and time the writing of them all while the models learn from them."""
    sync, ledger = Sync(project.workspace, project.studio), project.ledger
    assigner = Assigner(Predictor(project.workspace.store, sync.images), sync.images)
    wanted, before = (
        Wanted(SheetQueue.REVIEW, min(members(project.studio)).id),
        Sheets(ledger).count(Delivery.SAVED),
    )
    for each in [assigner.assign(ledger, wanted, TILES, f"tab {tab}") for tab in range(SHEETS)]:
        decide(ledger, each.id, marks_of(each), TILES)
    taken = wall(lambda: write_verdicts(sync, ledger))
    assert Sheets(ledger).count(Delivery.SAVED) - before == SHEETS * TILES
    return taken
