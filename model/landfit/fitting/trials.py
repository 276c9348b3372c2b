"""Both fitters, trained without some of the images and tried on those, to learn how far to trust each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from landfit.fitting.deformable import DeformableFitter
from landfit.fitting.fusion import Fusion, Trial
from landfit.fitting.linear import subsample
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained.detector import Detector
from landfit.fitting.pretrained.teaching import Lesson, with_marker
from landfit.fitting.threads import silent
from landfit.fitting.training_set import TrainingSet

HELD_OUT = 4  # One image in so many.
MAX_LABELS = 32
VIEWS = 24  # Of few labels, several views each are tried, up to about so many in all.
EFFORT = 0.6


def run_trials(
    method: str, training: TrainingSet, untrained: Detector, lessons: Sequence[Lesson]
) -> tuple[Fusion, float]:
    """The fusion, and the likeness of a usual new object. With too few images, both are the usual ones."""
    images = list(dict.fromkeys(lesson.labelled.sample.image for lesson in lessons))
    held = set(subsample(images, min(len(images) // HELD_OUT, MAX_LABELS)))
    tests = [lesson for lesson in lessons if lesson.labelled.sample.image in held][:MAX_LABELS]
    rest = [lesson for lesson in lessons if lesson.labelled.sample.image not in held]
    trials, likenesses = [], []
    if tests and np.any([lesson.labelled.instance.known for lesson in rest], axis=0).all():
        others = replace(training, objects=[lesson.labelled for lesson in rest], progress=silent)
        deformable = DeformableFitter.train(others, method, silent, untrained.framing.hands)
        detector = with_marker(untrained, rest, EFFORT)
        for lesson in tests:
            image, truth = Pyramid.of(lesson.labelled.sample.image), lesson.labelled.instance.shape
            views = [each for each in zip(lesson.views, lesson.close, strict=True) if not each[0].swapped]
            for taught, example in views[: -(-VIEWS // len(tests))]:
                sighting = detector.glance(taught.view, example.inputs.astype(np.float32))
                shapes = sighting.shape, deformable.fit_from(image, sighting.guide(), None).shape, truth
                trials.append(Trial(*(shape / sighting.view.reach for shape in shapes)))
                likenesses.append(sighting.likeness)
    labels = min(len(tests), len(trials))
    return Fusion.train(trials, labels, len(training.points)), float(np.median(likenesses or untrained.usual))
