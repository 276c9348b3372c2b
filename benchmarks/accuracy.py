"""The tables of errors. Each function takes the data folder and the peers, and returns Markdown."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.cases import Case, box, errors, read_rows, truth
from benchmarks.peers import Peers
from benchmarks.tables import NOT_RUN, table
from landfit import Box, Dataset, LandfitError, Model, NoObjectError, Sample, load_model, train
from landfit.fitting.threads import in_parallel
from landfit.metrics import shape_error
from landfit.models import METHODS
from landfit.models.model import Source
from landfit.records import Doubles, Fit, Shape

CASES = ("wild68:10", "wild68:50", "wild68:200", "wild68:1142", "muct76:50", "dense189:62", "ceph19:150")
TOO_SLOW_FOR_MENPOFIT = "wild68:1142"
MIN_OVERLAP = 0.5
"""A find is the labelled object when their boxes' intersection is this share of their union."""
PERSON_IMAGES = 4
ACCEPTABLE = 4.0


@cache
def trained(case: Case) -> Model:
    return train(case.train)


@cache
def trained_alone(case: Case, method: str) -> Model:
    """With no detector."""
    return train(case.train, method, pretrained=False)


def fit_or_none(model: Model, image: Source) -> Fit | None:
    with suppress(NoObjectError):
        return model.fit(image)
    return None


def errors_from_boxes(model: Model, rows: Dataset, **options: Any) -> Doubles:
    return errors(
        in_parallel(lambda row: model.fit(row.image, box(row), **options).shape, rows.samples), rows
    )


def accuracy(data: Path, peers: Peers) -> str:
    def mean_of(fits: Shape | None) -> str:
        return NOT_RUN if fits is None else f"{errors(fits, case.test).mean():.2f}"

    lines = []
    for name in CASES:
        case = Case(data, name)
        ours = errors_from_boxes(trained(case), case.test).mean()
        menpo = None if name == TOO_SLOW_FOR_MENPOFIT else peers.menpo_fits(case, "sift")
        lines.append([name, mean_of(peers.dlib_fits(case)), mean_of(menpo), f"{ours:.2f}"])
    return table(["Case", "dlib", "menpofit, dense SIFT", "Landloop"], lines)


def methods(data: Path, peers: Peers) -> str:
    def both(found: Doubles) -> str:
        return f"{np.median(found):.2f} ({found.mean():.2f})"

    cases, lines = [Case(data, "muct76:50"), Case(data, "wild68:50")], []
    for method in METHODS:
        found = [
            errors_from_boxes(trained_alone(case, method), case.test, initialise=initialise)
            for case in cases
            for initialise in (False, True)
        ]
        lines.append([f"`{method}`", *map(both, found)])
    for kind, title in (("sift", "menpofit, dense SIFT"), ("holistic", "menpofit, holistic")):
        cells = []
        for case in cases:
            fits = peers.menpo_fits(case, kind)
            cells += [NOT_RUN if fits is None else both(errors(fits, case.test)), ""]
        lines.append([title, *cells])
    starts = [f"{case.name}, {start}" for case in cases for start in ("box alone", "initialiser")]
    return table(["Method", *starts], lines)


def no_boxes(data: Path, _: Peers) -> str:
    lines = []
    for name in ("wild68:50", "muct76:50", "dense189:50", "ceph19:50"):
        case = Case(data, name)
        found, others = found_errors(trained(case), case.test)
        with_boxes = np.median(errors_from_boxes(trained(case), case.test))
        share, growth = 100 * np.isfinite(found).mean(), 100 * (np.median(found) / with_boxes - 1)
        lines.append(
            [
                name,
                f"{share:.0f}%",
                f"{others:.2f}",
                f"{np.median(found):.2f}",
                f"{with_boxes:.2f}",
                f"{growth:+.1f}%",
            ]
        )
    return table(["Case", "Found", "Other finds an image", "Median", "Median with boxes", "Change"], lines)


def starter(data: Path, _: Peers) -> str:
    try:
        model = load_model("face68")
    except LandfitError:
        return "Skipped: this installation has no `face68` starter."
    found, _others = found_errors(model, read_rows(data, "wild68", "test"))
    share, median = 100 * np.isfinite(found).mean(), float(np.median(found))
    return table(["Starter", "Face found", "Median error"], [["`face68`", f"{share:.1f}%", f"{median:.2f}"]])


