"""The last step of an export: each finished shape is refitted by a model of its person's other images."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from landfit.errors import ImageError, LandfitError
from landfit.formats import MODEL_LABELLED
from landfit.images import image_size
from landfit.metrics import object_size
from landfit.models import Model
from landfit.records import Box, Dataset, Sample, Shape
from landfit.text import printable
from landloop.export.gathering import FLAG
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger
from landloop.loop.records import Scope
from landloop.loop.training import SAMPLE_SIZE

FEWEST_IMAGES = 4
FOLDS = 4
"""The project's model has learned the shapes too, so each image is refitted by one retrained without it."""
TRUST = 0.5
"""Points move this share of the way to the refit: both shapes err, and their mean errs less than either."""
LARGE_MEAN, LARGE_POINT = 5.0, 15.0
"""A refit this far from the free points on average, or this far from one of them, is only listed."""


class Move(NamedTuple):
    """How far a refit lies from a shape's free points, in percent of the object's size."""

    image: str
    mean: float
    farthest: float
    point: str

    @property
    def large(self) -> bool:
        return not (self.mean <= LARGE_MEAN and self.farthest <= LARGE_POINT)


@dataclass(frozen=True)
class Refinement:
    images: int
    moves: tuple[Move, ...]

    def __str__(self) -> str:
        applied = [move for move in self.moves if not move.large]
        large = sorted((move for move in self.moves if move.large), key=lambda move: -move.farthest)
        lines = [f"Refined {len(applied):,} of {self.images:,} images."]
        if applied:
            mean, farthest = np.mean([move.mean for move in applied]), max(move.farthest for move in applied)
            lines.append(
                f"Their free points moved by {TRUST * mean:.1f}% of the object's size on average, "
                f"and by {TRUST * farthest:.1f}% at most."
            )
        if passed := self.images - len(self.moves):
            lines.append(
                f"Passed over {passed:,}: refining needs a readable, finished image of one object with a "
                f"point that nobody placed, and {FEWEST_IMAGES} such images of its person."
            )
        if large:
            lines.append(
                f"Left {len(large):,} as they were, since their refits lie far off. Please review them:"
            )
        lines += [
            f"  {move.image}: {move.mean:.1f}% on average, {move.farthest:.1f}% at {move.point}"
            for move in large
        ]
        return "\n".join(map(printable, lines))


def refine(store: Store, ledger: ProjectLedger, dataset: Dataset) -> tuple[Dataset, Refinement]:
    """The dataset with its refined shapes. Points that a person placed stay, and so does the ledger.

    Flagged shapes neither teach nor change.
    """
    entry = ledger.models.newest(Scope.PROJECT) or ledger.models.newest(Scope.START)
    if entry is None:
        raise LandfitError("There is no model to refine with yet; run the server until it has trained one.")
    samples, moves = list(dataset), []
    for index, shape in _refits(store, store.model(entry.file), dataset):
        sample, (instance,) = samples[index], samples[index].instances
        free = instance.known & ~instance.placed & np.isfinite(shape[:, 0])
        if not free.any():
            continue
        shape = np.where(free[:, None], shape, instance.shape)
        gaps = np.linalg.norm(shape - instance.shape, axis=1) * 100 / object_size(shape, dataset.scheme)
        farthest = dataset.scheme.points[int(np.nanargmax(gaps))]
        moves.append(Move(sample.name or sample.image.name, gaps[free].mean(), gaps[free].max(), farthest))
        if not moves[-1].large:
            shape = instance.shape + TRUST * (shape - instance.shape)
            fields = {**sample.fields, "made_by": f"{sample.fields.get('made_by', 'imported')}-refined"}
            samples[index] = replace(sample, instances=(instance.replace(shape=shape),), fields=fields)
    return dataset.with_samples(samples), Refinement(len(samples), tuple(moves))


def _refits(store: Store, project: Model, dataset: Dataset) -> Iterator[tuple[int, Shape]]:
    """Samples' positions, each with a fit by models that have not learned from that sample."""
    samples = dataset.samples
    usable = [index for index, sample in enumerate(samples) if _is_usable(sample)]
    people = defaultdict(list)
    for index in usable:
        if len(samples[index].instances) == 1 and (person := samples[index].fields.get("person")):
            people[person].append(index)
    due = [
        (index, group)
        for group in people.values()
        for index in group
        if len(group) >= FEWEST_IMAGES and _has_free_points(samples[index])
    ]

    def at_most(scope: Scope, indices: Sequence[int]) -> Dataset:
        chosen = np.linspace(0, len(indices), min(len(indices), SAMPLE_SIZE[scope]), endpoint=False)
        return dataset.with_samples(samples[indices[int(place)]] for place in chosen)

    for fold in filter(None, (due[start::FOLDS] for start in range(FOLDS))):
        others = sorted(set(usable) - {index for index, _ in fold})
        model = project.updated(at_most(Scope.PROJECT, others), cache=store.crops, every_split=True)
        for index, group in fold:
            own = at_most(Scope.PERSON, [other for other in group if other != index])
            (instance,) = samples[index].instances
            pins = np.where(instance.placed[:, None], instance.shape, np.nan)
            with suppress(LandfitError):
                adaptation = model.adapt(own, cache=store.crops)
                fit = model.fit(
                    samples[index].image, Box.around(instance.shape), pins=pins, adaptation=adaptation
                )
                yield index, fit.shape


def _is_usable(sample: Sample) -> bool:
    try:
        image_size(sample.image)
    except ImageError:
        return False
    shapes = [each for each in sample.instances if each.known.sum() > 1]
    return bool(shapes) and sample.fields.get("made_by") != MODEL_LABELLED and not sample.fields.get(FLAG)


def _has_free_points(sample: Sample) -> bool:
    return any((each.known & ~each.placed).any() for each in sample.instances)
