"""Trains and fits one DeepLabCut network: a JSON job on stdin, the fits and times on stdout."""

import json
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import deeplabcut.pose_estimation_pytorch as dlc
import numpy as np
import pandas as pd


class Rows(dlc.Loader):
    """The job's training rows, converted as a DeepLabCut project's are. NaN is a point that is not seen."""

    def __init__(self, job: dict[str, Any], folder: Path) -> None:
        super().__init__(folder, folder, configuration(job, folder))
        files, shapes = zip(*job["train"], strict=True)
        self.table = pd.DataFrame(np.reshape(shapes, (len(files), -1)), index=list(files))

    def get_dataset_parameters(self) -> Any:
        metadata = self.model_cfg.metadata
        return dlc.PoseDatasetParameters(metadata.bodyparts, [], metadata.individuals)

    def load_data(self, mode: str = "train") -> Any:
        data = dlc.DLCLoader.to_coco(self.project_root, self.table, self.get_dataset_parameters())
        data["annotations"] = self._compute_bboxes(data["images"], data["annotations"], method="keypoints")
        return data


def configuration(job: dict[str, Any], folder: Path) -> Any:
    project = {"project_path": folder, "bodyparts": job["points"], "multianimalproject": False}
    config = dlc.config.PoseConfig.build(
        project, folder / "pytorch_config.yaml", net_type=job["net_type"], top_down=False
    )
    for name, value in {
        "model.backbone.model_name": job["backbone"],
        "model.backbone.freeze_bn_stats": job["freeze_bn_stats"],
        "train_settings.epochs": job["epochs"],
        "runner.eval_interval": job["epochs"] + 1,  # Never: no rows are held out to choose a snapshot by.
        "inference.multithreading.enabled": False,
    }.items():
        config.set_nested(name, value)
    return config


def train(rows: Rows) -> float:
    """Returns the mean CPU seconds of an epoch. DeepLabCut has no hook for that, so its method is wrapped."""
    epoch, seconds = dlc.TrainingRunner._epoch, []

    def timed_epoch(*arguments: Any, **options: Any) -> Any:
        start = time.process_time()
        loss = epoch(*arguments, **options)
        seconds.append(time.process_time() - start)
        return loss

    dlc.TrainingRunner._epoch = timed_epoch
    dlc.fix_seeds(rows.model_cfg.train_settings.seed)
    dlc.train(rows, rows.model_cfg, rows.pose_task, device="cpu")
    return float(np.mean(seconds))


def fit(rows: Rows, files: list[str]) -> tuple[list[Any], float]:
    """The fits, and the mean CPU seconds of one after a first that is not counted."""
    runner = dlc.get_pose_inference_runner(rows.model_cfg, rows.snapshots()[-1].path, device="cpu")
    runner.inference(files[:1])
    start = time.process_time()
    poses = runner.inference(files)
    seconds = time.process_time() - start
    return [pose["bodyparts"][0, :, :2].tolist() for pose in poses], seconds / len(files)


def main() -> None:
    job = json.load(sys.stdin)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        rows = Rows(job, Path(folder))
        epoch_seconds = train(rows)
        fits, frame_seconds = fit(rows, job["test"])
    json.dump({"fits": fits, "epoch_seconds": epoch_seconds, "frame_seconds": frame_seconds}, sys.stdout)


if __name__ == "__main__":
    main()
