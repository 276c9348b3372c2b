"""Training a detector, and teaching it a few more labels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.hands import Hands
from landfit.fitting.linear import subsample
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained.augmentation import (
    Taught,
    close_views,
    features_of,
    key_of,
    symmetry_of,
    wide_views,
)
from landfit.fitting.pretrained.backbone import Features, View
from landfit.fitting.pretrained.detector import Detector
from landfit.fitting.pretrained.framing import Framing
from landfit.fitting.pretrained.head import Head
from landfit.fitting.pretrained.projection import Projection, components_at
from landfit.fitting.pretrained.trainer import Example, train_head
from landfit.fitting.pretrained.weights import BACKBONE
from landfit.fitting.storage import compact
from landfit.fitting.threads import Progress, in_parallel, silent
from landfit.fitting.training_set import TrainingSet, bounded, reading_images
from landfit.images import image_size
from landfit.records import Doubles, Labelled, PointState

LABEL_COUNTS, CLOSE_VIEWS = (1, 5, 20, 100, 300), (64, 110, 200, 400, 600)
"""For so many labels, the close views of them all. Others lie between."""
WIDE_SHARE = 0.4  # Wide views for each close one, times the objects' looseness.
STEPS_PER_VIEW = 2.5
CAUTIOUS, BOLD = 8, 20
"""Numbers of labels: regularisation is full up to the first, against overfitting, and least from the second,
where it would cost a head the context that tells limbs apart."""
NEW_VIEWS, MAX_NEW_VIEWS, OLD_VIEWS = 6, 96, 36
"""In an update: the close views of each new label and of them all, and those of older labels beside them."""
UPDATE_EFFORT, UPDATE_RATE = 0.3, 0.15
PROJECTED_LABELS = 24  # Two views of each of so many give the principal components.


class Lesson(NamedTuple):
    """One label's views, as the heads train on them."""

    labelled: Labelled
    views: list[Taught]
    """The close ones."""
    close: list[Example]
    wide: list[Example]


class Course(NamedTuple):
    """A training set, ready to be seen through the backbone."""

    training: TrainingSet
    framing: Framing
    kept: dict[tuple[Path, View], Features]
    """Those that are needed twice."""

    def views(self, labelled: Labelled, close: int, wide: int) -> tuple[list[Taught], list[Features]]:
        symmetry, image = self.training.symmetry, labelled.sample.image
        with reading_images():
            taught = [
                *islice(close_views(labelled, self.framing, symmetry), close),
                *islice(wide_views(labelled, image_size(image), self.framing, symmetry), wide),
            ]
            pyramid, cache = Pyramid.of(image), self.training.cache
            kept = (self.kept.get((image, each.view)) for each in taught)
            return taught, [
                features_of(image, pyramid, x.view, cache) if known is None else known
                for x, known in zip(taught, kept, strict=True)
            ]

    def lessons(
        self, objects: Sequence[Labelled], views: int, projection: Projection, progress: Progress = silent
    ) -> list[Lesson]:
        """With so many close `views` in all, shared evenly."""
        objects = bounded(objects, views) if objects else []
        totals = views, WIDE_SHARE * self.framing.looseness * views
        close, wide = (
            np.diff(np.linspace(0, total, len(objects) + 1).round()).astype(int) for total in totals
        )
        return in_parallel(
            lambda row: self._lesson(objects[row], close[row], wide[row], projection),
            range(len(objects)),
            lambda done: progress("Computing pretrained features", 0.15 + 0.55 * done),
        )

    def _lesson(self, labelled: Labelled, close: int, wide: int, projection: Projection) -> Lesson:
        taught, features = self.views(labelled, close, wide)
        examples = [
            Example(projection.inputs(seen).astype(np.float16), each.places, each.weights, each.values)
            for each, seen in zip(taught, features, strict=True)
        ]
        return Lesson(labelled, taught[:close], examples[:close], examples[close:])


