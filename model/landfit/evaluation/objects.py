"""The labelled objects of a dataset, and their geometry."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from landfit.errors import LandfitError
from landfit.evaluation.statistics import known_median
from landfit.fitting.geometry import Doubles, Pose, middle
from landfit.metrics import box_size
from landfit.records import Dataset, Instance, Sample, Scheme, Shape


class Labelled(NamedTuple):
    """One annotated object."""

    sample: Sample
    instance: Instance

    @property
    def name(self) -> str:
        return self.sample.name or self.sample.image.name


def labelled_objects(dataset: Dataset) -> list[Labelled]:
    """Every instance that has a size to measure errors by: two points apart, or one point and a box."""
    objects = [
        Labelled(sample, instance)
        for sample in dataset
        for instance in sample.instances
        if instance.known.any() and size_of(instance) > 0
    ]
    if not objects:
        raise LandfitError("The dataset has no labelled shapes (with two points apart, or with a box).")
    return objects


def size_of(instance: Instance) -> float:
    size, box = box_size(instance.shape), instance.box
    return float(np.sqrt(box.width * box.height)) if box and np.isnan(size) else size


def as_dataset(scheme: Scheme, objects: Iterable[Labelled]) -> Dataset:
    """The objects, with those of one sample together again."""
    found: dict[int, tuple[Sample, list[Instance]]] = {}
    for sample, instance in objects:
        found.setdefault(id(sample), (sample, []))[1].append(instance)
    return Dataset(scheme, tuple(replace(sample, instances=tuple(each)) for sample, each in found.values()))


def shapes_of(objects: Iterable[Labelled]) -> Doubles:
    return np.array([each.instance.shape for each in objects])


def grouped(keys: Iterable[Hashable]) -> dict[Hashable, list[int]]:
    """The positions at which each key occurs."""
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return groups


def pose_between(source: Shape, target: Shape) -> Pose:
    """The similarity transform that best aligns the points that both shapes have."""
    both = np.isfinite(source + target)[:, 0]
    return Pose.between(source[both], target[both]) if both.any() else Pose(1, 0)


def typical_shape(shapes: Doubles) -> Shape:
    """The median of the aligned shapes, at their usual angle and size, centred on (0, 0)."""
    typical: Shape = shapes[np.isfinite(shapes).sum(axis=(1, 2)).argmax()]
    sample = shapes[:: 1 + len(shapes) // 500]
    for _ in range(2):
        poses = [pose_between(typical, shape) for shape in sample]
        aligned = np.array([pose.undo(shape) for pose, shape in zip(poses, sample, strict=True)])
        turn = Pose(complex(np.mean([pose.turn for pose in poses])), 0)
        typical = turn.apply(known_median(aligned))
    return typical - middle(typical)