def adaptation(data: Path, _: Peers) -> str:
    def line(title: str, count: int, project: float, adapted: float) -> list[str]:
        gain = 100 * (1 - adapted / project)
        return [title, str(count), f"{project:.2f}", f"{adapted:.2f}", f"{gain:.1f}%"]

    def compared(model: Model, own: list[Sample], others: list[Sample]) -> Doubles:
        rows, adapted = test.with_samples(others), model.adapt(test.with_samples(own))
        return np.array([errors_from_boxes(model, rows, adaptation=each) for each in (None, adapted)])

    case = Case(data, "muct76:50")
    test, model = case.all_test, trained(case)
    people = [rows for rows in _grouped(test, "person").values() if len(rows) > PERSON_IMAGES]
    found = np.hstack([compared(model, rows[:PERSON_IMAGES], rows[PERSON_IMAGES:]) for rows in people])
    lines = [line(f"Person, from {PERSON_IMAGES} images", found.shape[1], *found.mean(axis=1))]
    first = test.with_samples(read_rows(data, "muct76", "train").samples[:200])
    model, own = train(first, pretrained=False), _grouped(first, "subset")
    for subset, rows in sorted(_grouped(test, "subset").items()):
        lines.append(line(subset, len(rows), *compared(model, own[subset], rows).mean(axis=1)))
    lines += [line(*each) for each in poses_and_expressions(data)]
    return table(["Adapted to", "Images", "Project's model", "Adapted", "Less error"], lines)


def poses_and_expressions(data: Path) -> Iterator[tuple[str, int, float, float]]:
    """For each subset: its name, its count of test rows, and their mean error before and after adapting."""
    case = Case(data, "wild68:200")
    model = train(case.train, pretrained=False)
    for subset_of in (_by_yaw, _by_mouth):
        for subset in sorted(set(map(subset_of, case.train))):
            own, rows = (
                each.with_samples(row for row in each if subset_of(row) == subset)
                for each in (case.train, case.all_test)
            )
            found = (errors_from_boxes(model, rows, adaptation=x).mean() for x in (None, model.adapt(own)))
            yield f"{case.name}, {subset}", len(rows), *found


def _by_yaw(row: Sample) -> str:
    """By where the nose's tip lies between the cheeks."""
    left, nose, right = truth(row)[[2, 30, 14]]
    along = (nose - left) @ (right - left) / ((right - left) ** 2).sum()
    return "turned left" if along < 0.4 else "turned right" if along > 0.6 else "frontal"


def _by_mouth(row: Sample) -> str:
    """By the gap between the lips, beside the distance between the outer eye corners."""
    gap, eyes = np.linalg.norm(truth(row)[[62, 36]] - truth(row)[[66, 45]], axis=1)
    return "mouth open" if gap > 0.1 * eyes else "lips parted" if gap > 0.03 * eyes else "mouth shut"


def score(data: Path, _: Peers) -> str:
    case = Case(data, "wild68:200")
    model = trained(case)
    fits = in_parallel(lambda row: model.fit(row.image, box(row)), case.all_test.samples)
    good = errors([fit.shape for fit in fits], case.all_test) <= ACCEPTABLE
    area = roc_auc_score(good, [fit.score for fit in fits])
    line = [case.name, str(len(good)), str((~good).sum()), f"{area:.3f}"]
    return table(["Case", "Fits", f"Worse than {ACCEPTABLE:g}", "AUC"], [line])


def found_errors(model: Model, rows: Dataset) -> tuple[Doubles, float]:
    """Each image's error with no box (infinite if its object was missed), and the other finds an image."""
    found, others = [], 0
    for row, fits in zip(rows, in_parallel(model.fit_all, [row.image for row in rows]), strict=True):
        shapes = [fit.shape for fit in fits]
        known = np.isfinite(truth(row)[:, 0])
        hits = [each for each in shapes if _overlap(each[known], truth(row)) >= MIN_OVERLAP]
        found.append(shape_error(hits[0], truth(row), rows.scheme) if hits else np.inf)
        others += len(shapes) - bool(hits)
    return np.array(found), others / len(rows)


def _overlap(first: Shape, second: Shape) -> float:
    boxes = np.array([Box.around(first), Box.around(second)])
    corners, sides = boxes[:, :2], boxes[:, 2:]
    shared = ((corners + sides).min(axis=0) - corners.max(axis=0)).clip(0).prod()
    return float(shared / (sides.prod(axis=1).sum() - shared))


def _grouped(rows: Dataset, field: str) -> dict[str, list[Sample]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.fields[field]].append(row)
    return groups
