"""The fitter that joins both: a pretrained detector starts the deformable model wherever that is unsure."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self

import numpy as np

from landfit.fitting.deformable import DeformableFitter, GroupSummary
from landfit.fitting.fusion import Fusion, Trial
from landfit.fitting.geometry import distances, distinct, extent
from landfit.fitting.linear import subsample
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained import teaching
from landfit.fitting.pretrained.detector import Detector
from landfit.fitting.pretrained.sighting import Sighting
from landfit.fitting.scoring import Agreement, evidence_of, expected_error, fused_errors, score
from landfit.fitting.storage import stored
from landfit.fitting.threads import Progress, cores, silent
from landfit.fitting.training_set import TrainingSet
from landfit.metrics import confidence, nearly_same
from landfit.records import Box, Fit, Shape

EASY_ERROR, EASY_CONFIDENCE, EASY_MISMATCH = 0.02, 0.75, 0.2
"""A deformable fit needs no network if its expected error is at most the first share of its extent, no point has
less than that confidence, and it looks that nearly like the object."""
OFTEN_ABSENT, ARTICULATED = 0.03, 0.085
"""No image is easy if that share of all points is absent, or if their mean variability is that of limbs. The
deformable model cannot tell when it has failed on either."""
PIN_REACH = 0.6  # Pins that lie further from a fit's points, as a share of its extent, are on another object.
LOOSE, OVERSHOOT, SWAY, FIRM = 30, 1, 0.05, 1
HELD_OUT, MAX_HELD_OUT, TRIALS = 4, 32, 24
"""One image in so many, up to so many labels, tests both fitters, from about so many views in all."""


@stored("fused", "deformable detector fusion")
class FusedFitter:
    """Follows `protocol.Fitter`."""

    deformable: DeformableFitter
    detector: Detector
    fusion: Fusion

    @classmethod
    def train(cls, deformable: DeformableFitter, training: TrainingSet, progress: Progress) -> Self:
        """Beside a deformable fitter that was trained on the same points."""
        blank, lessons = teaching.prepare(training, deformable.hands, progress)
        with ThreadPoolExecutor(cores()) as pool:
            tested = pool.submit(_tested, deformable.method, training, blank, lessons)
            finder = pool.submit(teaching.finder_of, blank, lessons)
            marked = pool.submit(teaching.with_marker, blank, lessons)
            for done, part in enumerate((tested, finder, marked)):
                progress("Training the network's heads", 0.7 + 0.1 * done)
                part.result()
        fusion, usual = tested.result()
        progress("Trained", 1)
        return cls(deformable, replace(marked.result(), finder=finder.result(), usual=usual), fusion)

    def updated(self, training: TrainingSet) -> Self:
        return replace(self, deformable=self.deformable.updated(training))

    def taught(self, training: TrainingSet) -> Self:
        """With a detector that has also learned the labels that are new to it."""
        return replace(self, detector=teaching.taught(self.detector, training))

    def with_method(self, method: str, training: TrainingSet) -> Self:
        return replace(self, deformable=self.deformable.with_method(method, training))

    def summarise(self, training: TrainingSet) -> GroupSummary:
        return self.deformable.summarise(training)

    def adapted(self, summaries: Sequence[GroupSummary]) -> Self:
        return replace(self, deformable=self.deformable.adapted(summaries))

    def fit(
        self, image: Pyramid, box: Box | None, pins: Shape | None, avoid: Sequence[Shape], initialise: bool
    ) -> Fit | None:
        fit = self._best(image, box, pins) if initialise else None
        if initialise and (fit is None or not any(nearly_same(fit.shape, shape) for shape in avoid)):
            return fit
        return self.deformable.fit(image, box, pins, avoid, initialise)

    def fit_all(self, image: Pyramid) -> list[Fit]:
        fits = []
        for own in self.deformable.fit_all(image):
            if self._is_easy(own):
                fits.append(own)
            elif (sighting := self.detector.at(image, own)).likeness >= self.detector.floor:
                fits.append(self._finish(image, sighting, None))
        others = self.detector.others(image, [fit.shape for fit in fits])
        return distinct([*fits, *(self._finish(image, each, None) for each in others)])

    def _best(self, image: Pyramid, box: Box | None, pins: Shape | None) -> Fit | None:
        """The object is first sought without the pins, so that each drag finds its views in the cache."""
        own = self.deformable.fit(image, box, None, (), True)
        sighting = None if self._is_easy(own) else self.detector.find(image, own, box)
        found = sighting or (own if self._is_easy(own) else None)
        if pins is not None and not (found and _at_pins(found.shape, pins)):
            own = self.deformable.fit(image, box, pins, (), True)
            sighting = self.detector.at(image, own) if own and not self._is_easy(own) else None
            if not sighting or not _at_pins(sighting.shape, pins):
                return own
        if sighting:
            return self._finish(image, sighting, pins)
        return found and (own if pins is None else self.deformable.fit(image, box, pins, (), True))

    def _is_easy(self, fit: Fit | None) -> bool:
        rigid = self.detector.framing.variability.mean() < ARTICULATED
        if (
            not (fit and fit.box and rigid)
            or fit.uncertainty is None
            or self.detector.absences.mean() >= OFTEN_ABSENT
        ):
            return False
        return bool(
            expected_error(fit) <= EASY_ERROR
            and confidence(fit.shape, fit.uncertainty).min() >= EASY_CONFIDENCE
            and evidence_of(fit).mismatch <= EASY_MISMATCH
        )

    def _finish(self, image: Pyramid, sighting: Sighting, pins: Shape | None) -> Fit:
        sighting = self.detector.confirmed(image, sighting)
        absent = self.detector.absent(sighting)
        if pins is not None:
            absent &= np.isnan(pins[:, 0])
            sighting = self._following(image, sighting, pins)
        refined, size = _refined(self.deformable, image, sighting, pins), sighting.view.reach
        shape = self.fusion.blend(sighting.shape, refined.shape, size)
        gaps = distances(sighting.shape, refined.shape)
        uncertainty = size * fused_errors(
            *(each / size for each in (refined.uncertainty + 1e-6, gaps, sighting.spread)),
            self.fusion.errors,
            self.detector.usual - sighting.likeness,
        )
        agreement = Agreement(
            1, np.log(gaps.mean() / size / 0.02 + 0.05), self.detector.usual - sighting.likeness
        )
        evidence = (*evidence_of(refined), *agreement)
        shape[absent], uncertainty[absent] = np.nan, np.nan
        chance = score(shape, uncertainty, self.deformable.normaliser, refined.box)
        return Fit.from_shape(
            shape, placed=False, box=refined.box, score=chance, uncertainty=uncertainty, evidence=evidence
        )

    def _following(self, image: Pyramid, sighting: Sighting, pins: Shape) -> Sighting:
        """The sighting once the shape prior has told it of the pins.

        A point that the pins pull far looks for another of its peaks that way, as a knee does whose paw has
        been moved to the other leg. Then all points follow as far as they are unsure.
        """
        pulls = self.deformable.pulls(image, sighting.guide(LOOSE * sighting.variances), pins)
        lengths = np.hypot(*pulls.T)
        sighting = sighting.near(
            sighting.shape + OVERSHOOT * pulls,
            SWAY * sighting.view.reach * (sighting.view.reach * 0.1 / (lengths + 1e-6)).clip(1),
        )
        pulls = self.deformable.pulls(image, sighting.guide(FIRM * sighting.variances), pins)
        return sighting._replace(shape=np.where(np.isnan(pins), sighting.shape + pulls, pins))


def _refined(deformable: DeformableFitter, image: Pyramid, sighting: Sighting, pins: Shape | None) -> Fit:
    return deformable.fit_from(image, sighting.guide(sighting.variances), pins)


def _at_pins(shape: Shape, pins: Shape) -> bool:
    return bool(np.nanmin(distances(shape, pins)) <= PIN_REACH * extent(shape)) or len(shape) == 1


def _tested(
    method: str, training: TrainingSet, blank: Detector, lessons: Sequence[teaching.Lesson]
) -> tuple[Fusion, float]:
    """The fusion, and the likeness of a usual new object, from fitters that were trained without some images."""
    images = list(dict.fromkeys(lesson.labelled.sample.image for lesson in lessons))
    held = set(subsample(images, min(len(images) // HELD_OUT, MAX_HELD_OUT)))
    tests = [lesson for lesson in lessons if lesson.labelled.sample.image in held][:MAX_HELD_OUT]
    rest = [lesson for lesson in lessons if lesson.labelled.sample.image not in held]
    if not tests or not np.any([x.labelled.instance.known for x in rest], axis=0).all():
        return Fusion.train([], 0, len(training.points)), blank.usual
    others = replace(training, objects=[lesson.labelled for lesson in rest], progress=silent)
    deformable = DeformableFitter.train(others, method, silent, blank.framing.hands)
    detector, trials, likenesses = teaching.with_marker(blank, rest, effort=0.6), [], []
    for lesson in tests:
        image, truth = Pyramid.of(lesson.labelled.sample.image), lesson.labelled.instance.shape
        own = [x for x in zip(lesson.views, lesson.close, strict=True) if not x[0].swapped]
        for taught, example in own[: -(-TRIALS // len(tests))]:
            sighting = detector.glance(taught.view, example.inputs.astype(np.float32))
            shapes = sighting.shape, _refined(deformable, image, sighting, None).shape, truth
            trials.append(Trial(*(shape / sighting.view.reach for shape in shapes)))
            likenesses.append(sighting.likeness)
    return Fusion.train(trials, len(tests), len(training.points)), float(np.median(likenesses or blank.usual))
