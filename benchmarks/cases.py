"""The training and test rows of each case, such as `wild68:50`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from landfit import Box, Dataset, LandfitError, Sample, read_dataset
from landfit.metrics import shape_error
from landfit.records import Doubles, Shape

SCHEMES = {"wild68": "face68", "hard68": "face68", "muct76": "muct76", "dense189": "face189"}
"""The other sets have a bare list of points."""
WITH_GAPS = ("openfield4", "mouse17", "tiger12", "trilobite16", "body14")
"""The sets whose incomplete rows train too."""
MIRRORED = ("wild68", "hard68")
"""The sets on which everyone trains with mirrored copies. On the others, no one does."""
TEST_ROWS = 100


@dataclass(frozen=True)
class Case:
    """Train on a set's first training rows, and fit its first test rows."""

    data: Path
    name: str

    @property
    def train(self) -> Dataset:
        source, count = self.name.split(":")
        rows = read_rows(self.data, source, "train")
        usable = [row for row in rows if source in WITH_GAPS or np.isfinite(truth(row)).all()]
        return rows.with_samples(usable[: int(count)])

    @property
    def all_test(self) -> Dataset:
        return read_rows(self.data, self.name.split(":")[0], "test")

    @property
    def test(self) -> Dataset:
        return self.all_test.with_samples(self.all_test.samples[:TEST_ROWS])

    def digest(self, settings: object) -> str:
        """A file name that changes with the rows and with a peer's settings."""
        rows = [(row.image.name, truth(row).tolist(), box(row)) for row in (*self.train, *self.test)]
        content = repr((settings, bool(self.train.scheme.mirror_pairs), rows)).encode()
        return f"{self.name.replace(':', '-')}-{hashlib.sha256(content).hexdigest()[:12]}"


@cache
def read_rows(data: Path, source: str, split: str | None) -> Dataset:
    rows = read_dataset(data / source / "labels.csv", SCHEMES.get(source), split)
    return rows if source in MIRRORED else replace(rows, scheme=replace(rows.scheme, mirror_pairs=()))


def truth(row: Sample) -> Shape:
    return row.instances[0].shape


def box(row: Sample) -> Box:
    if row.instances[0].box is None:
        raise LandfitError(f"{row.image} has no box.")
    return row.instances[0].box


def errors(fits: Sequence[Shape] | Shape, rows: Dataset) -> Doubles:
    return np.array([shape_error(fit, truth(row), rows.scheme) for fit, row in zip(fits, rows, strict=True)])
