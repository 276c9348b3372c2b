"""Dividing objects so that no person, and no image, is on both sides."""

import logging
from collections.abc import Sequence

import numpy as np

from landfit.errors import LandfitError
from landfit.evaluation.objects import Labelled
from landfit.export.splitting import groups_by_person
from landfit.fitting.geometry import Indices
from landfit.formats.common.splits import split_of

log = logging.getLogger(__name__)

ONE_TESTED_IN = 3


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
