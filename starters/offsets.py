"""Checks a starter's convention: each point's mean offset from the labels of a dataset's training rows."""

import argparse
import sys
from pathlib import Path

import numpy as np

from landfit import LandfitError, load_model, read_dataset
from landfit.fitting.geometry import Pose
from landfit.records import Scheme, Shape

FAILED = 15  # A fit with a larger mean error says nothing about conventions.


def mean_offsets(fits: Shape, truths: Shape, scheme: Scheme) -> Shape:
    """(N, 2): fit minus truth with the head upright, in percent of the normaliser's distance."""
    assert scheme.normaliser
    level = np.array([(0.0, 0), (100, 0)])
    poses = [Pose.between(level, truth[list(scheme.normaliser)]) for truth in truths]
    offsets = np.array(
        [pose.undo(fit) - pose.undo(truth) for pose, fit, truth in zip(poses, fits, truths, strict=True)]
    )
    return np.asarray(offsets[np.linalg.norm(offsets, axis=2).mean(axis=1) < FAILED].mean(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m starters.offsets", description=__doc__)
    parser.add_argument("labels", type=Path, help="a face68 CSV with boxes and a `split` column")
    model = load_model("face68")
    rows = read_dataset(parser.parse_args().labels, model.scheme, split="train")
    fits = np.array([model.fit(row.image, row.instances[0].box).shape for row in rows])
    offsets = mean_offsets(fits, np.array([row.instances[0].shape for row in rows]), model.scheme)
    for name, (x, y) in zip(model.scheme.points, offsets, strict=True):
        print(f"{name:26}{x:+5.1f} {y:+5.1f}")
    for part, points in {**model.scheme.parts, "all": range(len(offsets))}.items():
        lengths = np.hypot(*offsets[list(points)].T)
        print(f"{part:26}mean {lengths.mean():.1f}, largest {lengths.max():.1f}")


if __name__ == "__main__":
    try:
        main()
    except LandfitError as error:
        sys.exit(str(error))
