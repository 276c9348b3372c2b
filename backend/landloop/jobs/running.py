"""One job, from its manifest to its result."""

from functools import partial
from typing import Any

from landfit.fitting.threads import in_parallel
from landloop.jobs.fitting import fit_task
from landloop.jobs.manifests import MANIFEST, FitManifest, FitResults, manifest_name
from landloop.jobs.store import Store
from landloop.jobs.training import retrain


def run_job(store: Store, job: str, *, threaded: bool) -> dict[str, Any]:
    manifest = MANIFEST.validate_json(store.path(manifest_name(job)).read_bytes())
    if not isinstance(manifest, FitManifest):
        return retrain(store, manifest).model_dump(mode="json")
    fit = partial(fit_task, store, manifest.scheme)
    results = in_parallel(fit, manifest.orders) if threaded else list(map(fit, manifest.orders))
    return FitResults(results=results).model_dump(mode="json")
