"""From a dataset's instances to the crops that train."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from landfit.errors import ImageError, LandfitError
from landfit.fitting.geometry import Doubles, Indices, Pose, as_points, extent
from landfit.fitting.pixels.crops import Crop, Label, cut_crop
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.threads import in_parallel
from landfit.images import image_size
from landfit.records import Box, Dataset, Instance, Sample, Scheme, Shape

MAX_SHAPES = 2000
"""Past this many, training takes an even sample that prefers shapes with points that people placed."""
MAX_COORDINATE = 1e6
MIN_EXTENT = 2.0
FEW_POINTS = 6
RING = as_points(np.exp(2j * np.pi * np.arange(8) / 8))
RING_MIRRORED = (4 - np.arange(8)) % 8
RING_IN_BOX = 0.5


@dataclass(frozen=True, eq=False)
class Layout:
    """A model fits the points that were ever labelled.

    A few points say little of an object's size, angle and look, so a ring of anchors that moves with
    them is fitted too, and then dropped.
    """

    points: Indices
    anchored: Shape
    """The mean of the points, followed by the ring; empty when there is no ring."""

    @classmethod
    def of(cls, dataset: Dataset, scheme: Scheme) -> Self:
        """The labelled points, with a ring only if there is just one."""
        points = _labelled_points(_instances(dataset, scheme))
        return cls(points, np.vstack([[0, 0], RING_IN_BOX * RING]) if len(points) == 1 else np.empty((0, 2)))

    def steadied(self, dataset: Dataset, scheme: Scheme) -> Self:
        """With a ring if the points are few: as large as the objects' boxes, within reason."""
        if not 1 < len(self.points) < FEW_POINTS:
            return self
        usable = [each for each in _instances(dataset, scheme) if _has_extent(each.shape)]
        shapes, order = np.array([each.shape[self.points] for each in usable]), self.mirror_order(scheme)
        if order is not None:
            shapes = np.vstack([shapes, shapes[:, order] * (-1, 1)])
        mean = ShapeModel.train(shapes).mean
        side = np.ptp(mean, axis=0).max()
        boxes = [size / extent(each.shape) for each in usable if (size := _box_size(each.box))]
        radius = np.clip(RING_IN_BOX * np.median(boxes or 0), 0.8 * side, 3 * side)
        return replace(self, anchored=np.vstack([mean, radius * RING]))

    def mirror_order(self, scheme: Scheme) -> Indices | None:
        order = scheme.mirror_order
        if order is None or set(order[self.points]) != set(self.points):
            return None
        ring = RING_MIRRORED[: 8 if len(self.anchored) else 0] + len(self.points)
        return np.append(np.searchsorted(self.points, order[self.points]), ring)

    def normaliser(self, scheme: Scheme) -> tuple[int, ...]:
        pair = scheme.normaliser or ()
        return tuple(np.searchsorted(self.points, pair).tolist()) if set(pair) <= set(self.points) else ()

    def inward(self, shape: Shape) -> Shape:
        """A scheme's shape as the model's, with NaN for the anchors."""
        return np.vstack([shape[self.points], self.anchored[len(self.points) :] * np.nan])

    def _with_anchors(self, shape: Shape, lone_size: float) -> Shape:
        """`lone_size` is the size of an object that has only one point."""
        whole, count = self.inward(shape), len(self.points)
        if len(self.anchored):
            known = np.isfinite(whole[:, 0])
            reference = self.anchored * (lone_size if count == 1 else 1)
            whole[count:] = Pose.between(reference[known], whole[known]).apply(reference[count:])
        return whole

    def outward(self, values: Doubles, count: int) -> Shape:
        """Values for the model's points, as values for the scheme's `count` points, with NaN for the rest."""
        spread = np.full((count, *values.shape[1:]), np.nan)
        spread[self.points] = values[: len(self.points)]
        return spread

    def labels(self, dataset: Dataset, scheme: Scheme) -> list[Label]:
        """The shapes that can be aligned, as the model fits them."""
        labels, lone = [], len(self.points) == 1
        for sample in _in_order(dataset, scheme):
            objects: list[Shape] = []
            for instance in sample.instances:
                points, size = instance.shape[self.points], _box_size(instance.box)
                if np.isfinite(points).all() if lone else _has_extent(points):
                    lone_size = size or (max(min(image_size(sample.image)) / 2, 8) if lone else 0)
                    objects.append(self._with_anchors(instance.shape, lone_size))
                    placed = np.resize(instance.placed[self.points], len(objects[-1]))
                    labels.append(
                        Label(sample.image, objects[-1], placed, instance.box if size else None, objects)
                    )
        if not labels:
            raise LandfitError("There is nothing to train on: no shape has enough of the model's points.")
        return _bounded(labels)


