"""How time and memory grow with the job. Each row is measured in a process of its own."""

import tempfile
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from benchmarks.accuracy import trained_alone
from benchmarks.cases import Case, read_rows
from benchmarks.peers import Peers
from benchmarks.tables import table
from benchmarks.timing import duration, on_cores, peak_megabytes, seconds
from landfit import Dataset, load_model, train
from landfit.models import fit_samples

CORES = 2
TRAINING = (200, 1142, 10_000)
FITTING = (1000, 10_000)


def scaling(data: Path, _: Peers) -> str:
    def line(work: str, count: int, taken: float, memory: float) -> list[str]:
        return [work, f"{count:,}", duration(taken), duration(taken / count), f"{memory:,.0f} MB"]

    lines = [line("Train", count, *on_cores(CORES, _train, data, count)) for count in TRAINING]
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        trained_alone(Case(data, "wild68:200"), "aom").save(model)
        lines += [line("Fit", count, *on_cores(CORES, _fit, data, model, count)) for count in FITTING]
    return table(["Work", "Images", "Time", "An image", "Peak memory"], lines)


def _train(data: Path, count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        rows = _repeated(read_rows(data, "wild68", "train"), count, Path(folder))
        return seconds(lambda: train(rows, pretrained=False), clock=time.perf_counter), peak_megabytes()


def _fit(data: Path, path: Path, count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        model, rows = load_model(path), _repeated(read_rows(data, "wild68", "test"), count, Path(folder))
        list(fit_samples(model, rows.samples[:1]))  # Loading the kernels is not part of the growth.
        return seconds(lambda: list(fit_samples(model, rows)), clock=time.perf_counter), peak_megabytes()


def _repeated(rows: Dataset, count: int, folder: Path) -> Dataset:
    """`count` rows, taken in turn. Each gets a file name of its own, so that no cache helps."""
    samples = []
    for index, row in zip(range(count), cycle(rows)):
        link = folder / f"{index}{row.image.suffix}"
        link.symlink_to(row.image)
        samples.append(replace(row, image=link))
    return rows.with_samples(samples)
