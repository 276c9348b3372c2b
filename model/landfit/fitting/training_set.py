"""The objects of a dataset that a fitter trains on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from landfit.errors import ImageError, LandfitError
from landfit.fitting.geometry import extent
from landfit.fitting.hands import Hands
from landfit.fitting.linear import subsample
from landfit.fitting.pixels.crops import Crop, cut_crop
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.threads import Progress, in_parallel, silent
from landfit.records import Box, Dataset, Doubles, Indices, Instance, Labelled, Scheme, Shape

MAX_SHAPES = 2000
MIN_EXTENT = 2.0  # Of a shape or a box, in pixels.


@dataclass(frozen=True)
class TrainingSet:
    scheme: Scheme
    points: Indices
    """Those of the scheme's points that were ever labelled. The objects' shapes have only these."""
    objects: Sequence[Labelled]
    symmetry: Symmetry | None
    cache: Path | None
    """A folder that keeps the work on each image for the next training."""
    progress: Progress = silent
    """Is told of the reading of the images, as the first fifth of the work."""

    @classmethod
    def of(
        cls, dataset: Dataset, scheme: Scheme, points: Indices | None = None, cache: Path | None = None
    ) -> Self:
        """The instances that can be aligned: with two points apart, unless there is only one point."""
        samples = in_scheme(dataset, scheme)
        if points is None:
            points = _labelled_points([each.shape for sample in samples for each in sample.instances])
        objects = []
        for sample in samples:
            own = (each.reordered(points).replace(box=_usable(each.box)) for each in sample.instances)
            sample = replace(sample, instances=tuple(each for each in own if can_align(each.shape)))
            objects += [Labelled(sample, each) for each in sample.instances]
        if not objects:
            raise LandfitError("There is nothing to train on: no shape has enough of the model's points.")
        objects = bounded(objects, MAX_SHAPES)
        return cls(scheme, points, objects, Symmetry.of(scheme, points, shapes_of(objects)), cache)

    @property
    def normaliser(self) -> tuple[int, ...]:
        """The scheme's normaliser pair among our points, or nothing."""
        pair = self.scheme.normaliser or ()
        return tuple(np.searchsorted(self.points, pair).tolist()) if set(pair) <= set(self.points) else ()

    @cached_property
    def hands(self) -> Hands:
        return Hands() if self.scheme.mirror_pairs else Hands.of(shapes_of(self.objects))

    @cached_property
    def crops(self) -> list[Crop]:
        def report(done: float) -> None:
            self.progress("Reading images", done / 5)

        with reading_images():
            return in_parallel(lambda each: cut_crop(each, self.cache), self.objects, report)


@contextmanager
def reading_images() -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(f"A training image cannot be used. {error}") from error


def shapes_of(objects: Sequence[Labelled]) -> Doubles:
    return np.array([each.instance.shape for each in objects])


def bounded(objects: Sequence[Labelled], count: int) -> list[Labelled]:
    """A sample that prefers shapes with points that people placed, and loses no rarely labelled point."""
    priority = np.array([each.instance.placed.any() / 2 for each in objects])
    priority[np.isfinite(shapes_of(objects)[..., 0]).argmax(axis=0)] = 2
    return subsample(objects, count, priority)


def in_scheme(dataset: Dataset, scheme: Scheme) -> Dataset:
    """With the points in the order of `scheme`: by name, or by position if the names say nothing."""
    own = dataset.scheme
    if (scheme.indices_in(own) < 0).all() or own == Scheme.numbered(len(scheme)):
        if len(scheme) != len(own):
            raise LandfitError(f"The dataset's {len(own)} points are not the {len(scheme)} of {scheme.name}.")
        dataset = replace(dataset, scheme=scheme)
    blank = Instance.from_shape(np.full((len(own), 2), np.nan))  # For a bare box, which has no points.
    samples = (
        replace(row, instances=tuple(x if len(x.shape) else blank for x in row.instances)) for row in dataset
    )
    dataset = dataset.with_samples(samples)
    return dataset if dataset.scheme == scheme else dataset.in_scheme(scheme)


def _labelled_points(shapes: Sequence[Shape]) -> Indices:
    """The points of the shapes that have an extent; if none has, the first lone point."""
    if not (shapes := [shape for shape in shapes if np.isfinite(shape).any()]):
        raise LandfitError("There is nothing to train on: the dataset has no labelled points.")
    alignable = [shape for shape in shapes if extent(shape) >= MIN_EXTENT]
    if not alignable and np.isfinite(shapes[0][:, 0]).sum() > 1:
        raise LandfitError("There is nothing to train on: no shape has two points that are apart.")
    return np.flatnonzero(np.isfinite(alignable or shapes[:1]).any(axis=(0, 2)))


def can_align(shape: Shape) -> bool:
    return bool(np.isfinite(shape).any()) and (len(shape) == 1 or extent(shape) >= MIN_EXTENT)


def _usable(box: Box | None) -> Box | None:
    return box if box and np.isfinite(box).all() and min(box.width, box.height) >= MIN_EXTENT else None
