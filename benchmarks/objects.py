"""The tables on animals, fossils and bodies, which are fitted with no boxes, and on their mirror images."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.accuracy import fit_or_none, trained
from benchmarks.cases import Case, truth
from benchmarks.peers import Peers
from benchmarks.tables import NOT_RUN, table
from landfit import Dataset, Instance, Model, Sample
from landfit.fitting.geometry import distances
from landfit.fitting.threads import in_parallel
from landfit.records import Doubles, Shape

CASES = ("openfield4:20", "mouse17:20", "tiger12:20", "trilobite16:100", "body14:300")
MISPLACED = 5  # In percent of the diagonal of the object's box.
HANDED, HANDED_ROWS = ("tiger12:20", "ceph19:50"), 50


def objects(data: Path, peers: Peers) -> str:
    def cell(errors: Doubles | None) -> str:
        return NOT_RUN if errors is None else f"{misplaced(errors):.1f}% ({np.median(errors):.2f})"

    lines, absent = [], []
    for name in CASES:
        case = Case(data, name)
        model, rows, theirs = trained(case), case.all_test, peers.deeplabcut_fits(case)
        alone, fused = (fits_of(each, rows) for each in (model.without_detector(), model))
        found = [None if fits is None else point_errors(fits, rows) for fits in (theirs, alone, fused)]
        lines.append([name, *map(cell, found)])
        if name.startswith("mouse17"):
            said, true = (np.isnan(each[..., 0]) for each in (fused, np.array([truth(row) for row in rows])))
            right, wrong = 100 * said[true].mean(), 100 * said[~true].mean()
            absent.append(["Absent points", f"{right:.0f}%"])
            absent.append(["Present points", f"{wrong:.1f}%"])
    first = table(["Case", "DeepLabCut", "Without the detector", "Landloop"], lines)
    return f"{first}\n\n{table(['mouse17:20', 'Said to be absent'], absent)}"


def mirror_images(data: Path, _: Peers) -> str:
    lines = []
    for case in (Case(data, name) for name in HANDED):
        rows = case.test.with_samples(case.test.samples[:HANDED_ROWS])
        with tempfile.TemporaryDirectory() as folder:
            mirrored = rows.with_samples(_mirrored(row, Path(folder)) for row in rows)
            for name, model in (("with", trained(case)), ("without", trained(case).without_detector())):
                plain, other = (point_errors(fits_of(model, each), each).mean() for each in (rows, mirrored))
                lines.append([f"{case.name}, {name} the detector", f"{plain:.2f}", f"{other:.2f}"])
    return table(["Case", "Mean error", "In a mirror"], lines)


def fits_of(model: Model, rows: Dataset) -> Shape:
    fits = in_parallel(lambda row: fit_or_none(model, row.image), rows.samples)
    return np.array([fit.shape if fit else np.full((len(rows.scheme), 2), np.nan) for fit in fits])


def point_errors(fits: Shape, rows: Dataset) -> Doubles:
    """Of every labelled point, in percent of its object's diagonal. One with no fit has 100."""
    true = np.array([truth(row) for row in rows])
    diagonals = np.hypot(*(np.nanmax(true, axis=1) - np.nanmin(true, axis=1)).T)
    return np.nan_to_num(100 * distances(fits, true) / diagonals[:, None], nan=100)[np.isfinite(true[..., 0])]


def misplaced(errors: Doubles) -> float:
    return 100 * float(np.mean(errors > MISPLACED))


def _mirrored(row: Sample, folder: Path) -> Sample:
    with Image.open(row.image) as image:
        ImageOps.mirror(image).save(path := folder / f"{row.image.stem}.png", compress_level=1)
        shape = truth(row) * (-1, 1) + (image.width - 1, 0)
    return replace(row, image=path, instances=(Instance.from_shape(shape),))
