"""The tables on hard faces, on few labels, and on images with no face."""

from pathlib import Path

import numpy as np

from benchmarks.accuracy import ACCEPTABLE, errors_from_boxes, fit_or_none, found_errors, trained
from benchmarks.cases import Case, read_rows, truth
from benchmarks.peers import Peers
from benchmarks.tables import table
from landfit import Model, Sample, load_model
from landfit.fitting.geometry import distances, overlap
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.threads import in_parallel
from landfit.metrics import shape_error

ERRORS = (("wild68", 1), ("wild68", 3), ("hard68", 10), ("hard68", 50), ("hard68", 200))
"""The set that is tested, and the number of wild68's labels that train."""
FOUND = (3, 50)
FACELESS, FACELESS_ROWS = ("ceph19", "tiger12", "mouse17", "trilobite16"), 25
MUCH = 0.1


def hard_faces(data: Path, _: Peers) -> str:
    lines = []
    for source, count in ERRORS:
        model, rows = trained(Case(data, f"wild68:{count}")), Case(data, f"{source}:0").test
        alone, fused = (errors_from_boxes(each, rows).mean() for each in (model.without_detector(), model))
        lines.append([f"{source}: mean error from {count}", f"{alone:.2f}", f"{fused:.2f}"])
    for count in FOUND:
        model, rows = trained(Case(data, f"wild68:{count}")), read_rows(data, "hard68", "test")
        alone, fused = (
            100 * np.isfinite(found_errors(x, rows)[0]).mean() for x in (model.without_detector(), model)
        )
        lines.append([f"hard68, no boxes: found from {count}", *_percents(alone, fused)])
    images = [row.image for name in FACELESS for row in read_rows(data, name, "test").samples[:FACELESS_ROWS]]
    for name, model in {
        "the starter": load_model("face68"),
        "10 labels": trained(Case(data, "wild68:10")),
    }.items():
        alone, fused = (_share_fitted(each, images) for each in (model.without_detector(), model))
        lines.append([f"No face: one is found, by {name}", *_percents(alone, fused)])
    starter, rows = load_model("face68"), read_rows(data, "wild68", "test").samples
    alone, fused = (_pinned(each, rows) for each in (starter.without_detector(), starter))
    worse, better = ([100 * np.mean(sign * (x - 1) > MUCH) for x in (alone, fused)] for sign in (1, -1))
    lines.append(["Two pins on the starter: over 10% worse", *_percents(*worse)])
    lines.append(["Two pins on the starter: over 10% better", *_percents(*better)])
    return table(["Measure", "Without the detector", "Landloop"], lines)


def _percents(*values: float) -> list[str]:
    return [f"{value:.0f}%" for value in values]


def _share_fitted(model: Model, images: list[Path]) -> float:
    return 100 * float(np.mean(in_parallel(lambda image: fit_or_none(model, image) is not None, images)))


def _pinned(model: Model, rows: tuple[Sample, ...]) -> np.ndarray:
    """For each poor fit, the error with its two worst points pinned, over that with them only dragged."""

    def ratio(row: Sample) -> float:
        fit, true = fit_or_none(model, image := Pyramid.of(row.image)), truth(row)
        if (
            not fit
            or not overlap(fit.shape, true)
            or shape_error(fit.shape, true, model.scheme) <= ACCEPTABLE
        ):
            return np.nan
        errors, pins = distances(fit.shape, true), np.full_like(true, np.nan)
        worst = np.argsort(errors)[-2:]
        pins[worst], errors[worst] = true[worst], 0
        return distances(model.fit(image, pins=pins).shape, true).mean() / errors.mean()

    ratios = np.array(in_parallel(ratio, rows))
    return ratios[np.isfinite(ratios)]