def prepare(training: TrainingSet, hands: Hands, progress: Progress) -> tuple[Detector, list[Lesson]]:
    """An untrained detector, and what it is to learn."""
    course = Course(
        replace(training, symmetry=symmetry_of(training)), Framing.train(training.objects, hands), {}
    )
    sample = subsample(training.objects, PROJECTED_LABELS)
    each = -(-PROJECTED_LABELS // len(sample))
    first = in_parallel(lambda x: course.views(x, each, -(-each // 2)), sample)
    for labelled, (taught, features) in zip(sample, first, strict=True):
        course.kept.update(zip(((labelled.sample.image, x.view) for x in taught), features, strict=True))
    projection = Projection.train(list(course.kept.values()))
    views = int(np.interp(len(training.objects), LABEL_COUNTS, CLOSE_VIEWS))
    lessons = course.lessons(training.objects, views, projection, progress)
    random = np.random.default_rng(0)
    finder, marker = (Head.untrained(projection.channels, n, random) for n in (3, len(training.points)))
    symmetry = course.training.symmetry
    order = symmetry.order if symmetry and not symmetry.one_sided.any() else None
    prototypes = np.zeros((len(training.points), len(projection.scales)), np.float32)
    return Detector(
        BACKBONE, course.framing, projection, finder, marker, prototypes, order, *_record(training)
    ), lessons


def with_marker(
    detector: Detector, lessons: Sequence[Lesson], effort: float = 1, rate: float = 1
) -> Detector:
    examples = [example for lesson in lessons for example in lesson.close]
    marker = train_head(
        detector.marker, examples, round(effort * STEPS_PER_VIEW * len(examples)), _caution(detector), rate
    )
    views = (taught.view for lesson in lessons for taught in lesson.views)
    seen = [components_at(x.inputs, view, x.places[0]) for x, view in zip(examples, views, strict=True)]
    sums = np.sum(seen, axis=0)
    return replace(
        detector, marker=marker, prototypes=compact(sums / (np.linalg.norm(sums, axis=1)[:, None] + 1e-9))
    )


def finder_of(detector: Detector, lessons: Sequence[Lesson], effort: float = 1, rate: float = 1) -> Head:
    examples = [example for lesson in lessons for example in lesson.wide]
    return train_head(
        detector.finder, examples, round(effort * STEPS_PER_VIEW * len(examples)), _caution(detector), rate
    )


def taught(detector: Detector, training: TrainingSet) -> Detector:
    """After a few slow steps on the labels that are new to it, and on a sample of the others."""
    absences, learned = _record(training)
    is_new = ~np.isin(learned, detector.learned)
    if not is_new.any():
        return detector
    new, old = (list(compress(training.objects, chosen)) for chosen in (is_new, ~is_new))
    old = [old[index] for index in np.random.default_rng(len(old)).permutation(len(old))[:OLD_VIEWS]]
    course = Course(replace(training, symmetry=symmetry_of(training)), detector.framing, {})
    views = min(NEW_VIEWS * len(new), MAX_NEW_VIEWS)
    lessons = [
        *course.lessons(new, views, detector.projection),
        *course.lessons(old, OLD_VIEWS, detector.projection),
    ]
    marker = with_marker(detector, lessons, UPDATE_EFFORT, UPDATE_RATE).marker
    finder = finder_of(detector, lessons, UPDATE_EFFORT, UPDATE_RATE)
    return replace(detector, marker=marker, finder=finder, absences=absences, learned=learned)


def _caution(detector: Detector) -> float:
    return float(np.interp(len(detector.learned), (CAUTIOUS, BOLD), (1, 0)))


def _record(training: TrainingSet) -> tuple[Doubles, NDArray[np.uint32]]:
    absences = np.mean([each.instance.states == PointState.ABSENT for each in training.objects], axis=0)
    return absences, np.array([key_of(each) for each in training.objects], np.uint32)
