"""DeepLabCut, run by `deeplabcut_worker.py` in the environment that `build-deeplabcut-env.sh` makes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cases import truth
from benchmarks.peers.workers import run_worker
from landfit import Dataset
from landfit.records import Shape

SETTINGS = {"net_type": "resnet_50", "backbone": "resnet50.a1_in1k", "freeze_bn_stats": True, "epochs": 100}
"""DeepLabCut's defaults for this network are `resnet50_gn`, no frozen statistics and 200 epochs."""


class Run(NamedTuple):
    fits: Shape
    """(rows, N, 2), from whole images. Every point has a position, however low its likelihood."""
    epoch_seconds: float
    """The mean CPU seconds of a training epoch, without set-up, evaluation or saving."""
    frame_seconds: float
    """The mean CPU seconds to fit a frame from its file, warm."""


def run(python: Path, train: Dataset, test: Dataset, epochs: int) -> Run:
    """Trains on every row of `train`, and fits `test` with the last epoch's weights, on one CPU thread."""
    job = {
        **SETTINGS,
        "epochs": epochs,
        "points": train.scheme.points,
        "train": [(str(row.image), truth(row).tolist()) for row in train],
        "test": [str(row.image) for row in test],
    }
    result = run_worker(python, "deeplabcut_worker.py", job)
    return Run(np.array(result["fits"]), result["epoch_seconds"], result["frame_seconds"])
