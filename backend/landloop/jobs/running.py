"""One job, from its manifest to its result."""

import time
from typing import Any

from landfit.fitting.threads import in_parallel
from landloop.jobs.fitting import fit_task
from landloop.jobs.manifests import (
    MANIFEST,
    DetectorManifest,
    FitManifest,
    FitOrder,
    FitResult,
    FitResults,
    TrainManifest,
    manifest_name,
)
from landloop.jobs.store import Store
from landloop.jobs.training import retrain, retrain_detector

FITTING_SECONDS = 1.0
"""A job starts no fit after this long, so that an urgent one need not wait. The rest are sent again."""


def run_job(store: Store, job: str, *, threaded: bool) -> dict[str, Any]:
    match manifest := MANIFEST.validate_json(store.path(manifest_name(job)).read_bytes()):
        case TrainManifest():
            return retrain(store, manifest).model_dump(mode="json")
        case DetectorManifest():
            return retrain_detector(store, manifest).model_dump(mode="json")
        case FitManifest():
            return _fit(store, manifest, threaded).model_dump(mode="json")


def _fit(store: Store, manifest: FitManifest, threaded: bool) -> FitResults:
    def fit(order: FitOrder) -> FitResult | None:
        late = threaded and order is not manifest.orders[0] and time.monotonic() > deadline
        return None if late else fit_task(store, manifest.scheme, order)

    deadline = time.monotonic() + FITTING_SECONDS
    return FitResults(
        results=in_parallel(fit, manifest.orders) if threaded else list(map(fit, manifest.orders))
    )
