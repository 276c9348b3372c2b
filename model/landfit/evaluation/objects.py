"""The labelled objects of a dataset, and splits of them that keep each person and each image on one side."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from landfit.errors import LandfitError
from landfit.export.splitting import groups_by_person
from landfit.formats.common.splits import split_of
from landfit.metrics import box_size
from landfit.records import Dataset, Indices, Instance, Labelled, Sample, Scheme

log = logging.getLogger(__name__)

ONE_TESTED_IN = 3  # Without given splits, one person in this many is tested.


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
    return box.size if box and np.isnan(size) else size


def as_dataset(scheme: Scheme, objects: Iterable[Labelled]) -> Dataset:
    """The objects, with those of one sample together again."""
    found: dict[int, tuple[Sample, list[Instance]]] = {}
    for sample, instance in objects:
        found.setdefault(id(sample), (sample, []))[1].append(instance)
    return Dataset(scheme, tuple(replace(sample, instances=tuple(each)) for sample, each in found.values()))


def grouped(keys: Iterable[Hashable]) -> dict[Hashable, list[int]]:
    """The positions at which each key occurs."""
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return groups


def people_of(objects: Sequence[Labelled]) -> Indices:
    """A number for each object's person. Objects in one image count as one person, named or not."""
    people = np.empty(len(objects), np.intp)
    for person, rows in enumerate(groups_by_person([each.sample for each in objects])):
        people[rows] = person
    return people


def assign_folds(objects: Sequence[Labelled], count: int, columns: Sequence[str] = ()) -> Indices:
    """Each object's fold. People are shuffled, sorted by `columns` to spread each class, and dealt out."""
    people = people_of(objects)
    first = [objects[row].sample for row in np.unique(people, return_index=True)[1]]
    if len(first) < 2:
        raise LandfitError("Testing on unseen people needs at least two people (or two images, if unnamed).")
    shuffled = np.random.default_rng(0).permutation(len(first)).tolist()
    order = sorted(shuffled, key=lambda p: [first[p].fields.get(key, "") for key in columns])
    return (np.argsort(order) % count)[people]


def train_and_test(objects: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """The rows whose `split` is train and test, if there are both; otherwise a third of the people test."""
    splits = np.array([split_of(each.sample.fields.get("split", "")) or "" for each in objects])
    training, testing = splits == "train", splits == "test"
    if training.any() and testing.any():
        people = people_of(objects)
        leaked = training & np.isin(people, people[testing])
        training &= ~leaked
        if not training.any():
            raise LandfitError("Everyone in the train split is in the test split too, so nobody can train.")
        if leaked.any():
            log.warning("Left out %d training shapes of people who are in the test split.", leaked.sum())
    else:
        testing = assign_folds(objects, ONE_TESTED_IN) == 0
        training = ~testing
    return [objects[i] for i in np.flatnonzero(training)], [objects[i] for i in np.flatnonzero(testing)]
