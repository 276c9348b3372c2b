"""Opening a task while the service is busy."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

from benchmarks.service.deployment import BATCH, Deployment, settle, wall
from benchmarks.tables import table
from benchmarks.timing import duration
from landloop.jobs.manifests import QueueName
from support.projects import LiveProject
from support.servers import wait_for

PREDICTIONS = 100


def predict(deployment: Deployment) -> str:
    project, images = deployment.project(), deployment.images(BATCH // 2)
    ledger = project.ledger
    with ThreadPoolExecutor() as pool:
        batch = pool.submit(project.run, "prelabel", images)
        wait_for(lambda: ledger.jobs.running(QueueName.BATCH), "the batch")
        times = {"A batch": _predictions(project, lambda: not batch.done())}
        batch.result()

    def retraining() -> bool:
        ledger.models.request_training()
        return True

    before = ledger.models.generation()
    wait_for(lambda: retraining() and ledger.models.generation() > before, "a retrain")
    times["Full retrains, one after another"] = _predictions(project, retraining)
    ledger.models.request_training(False)
    settle(project)
    rows = []
    for during, taken in times.items():
        median, tail = np.percentile(taken, [50, 95])
        rows.append([during, str(len(taken)), duration(median), duration(tail)])
    return table(["During", "Calls", "Median", "95th percentile"], rows)


def _predictions(project: LiveProject, going_on: Callable[[], bool]) -> list[float]:
    """The times of five calls a second, each for a task that must be fitted then and there."""
    taken, ledger = [], project.ledger
    with httpx.Client(base_url=project.workspace.access.backend_url, trust_env=False, timeout=100) as client:
        for task in reversed(ledger.tasks.ids_between(0, 2**31)):
            if len(taken) >= PREDICTIONS or not going_on():
                break
            if (
                prediction := ledger.predictions.current(task)
            ) and prediction.generation == ledger.models.generation():
                continue
            body = {"project": project.id, "tasks": [{"id": task}]}
            taken.append(wall(lambda body=body: client.post("/predict", json=body).raise_for_status()))
            time.sleep(0.2)
    return taken
