"""Seeing a batch through, from a command."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache

from landfit.errors import LandfitError
from landloop.engine.detecting import first_detector_due, provide_weights
from landloop.engine.training import training_state
from landloop.jobs.manifests import QueueName
from landloop.ledger import ProjectLedger
from landloop.loop.states import State
from landloop.reports.health import failed_jobs, warnings
from landloop.studio.queue import worth_publishing
from landloop.workspace import Workspace

PATIENCE_SECONDS = 60
"""How long a reported problem may stall a batch before the command gives up on waiting."""


def batch_left(ledger: ProjectLedger) -> int:
    """The fits and uploads still to do. A first model that is on its way counts as one more."""
    awaited = not ledger.models.exist() and training_state(ledger).labels > 0
    unpublished = len(ledger.tasks.unpublished(-1)) if worth_publishing(ledger) else 0
    return 2 * ledger.tasks.counts().having(State.FITTING) + unpublished + awaited


def follow_batch(workspace: Workspace, ledger: ProjectLedger, show: Callable[[str, float], None]) -> None:
    """Wait until every task that can have a prediction has one. With no server running, do the work here."""
    with ExitStack() as stack:
        if workspace.ledger.workers() is None:
            from landloop.service import Service

            stack.enter_context(workspace.serving())
            stack.enter_context(Service(workspace, os.environ.get("REDIS_URL", "")).running())
        most, last, moved_at = 1, (0, 0), time.monotonic()
        has_weights = cache(lambda: provide_weights(workspace.store))

        def detector_awaited() -> bool:
            """A server that has detectors turned off never sends the job."""
            if ledger.jobs.running(QueueName.DETECTOR):
                return ledger.models.detector() is None
            training = bool(ledger.jobs.running(QueueName.TRAIN)) or ledger.models.generation() != last[1]
            patient = training or time.monotonic() - moved_at <= PATIENCE_SECONDS
            return patient and first_detector_due(ledger) and has_weights()

        # In this order, since a detector that has just come leaves every task to fit again.
        while left := detector_awaited() + batch_left(ledger):
            most = max(most, left)
            show("Fitting", 1 - left / most)
            if (now := (left, ledger.models.generation())) != last:
                last, moved_at = now, time.monotonic()
            elif time.monotonic() - moved_at > PATIENCE_SECONDS and (cause := _obstacle(ledger)):
                raise LandfitError(f"The batch has stalled, and will resume by itself. {cause}")
            time.sleep(0.2)
    if not worth_publishing(ledger):
        raise LandfitError(
            "There is no model to pre-label with yet; annotate ten tasks, or connect one with --model."
        )


def _obstacle(ledger: ProjectLedger) -> str:
    return next(iter(warnings(ledger) + failed_jobs(ledger)), "")
