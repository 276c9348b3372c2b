"""menpofit's AAMs, run by `menpo_worker.py` in the environment that `build-menpo-env.sh` makes."""

from pathlib import Path

import numpy as np

from benchmarks.cases import box, truth
from benchmarks.peers.workers import run_worker
from landfit import Dataset
from landfit.records import Shape

_SHARED = {"scales": [0.5, 1], "n_shape": [5, 20], "n_appearance": [30, 150], "iterations": [25, 10]}
SETTINGS = {
    "sift": {**_SHARED, "diagonal": 110, "patch": 13},
    "holistic": {**_SHARED, "diagonal": 150, "patch": None},
}


def run(python: Path, kind: str, train: Dataset, test: Dataset) -> tuple[Shape, float]:
    """The test rows' fits from their boxes, and the mean CPU seconds of a fit, on one thread."""
    order = train.scheme.mirror_order
    job = {
        **SETTINGS[kind],
        "train": [(str(row.image), truth(row).tolist()) for row in train],
        "test": [(str(row.image), box(row)) for row in test],
        "mirror": None if order is None else order.tolist(),
    }
    result = run_worker(python, "menpo_worker.py", job)
    return np.array(result["fits"]), result["seconds"]
