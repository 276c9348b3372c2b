"""Ranking annotations by how far they are from a model that did not train on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from landfit.errors import ImageError, LandfitError
from landfit.evaluation.fits import fit_objects
from landfit.evaluation.objects import as_dataset, assign_folds, grouped, labelled_objects, size_of
from landfit.evaluation.residuals import Fault, Kind, ResidualModel, shifted_groups
from landfit.fitting.geometry import Pose, distances, middle, typical_shape
from landfit.fitting.linear import MAD_TO_SD, known_mean
from landfit.fitting.threads import Progress, portion, silent
from landfit.fitting.training_set import bounded, shapes_of
from landfit.images import image_size, load_image
from landfit.metrics import box_size, shape_error
from landfit.models import Model, train
from landfit.records import Box, Dataset, Doubles, Indices, Instance, Labelled, Mask, Sample, Scheme, Shape

MIN_SHAPES = 10
MAX_TRAINING = 100  # The most shapes that a model trains on. More make better fits, but find no more faults.
RESIDUAL_FOLDS = 3
"""A shape is judged against the residuals of the other groups of people, which both models fitted."""
SUSPECT = 2.5  # The score from which a fault is named.


@dataclass(frozen=True, eq=False)
class Finding:
    """One annotated object."""

    sample: Sample
    instance: Instance
    fit: Shape
    """By the model that did not see it."""
    score: float
    """How unusual its distance from the fit is, in robust standard deviations."""
    error: float
    kind: Kind | None = None
    """The main fault; None if the annotation is not suspect."""
    points: tuple[str, ...] = ()
    """The suspect points."""
    note: str = ""
    """The faults in words, for whoever reviews it."""


def audit(dataset: Dataset, *, fold_count: int = 2, progress: Progress = silent) -> list[Finding]:
    """Every annotated object, the most suspect first. Images that cannot be read lead the list."""
    scheme = dataset.scheme
    objects, unreadable = _readable(labelled_objects(dataset), progress)
    if len(objects) < MIN_SHAPES:
        cause = f" {unreadable[0].note}" if unreadable else ""
        raise LandfitError(
            f"An audit needs {MIN_SHAPES} shapes on readable images, not {len(objects)}.{cause}"
        )
    shapes, residual_folds = shapes_of(objects), assign_folds(objects, RESIDUAL_FOLDS)
    trusted, folds = _plausible(scheme, shapes, residual_folds), assign_folds(objects, fold_count)
    fits, count = np.empty_like(shapes), int(folds.max()) + 1
    for fold in range(count):
        allowed = (folds != fold) & trusted if trusted[folds != fold].any() else folds != fold
        training = bounded(list(compress(objects, allowed)), MAX_TRAINING)
        show = portion(progress, f"Training model {fold + 1} of {count}", 2 * fold, 2 * count)
        model = train(as_dataset(scheme, training), progress=show, every_split=True, pretrained=False)
        show = portion(progress, f"Fitting with model {fold + 1} of {count}", 2 * fold + 1, 2 * count)
        fits[folds == fold] = _nearest_fits(model, list(compress(objects, folds == fold)), show)

    findings = []
    for each, fit, (score, faults) in zip(
        objects, fits, judge(scheme, shapes, fits, residual_folds), strict=True
    ):
        finding = Finding(*each, fit, score, shape_error(fit, each.instance.shape, scheme))
        findings.append(_with_faults(finding, faults, scheme) if faults else finding)
    return unreadable + sorted(findings, key=lambda finding: -finding.score)


def suspects_dataset(scheme: Scheme, findings: Sequence[Finding]) -> Dataset:
    """The findings' images in order, with all their annotations, `audit_score` and `audit_note`."""
    samples = []
    for rows in grouped(id(each.sample) for each in findings).values():
        worst = findings[rows[0]]
        note = " ".join(findings[row].note for row in rows).strip()
        fields = {**worst.sample.fields, "audit_score": f"{worst.score:.1f}", "audit_note": note}
        samples.append(replace(worst.sample, fields=fields))
    return Dataset(scheme, tuple(samples))


