"""A set of fits scored against the truth, by the measures of Sethuram et al. (2012), section 3.2."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landfit.errors import LandfitError
from landfit.evaluation.fits import Fits
from landfit.evaluation.objects import grouped, people_of, size_of
from landfit.evaluation.statistics import Estimate, mean_with_interval
from landfit.fitting.linear import known_mean
from landfit.fitting.training_set import shapes_of
from landfit.formats.common.tracings import SPECIMEN
from landfit.metrics import object_size
from landfit.morphometrics.scales import SCALE, UNITS, millimetres_per_pixel
from landfit.records import Doubles, Indices, Labelled, Scheme

MAX_DEFAULT_GROUPS = 12
_NO_GROUPS = ("person", SPECIMEN, SCALE, UNITS)


@dataclass(frozen=True)
class GroundTruth:
    """The truth, and how errors against it are measured."""

    scheme: Scheme
    objects: Sequence[Labelled]
    by_size: bool = False
    """Normalise by the object's size even if the scheme has a normaliser pair."""
    threshold: float = 10
    """The error past which a point is misplaced and a fit has failed."""
    columns: Sequence[str] = ()
    """The fields to group by. By default, those with a few values."""

    def __post_init__(self) -> None:
        if not 0 < self.threshold < np.inf:
            raise LandfitError(f"The threshold must be above 0, not {self.threshold}.")
        require_columns(self.objects, self.columns)

    @cached_property
    def shapes(self) -> Doubles:
        return shapes_of(self.objects)

    @cached_property
    def people(self) -> Indices:
        return people_of(self.objects)

    @cached_property
    def sizes(self) -> Doubles:
        sizes = np.array([size_of(each.instance) for each in self.objects])
        if self.by_size or not self.scheme.normaliser:
            return sizes
        distances = np.array([object_size(shape, self.scheme) for shape in self.shapes])
        return np.where(np.isnan(distances), sizes, distances)

    @cached_property
    def millimetres(self) -> Doubles:
        """The length of each object's pixels; NaN where that is not known."""
        return np.array([millimetres_per_pixel(each.sample.fields) for each in self.objects])

    @cached_property
    def parts(self) -> Mapping[str, tuple[int, ...]]:
        """The scheme's own, or else its landmarks and each of its curves."""
        scheme = self.scheme
        if scheme.parts or not scheme.curves:
            return scheme.parts
        curves = {curve.name: curve.points for curve in scheme.curves}
        rest = tuple(sorted(set(range(len(scheme))).difference(*curves.values())))
        return ({"landmarks": rest} if rest else {}) | curves

    @property
    def unit(self) -> str:
        if self.by_size or not self.scheme.normaliser:
            return "the square root of the points' bounding-box area"
        return "the distance between {} and {}".format(
            *(self.scheme.points[i] for i in self.scheme.normaliser)
        )

    def offsets(self, shapes: Doubles) -> Doubles:
        """Each point's offset from the truth, as percentages."""
        return (shapes - self.shapes) * (100 / self.sizes[:, None, None])

    def errors(self, shapes: Doubles) -> Doubles:
        return np.asarray(np.linalg.norm(self.offsets(shapes), axis=2))

    @cached_property
    def groups(self) -> dict[str, dict[str, list[int]]]:
        """For each column, the objects that have each value."""
        found = {
            column: grouped(each.sample.fields.get(column, "") for each in self.objects)
            for column in self.columns or _columns_of(self.objects)
        }
        return {
            column: {str(value): groups[value] for value in sorted(groups, key=str)}
            for column, groups in found.items()
            if self.columns or (column not in _NO_GROUPS and 1 < len(groups) <= MAX_DEFAULT_GROUPS)
        }


def _columns_of(objects: Sequence[Labelled]) -> list[str]:
    return list(dict.fromkeys(column for each in objects for column in each.sample.fields))


def require_columns(objects: Sequence[Labelled], columns: Sequence[str]) -> None:
    known = _columns_of(objects)
    if unknown := [column for column in columns if column not in known]:
        raise LandfitError(f"The dataset has no column {unknown[0]!r}; it has {', '.join(known) or 'none'}.")


