"""Semilandmarks: points that only trace a curve, and so correspond between specimens by their spacing."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from landfit.records import Curve, Dataset, Instance, PointState, Sample, Scheme, Shape

RESAMPLED = "Curves resampled to evenly spaced points"
SLIDERS = "sliders.csv"
"""How the name of a sliders table ends."""


def resample(line: Shape, count: int, closed: bool = False) -> Shape:
    """`count` points at equal distances along a polyline, from its first point to its last, or round it.

    All are NaN if the line has a gap, since its length is then unknown.
    """
    if len(line) < 2 or not np.isfinite(line).all():
        return np.full((count, 2), np.nan)
    line = np.vstack([line, line[:closed]])
    along = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    wanted = np.linspace(0, along[-1], count, endpoint=not closed)
    return np.column_stack([np.interp(wanted, along, axis) for axis in line.T])


def even_shape(shape: Shape, scheme: Scheme) -> Shape:
    """The shape with its semilandmarks evenly spaced. A curve that lacks a point stays as it is."""
    shape = shape.copy()
    for _, points, closed in scheme.curves:
        if len(points) > 2 and np.isfinite(line := shape[list(points)]).all():
            shape[list(points)] = resample(line, len(points), closed)
    return shape


def even_sample(sample: Sample, scheme: Scheme) -> Sample:
    if not scheme.curves:
        return sample
    return _changed(sample, lambda each: each.replace(shape=even_shape(each.shape, scheme)))


def evenly_spaced(dataset: Dataset) -> Dataset:
    return dataset.with_samples(even_sample(sample, dataset.scheme) for sample in dataset)


def spacing_notes(dataset: Dataset) -> list[str]:
    """Sentences on what `evenly_spaced` does to a dataset."""
    known = [each.known for sample in dataset for each in sample.instances if len(each.shape)]
    curves = [list(curve.points) for curve in dataset.scheme.curves]
    shares = [row[points].mean() for points in curves for row in known]
    counts = {
        "Curves with their semilandmarks evenly spaced": shares.count(1),
        "Curves left as they are, as they lack some of their points": sum(0 < share < 1 for share in shares),
    }
    return [f"{what}: {count:,}." for what, count in counts.items() if count]


def render_sliders(scheme: Scheme) -> str:
    """geomorph's `curves` matrix as CSV: each semilandmark between its neighbours, counted from 1."""
    rows = ["before,slide,after"]
    for _, points, closed in scheme.curves:
        line = [point + 1 for point in (*points, *points[:closed])]
        rows += (",".join(map(str, three)) for three in zip(line, line[1:], line[2:], strict=False))
    return "\n".join(rows) + "\n"


def sizes_in(scheme: Scheme | None, names: Sequence[str]) -> dict[str, int]:
    """How many points the scheme gives to a file's curves, which match by name or else by their order."""
    sizes = {curve.name: curve.size for curve in scheme.appended_curves} if scheme else {}
    if len(sizes) == len(names) and not sizes.keys() & names:
        return dict(zip(names, sizes.values(), strict=True))
    return {name: sizes[name] for name in names if name in sizes}


def with_curve_sizes(dataset: Dataset, other: Scheme) -> Dataset:
    """The dataset with as many points on each curve as `other` has there."""
    own = dataset.scheme
    sizes = sizes_in(other, [curve.name for curve in own.appended_curves])
    wanted = [curve._replace(size=sizes.get(curve.name, curve.size)) for curve in own.appended_curves]
    if wanted == list(own.appended_curves):
        return dataset
    landmarks = own.points[: own.landmark_count]
    scheme = Scheme.traced(landmarks, wanted, numbered=own.points == Scheme.numbered(len(own)).points)
    ends = np.cumsum([len(landmarks), *(curve.size for curve in own.appended_curves)])
    runs = np.split(np.arange(len(own)), ends[:-1])
    # A new point is as occluded, and as sure, as the old one that is nearest in order.
    nearest = [
        run[np.linspace(0, len(run) - 1, curve.size).round().astype(np.intp)]
        for run, curve in zip(runs[1:], wanted, strict=True)
    ]
    order = np.concatenate([runs[0], *nearest])

    def line(points: Shape, curve: Curve) -> Shape:
        return points if len(points) == curve.size else resample(points, curve.size, curve.closed)

    def resampled(old: Instance) -> Instance:
        lines = (line(old.shape[run], curve) for run, curve in zip(runs[1:], wanted, strict=True))
        shape, new = np.vstack([old.shape[runs[0]], *lines]), old.reordered(order)
        lost = new.known & np.isnan(shape[:, 0])
        states = np.where(lost, PointState.UNLABELLED, new.states).astype(np.uint8)
        return new.replace(shape=shape, states=states, placed=new.placed & ~lost)

    return Dataset(scheme, tuple(_changed(sample, resampled) for sample in dataset))


def _changed(sample: Sample, change: Callable[[Instance], Instance]) -> Sample:
    """A bare box has no points to change."""
    return replace(
        sample, instances=tuple(change(each) if len(each.shape) else each for each in sample.instances)
    )