def judge(scheme: Scheme, shapes: Doubles, fits: Doubles, folds: Indices) -> list[tuple[float, list[Fault]]]:
    """Each annotation's score against its fit, and its faults if it is suspect."""
    typical = typical_shape(fits)
    size = np.nan_to_num(box_size(typical), nan=1)
    frames = [Pose(Pose.between(typical, fit).turn * size, 0) for fit in fits]
    shapes, fits = (
        np.array([frame.undo(shape) for frame, shape in zip(frames, each, strict=True)])
        for each in (shapes, fits)
    )
    residuals = shapes - fits
    models = {fold: ResidualModel.learn(scheme, residuals[folds != fold]) for fold in set(folds)}
    surprise = np.array([models[fold].surprise(each) for fold, each in zip(folds, residuals, strict=True)])
    usual = np.maximum(np.median(surprise, axis=0), np.median(surprise) / 2 + 1e-9)
    # The worst point, the worst part and the whole shape each have a scale of their own.
    sections = np.split(surprise / usual, [len(scheme), len(shifted_groups(scheme)) - 1], axis=1)
    scores = np.max([_standardised(each.max(axis=1)) for each in sections if each.size], axis=0)
    relabelling = np.array(
        [models[fold].relabelling(*pair) for fold, *pair in zip(folds, shapes, fits, strict=True)]
    )
    scores = np.minimum(scores, surprise.max(axis=1) - 1.5)  # The worst of a near-perfect set is fine.
    scores = np.where(relabelling > 0, np.maximum(scores, 2 * np.log1p(relabelling)), scores)
    return [
        (float(score), models[fold].explain(shape, fit, usual) if score >= SUSPECT else [])
        for score, fold, shape, fit in zip(scores, folds, shapes, fits, strict=True)
    ]


def _plausible(scheme: Scheme, shapes: Doubles, folds: Indices) -> Mask:
    """Which shapes may train. A model that learned a fault would repeat it, and so make it look usual.

    Up to a tenth are held back, judged without their images: against the typical shape alone.
    """
    typical = typical_shape(shapes)
    aligned = np.array([Pose.between(typical, shape).apply(typical) for shape in shapes])
    scores = np.array([score for score, _ in judge(scheme, shapes, aligned, folds)])
    return np.asarray(scores <= max(SUSPECT, float(np.quantile(scores, 0.9))))


def _standardised(values: Doubles) -> Doubles:
    logs = np.log(values + 1e-9)
    deviations = logs - np.median(logs)
    return np.asarray(deviations / max(MAD_TO_SD * np.median(np.abs(deviations)), 0.1))


def _readable(objects: Iterable[Labelled], progress: Progress) -> tuple[list[Labelled], list[Finding]]:
    progress("Checking images", 0)
    readable, unreadable = [], []
    for each in objects:
        try:
            load_image(each.sample.image, reduce=8)
            readable.append(each)
        except ImageError as error:
            nothing = np.full_like(each.instance.shape, np.nan)
            unreadable.append(Finding(*each, nothing, np.inf, np.nan, "unreadable", note=str(error)))
    return readable, unreadable


def _nearest_fits(model: Model, objects: Sequence[Labelled], progress: Progress) -> Doubles:
    """A fit for each object. The farthest tenth are tried again, so that a bad start accuses nobody."""

    def gap(fit: Shape, row: int) -> float:
        instance = objects[row].instance
        return float(known_mean(distances(fit, instance.shape))) / size_of(instance)

    def with_box(each: Labelled) -> Labelled:
        box = each.instance.box
        return each if box and box.touches(*image_size(each.sample.image)) else _in_square(each, 1)

    boxed = list(map(with_box, objects))
    first = fit_objects(model, boxed, progress=progress)
    if first.reasons:
        raise ImageError(next(iter(first.reasons.values())))
    fits = first.shapes
    farthest = sorted(range(len(fits)), key=lambda row: gap(fits[row], row))[len(fits) * 9 // 10 :]
    second = fit_objects(model, [_in_square(objects[row], 1.1) for row in farthest])
    for row, fit in zip(farthest, second.shapes, strict=True):
        if gap(fit, row) < gap(fits[row], row):
            fits[row] = fit
    return fits


def _in_square(labelled: Labelled, scale: float) -> Labelled:
    """The object with a box of its points' centre and size within the image, as a detector's would be."""
    instance = labelled.instance
    inside = instance.replace(shape=instance.shape.clip(0, image_size(labelled.sample.image)))
    side = scale * float(np.fmax(size_of(inside), 1))
    x, y = (middle(inside.shape) - side / 2).tolist()
    return labelled._replace(instance=instance.replace(box=Box(x, y, side, side)))


def _with_faults(finding: Finding, faults: Sequence[Fault], scheme: Scheme) -> Finding:
    def subject(points: tuple[int, ...]) -> str:
        if len(points) <= 2:
            return " and ".join(scheme.points[point] for point in points)
        if len(points) == len(scheme):
            return "the whole shape"
        return " and ".join(part for part, members in scheme.parts.items() if set(members) & set(points))

    suspects = dict.fromkeys(point for fault in faults for point in fault.points)
    return replace(
        finding,
        kind=faults[0].kind,
        points=tuple(scheme.points[point] for point in suspects if finding.instance.known[point]),
        note=" ".join(
            f"{str(kind).capitalize()}: {', '.join(subject(faults[row].points) for row in rows)}."
            for kind, rows in grouped(fault.kind for fault in faults).items()
        ),
    )