@dataclass(frozen=True)
class Summary:
    """An object with no fit is a failure in the median, the area and the rate; the mean cannot hold it."""

    count: int
    people: int
    no_fit: int
    mean: Estimate
    median: float
    area: float
    """Under the cumulative error curve up to the threshold, from 0 to 1."""
    failure_rate: float
    points_not_fitted: int
    """True points that the fits lack, which are in no error."""


@dataclass(frozen=True)
class Lengths:
    """The shapes' errors as distances, over the `count` shapes for which the unit is known."""

    count: int
    mean: Estimate
    median: float


@dataclass(frozen=True)
class PointScore:
    name: str
    count: int
    error: float
    classification_rate: float
    """The share of objects in which the point is nearer than the threshold."""
    pixels: float
    millimetres: float


@dataclass(frozen=True)
class ImageScore:
    image: str
    error: float
    """Infinite with no fit."""
    pixels: float
    millimetres: float
    points_not_fitted: int
    reason: str = ""


@dataclass(frozen=True)
class Scores:
    name: str
    overall: Summary
    strict: Summary
    """A fit that lacks a true point counts as no fit, so that leaving out a hard point gains nothing."""
    points_not_fitted: int
    pixels: Lengths | None
    millimetres: Lengths | None
    parts: dict[str, Estimate]
    groups: dict[str, dict[str, Summary]]
    points: list[PointScore]
    curve: list[tuple[float, float]]
    """The share of objects whose error is at most each of 101 values up to the threshold."""
    images: list[ImageScore]

    @property
    def errors(self) -> Doubles:
        return np.array([each.error for each in self.images])


def score_fits(name: str, fits: Fits, truth: GroundTruth) -> Scores:
    point_errors, known = truth.errors(fits.shapes), np.isfinite(truth.shapes[..., 0])
    errors = known_mean(point_errors, axis=1)
    fitted = np.isfinite(errors)
    errors[~fitted] = np.inf
    missed = (known & np.isnan(point_errors)).sum(axis=1) * fitted
    point_pixels = np.linalg.norm(fits.shapes - truth.shapes, axis=2)
    pixels = np.where(fitted, known_mean(point_pixels, axis=1), np.inf)
    millimetres = pixels * truth.millimetres

    def lengths(values: Doubles) -> Lengths | None:
        if not (rows := ~np.isnan(values)).any():
            return None
        mean = mean_with_interval(values[rows], truth.people[rows], floor=0)
        return Lengths(int(rows.sum()), mean, float(np.median(values[rows])))

    def summary(rows: Sequence[int], errors: Doubles = errors) -> Summary:
        chosen, people = errors[rows], truth.people[rows]
        return Summary(
            len(rows),
            len(set(people)),
            int(np.isinf(chosen).sum()),
            mean_with_interval(chosen, people, floor=0),
            float(np.median(chosen)),
            float(np.maximum(1 - chosen / truth.threshold, 0).mean()),
            float((chosen > truth.threshold).mean()),
            int(missed[rows].sum()),
        )

    rates = known_mean(np.where(known, point_errors < truth.threshold, np.nan), axis=0)
    points = (
        truth.scheme.points,
        known.sum(axis=0).tolist(),
        known_mean(point_errors, 0).tolist(),
        rates.tolist(),
        known_mean(point_pixels, 0).tolist(),
        known_mean(point_pixels * truth.millimetres[:, None], 0).tolist(),
    )
    images = zip(
        truth.objects, *(each.tolist() for each in (errors, pixels, millimetres, missed)), strict=True
    )
    return Scores(
        name,
        summary(range(len(errors))),
        summary(range(len(errors)), np.where(missed, np.inf, errors)),
        int(missed.sum()),
        lengths(pixels),
        lengths(millimetres),
        {
            part: mean_with_interval(known_mean(point_errors[:, members], axis=1), truth.people, floor=0)
            for part, members in truth.parts.items()
        },
        {key: {value: summary(rows) for value, rows in each.items()} for key, each in truth.groups.items()},
        [PointScore(*row) for row in zip(*points, strict=True)],
        [(limit, float((errors <= limit).mean())) for limit in np.linspace(0, truth.threshold, 101).tolist()],
        [
            ImageScore(
                each.name, error, px, mm, count, "" if fitted[row] else fits.reasons.get(row, "No fit.")
            )
            for row, (each, error, px, mm, count) in enumerate(images)
        ],
    )