def _in_order(dataset: Dataset, scheme: Scheme) -> list[Sample]:
    """The samples with only their instances that have a point, in the order of `scheme`."""
    order = scheme.indices_in(dataset.scheme)
    if (order < 0).all() or dataset.scheme == Scheme.numbered(len(scheme)):
        if len(scheme) != len(dataset.scheme):
            raise LandfitError(
                f"The dataset's {len(dataset.scheme)} points are not those of {scheme.name}, "
                f"which has {len(scheme)}."
            )
        order = np.arange(len(scheme))
    samples = []
    for sample in dataset:
        instances = [each.reordered(order) for each in sample.instances if len(each.shape)]
        if any((np.abs(each.shape) > MAX_COORDINATE).any() for each in instances):
            raise LandfitError(f"A point of {sample.image} lies far outside the image.")
        samples.append(replace(sample, instances=tuple(x for x in instances if np.isfinite(x.shape).any())))
    return samples


def _instances(dataset: Dataset, scheme: Scheme) -> list[Instance]:
    return [each for sample in _in_order(dataset, scheme) for each in sample.instances]


def _labelled_points(instances: Sequence[Instance]) -> Indices:
    """The points of the shapes that can be aligned; if there is no such shape, the first lone point."""
    known = [np.isfinite(each.shape[:, 0]) for each in instances]
    if not known:
        raise LandfitError("There is nothing to train on: the dataset has no labelled points.")
    alignable = [mask for mask, each in zip(known, instances, strict=True) if _has_extent(each.shape)]
    if not alignable and known[0].sum() > 1:
        raise LandfitError("There is nothing to train on: no shape has two points that are apart.")
    return np.flatnonzero(np.any(alignable or known[:1], axis=0))


def _has_extent(shape: Shape) -> bool:
    return bool(np.isfinite(shape).any()) and extent(shape) >= MIN_EXTENT


def _box_size(box: Box | None) -> float:
    """The root of a box's area; 0 if there is no box worth the name."""
    usable = box and np.isfinite(box).all() and min(box.width, box.height) >= MIN_EXTENT
    return float(np.sqrt(box.width * box.height)) if box and usable else 0


def _bounded(labels: list[Label]) -> list[Label]:
    rank = np.random.default_rng(0).random(len(labels)) - [each.placed.any() / 2 for each in labels]
    rank[np.argmax([np.isfinite(each.shape[:, 0]) for each in labels], axis=0)] = -1  # Lose no rare point.
    return [labels[index] for index in np.sort(np.argsort(rank)[:MAX_SHAPES])]


def cut_crops(
    labels: Sequence[Label], cache: Path | None, progress: Callable[[float], None] = lambda _: None
) -> list[Crop]:
    try:
        return in_parallel(lambda label: cut_crop(label, cache and Path(cache)), labels, progress)
    except ImageError as error:
        raise ImageError(f"A training image cannot be used. {error}") from error


def with_mirrored(crops: list[Crop], order: Indices | None) -> list[Crop]:
    return crops if order is None else [each for crop in crops for each in (crop, crop.mirrored(order))]


def prepared(
    crops: Sequence[Crop], shapes: ShapeModel, lean: float = 0, order: Indices | None = None
) -> list[Crop]:
    """For training: with missing points estimated, the labels' lean taken out, and mirrored copies."""
    whole = [replace(crop, shape=shapes.leaning(shapes.completed(crop.shape), -lean)) for crop in crops]
    return with_mirrored(whole, order)
