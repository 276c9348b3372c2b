"""Writes a 252-point resampling of dense189, and its scheme: `python -m benchmarks.resample DATA OUT`.

Each of the 63 new points lies midway along one of the longest steps of the scheme's contours.
"""

import json
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

import landfit

POINTS = 252


def resample(data: Path, out: Path) -> None:
    dataset = landfit.read_dataset(data / "dense189/labels.csv", "face189")
    scheme = dataset.scheme
    template = np.array(scheme.template)
    lines = {name: [*points, *points[:closed]] for name, points, closed in scheme.contours}
    steps = sorted({step for line in lines.values() for step in pairwise(line)})
    steps.sort(key=lambda step: -np.linalg.norm(template[step[0]] - template[step[1]]))
    halved = {step: f"between_{step[0]}_{step[1]}" for step in steps[: POINTS - len(scheme)]}

    def names(line: list[int]) -> list[str]:
        following = ([halved.get(step), scheme.points[step[1]]] for step in pairwise(line))
        return [scheme.points[line[0]], *(name for pair in following for name in pair if name)]

    out.mkdir(parents=True, exist_ok=True)
    text = [
        f"points = {json.dumps([*scheme.points, *halved.values()])}",
        f"normaliser = {json.dumps([scheme.points[point] for point in scheme.normaliser or ()])}",
        "[contours]",
        *(f"{name} = {json.dumps(names(line))}" for name, line in lines.items()),
    ]
    (out / "resampled252.toml").write_text("\n".join(text))

    def resampled(instance: landfit.Instance) -> landfit.Instance:
        shape = np.vstack([instance.shape, instance.shape[np.array(list(halved))].mean(axis=1)])
        return landfit.Instance.from_shape(shape, box=instance.box)

    samples = tuple(replace(sample, instances=tuple(map(resampled, sample.instances))) for sample in dataset)
    denser = landfit.Dataset(landfit.load_scheme(out / "resampled252.toml"), samples)
    landfit.write_dataset(denser, out / "resampled252.csv", overwrite=True)


if __name__ == "__main__":
    resample(*map(Path, sys.argv[1:]))
