"""Whether a model is as close to an annotator as other annotators are (Sagonas et al. 2013, section 4.5)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from landfit.errors import LandfitError
from landfit.evaluation.scores import GroundTruth
from landfit.evaluation.statistics import Estimate, mean_with_interval
from landfit.fitting.geometry import as_complex, as_points, similarities, typical_shape
from landfit.fitting.linear import known_mean
from landfit.records import Doubles, Instance, Labelled

_CHI_SQUARED_95 = 5.991  # The 95th percentile, with two degrees of freedom.


@dataclass(frozen=True)
class Ellipse:
    """Holds 95% of a point's offsets from the reference, if they are Gaussian. In the errors' units."""

    x: float
    y: float
    major_radius: float
    minor_radius: float
    degrees: float


@dataclass(frozen=True)
class PointAgreement:
    name: str
    model_error: float
    annotator_error: float
    model_ellipse: Ellipse
    annotator_ellipse: Ellipse


@dataclass(frozen=True)
class Agreement:
    """The model and the other annotators, each measured against one annotator."""

    reference: str
    others: list[str]
    count: int
    """Objects that the reference and another annotator labelled."""
    no_fit: int
    points_not_fitted: int
    """Points that both annotators placed, and that a fit lacks. With any, the model is not within."""
    model: Estimate
    annotators: Estimate
    difference: Estimate
    verdict: Literal["within", "outside", "undecided"]
    """Whether the difference's interval is at or below zero, above it, or on both sides."""
    points: list[PointAgreement]


def agreements(fitted: Doubles, annotators: Mapping[str, Doubles], truth: GroundTruth) -> list[Agreement]:
    """Take each annotator in turn as the reference. All shapes are those of `truth.objects`."""
    return [_against(name, fitted, annotators, truth) for name in annotators]


def _against(name: str, fitted: Doubles, annotators: Mapping[str, Doubles], truth: GroundTruth) -> Agreement:
    names = [other for other in annotators if other != name]
    others = np.array([annotators[other] for other in names])
    shared = np.asarray(np.isfinite(others + annotators[name]).any(axis=0))
    rows = np.flatnonzero(shared.any(axis=(1, 2)))
    if not rows.size:
        raise LandfitError(f"{name} shares no labelled point with the other annotators.")
    objects = [
        Labelled(sample, Instance.from_shape(annotators[name][row], box=instance.box))
        for row in rows
        for sample, instance in [truth.objects[row]]
    ]
    reference = replace(truth, objects=objects, columns=())

    # Both sides are measured on the same points, in the frame of the typical shape.
    usable = (shared & np.isfinite(fitted))[rows]
    typical = typical_shape(truth.shapes)
    upright = np.exp(-1j * np.angle(similarities(typical, reference.shapes)[0]))
    offsets = np.array([reference.offsets(shapes[rows]) for shapes in (fitted, *others)])
    offsets = as_points(as_complex(np.where(usable, offsets, np.nan)) * upright)
    distances = np.linalg.norm(offsets, axis=3)
    model, people = distances[0], known_mean(distances[1:], axis=0)

    model_errors, people_errors = known_mean(model, axis=1), known_mean(people, axis=1)
    difference = mean_with_interval(model_errors - people_errors, reference.people)
    missed = int((shared[rows] & ~usable)[np.isfinite(model_errors), :, 0].sum())
    return Agreement(
        name,
        names,
        len(rows),
        int(np.isnan(model_errors).sum()),
        missed,
        mean_with_interval(model_errors, reference.people, floor=0),
        mean_with_interval(people_errors, reference.people, floor=0),
        difference,
        "within" if difference.high <= 0 and not missed else "outside" if difference.low > 0 else "undecided",
        [
            PointAgreement(
                point,
                float(known_mean(model[:, index])),
                float(known_mean(people[:, index])),
                ellipse_of(offsets[0, :, index]),
                ellipse_of(offsets[1:, :, index].reshape(-1, 2)),
            )
            for index, point in enumerate(truth.scheme.points)
        ],
    )


def ellipse_of(offsets: Doubles) -> Ellipse:
    known = offsets[np.isfinite(offsets[:, 0])]
    if len(known) < 3:
        return Ellipse(*[np.nan] * 5)
    variances, axes = np.linalg.eigh(np.cov(known.T))
    minor, major = np.sqrt(_CHI_SQUARED_95 * variances.clip(min=0)).tolist()
    x, y = known.mean(axis=0).tolist()
    return Ellipse(x, y, major, minor, float(np.degrees(np.arctan2(axes[1, 1], axes[0, 1])) % 180))
