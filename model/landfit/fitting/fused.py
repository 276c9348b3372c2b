"""The fitter that joins both: a pretrained detector starts the deformable model wherever that is unsure.

The deformable model fits first, and its fit stands if the image is easy. Otherwise `pretrained.detector`
finds the object and marks its points, the deformable model refines them, and `fusion` moves each point from
the marked place toward the refined one, by a share that falls as the two disagree.
"""

from collections.abc import Sequence
from dataclasses import replace
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any, Self

import numpy as np

from landfit.fitting.deformable import DeformableFitter, GroupSummary, is_new
from landfit.fitting.fusion import Fusion
from landfit.fitting.geometry import corners, distances, distinct, overlap
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained import teaching
from landfit.fitting.pretrained.detector import SURE, Detector
from landfit.fitting.pretrained.sighting import Sighting
from landfit.fitting.scoring import Agreement, evidence_of, expected_error, fused_errors, scored
from landfit.fitting.shapes.guides import Guide
from landfit.fitting.shapes.pins import at_pins
from landfit.fitting.storage import stored
from landfit.fitting.threads import Progress, cores
from landfit.fitting.training_set import TrainingSet
from landfit.fitting.trials import run_trials
from landfit.records import Box, Fit, Shape
from landfit.system import WAIT_SECONDS

EASY_ERROR, EASY_CONFIDENCE, EASY_MISMATCH = 0.026, 0.6, 0.7
"""A deformable fit needs no network if its expected error is at most the first share of its extent, no point
has less than that confidence, and its evidence has at most that mismatch. 98% of studio photos then pass, and
the network would take under 1% from the error on web photos by seeing more of them."""
OFTEN_ABSENT, ARTICULATED = 0.03, 0.085
"""No image is easy if that share of all points is absent, or if their mean variability is that of limbs.
The deformable model cannot tell when it has failed on either."""
SIGHTINGS_KEPT = 16
FOLLOWED = 0.8  # An object that a track has led to needs only this share of the usual least likeness.
UNSURE = 0.03  # A point whose votes spread this far, as a share of the object's size, follows pins fully.
FIRM, LOOSE = 2, 30
"""Factors on the variances of a sighting's points while pins pull them: on rigid objects, and on limbs."""
FAR, TAKEN = 0.12, 0.04
"""Shares of the object's size. A pin further than the first from its point shows that limbs were confused,
and the other points then avoid the votes within the second of it."""
PIN_ODDS = 4.0  # The log odds by which those votes count for less.


@stored("fused", "deformable detector fusion")
class FusedFitter:
    """Follows `protocol.Fitter`."""

    deformable: DeformableFitter
    detector: Detector
    fusion: Fusion

    @classmethod
    def train(cls, deformable: DeformableFitter, training: TrainingSet, progress: Progress) -> Self:
        """Beside a deformable fitter that was trained on the same points."""
        untrained, lessons = teaching.prepare(training, deformable.hands, progress)
        with ThreadPool(
            cores()
        ) as pool:  # Unlike an executor's, its threads don't hold up an interrupted program.
            trials = pool.apply_async(run_trials, (deformable.method, training, untrained, lessons))
            marked = pool.apply_async(teaching.with_marker, (untrained, lessons))
            finder = pool.apply_async(teaching.finder_of, (untrained, lessons))
            jobs: list[AsyncResult[Any]] = [trials, marked, finder]
            for done, job in enumerate(jobs):
                progress("Training the detector", 0.7 + 0.1 * done)
                while not job.ready():
                    job.wait(WAIT_SECONDS)
        fusion, usual = trials.get()
        progress("Trained", 1)
        return cls(deformable, replace(marked.get(), finder=finder.get(), usual=usual), fusion)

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
        if initialise and (fit is None or is_new(fit, avoid, pins)):
            return fit
        return self.deformable.fit(image, box, pins, avoid, initialise) or fit

    def fit_all(self, image: Pyramid) -> list[Fit]:
        fits = []
        for own in self.deformable.candidates(image):
            if self._is_easy(own):
                fits.append(own)
            elif (sighting := self.detector.at(image, own)).likeness >= self.detector.floor:
                fits.append(self._fused(image, self.detector.confirmed(image, sighting), None))
        others = self.detector.others(image, [fit.shape for fit in fits])
        return distinct(
            [*fits, *(self._fused(image, self.detector.confirmed(image, x), None) for x in others)]
        )

    def fit_from(self, image: Pyramid, guide: Guide, pins: Shape | None) -> Fit:
        return self.deformable.fit_from(image, guide, pins)

    def fit_near(self, image: Pyramid, followed: Fit) -> Fit | None:
        if self._is_easy(followed):
            return followed
        sighting = self.detector.at(image, followed)
        unlike = sighting.likeness < SURE * self.detector.usual
        if unlike and (found := self.detector.find(image, None, followed.box)):
            sighting = max(sighting, found, key=lambda each: each.merit)
        if sighting.likeness < FOLLOWED * self.detector.floor:
            return None
        # The track stands in for a second view, except on limbs, which it follows badly.
        doubtful = unlike or self._is_articulated
        return self._fused(image, self.detector.confirmed(image, sighting) if doubtful else sighting, None)

    @property
    def normaliser(self) -> tuple[int, ...]:
        return self.deformable.normaliser

    def _best(self, image: Pyramid, box: Box | None, pins: Shape | None) -> Fit | None:
        """The object is sought without the pins, and its sighting stays with the image for the next drag."""
        sighted: list[Sighting] = image.notes.setdefault(self.detector, [])
        if pins is not None and (known := _recalled(sighted, box, pins)):
            return self._fused(image, known, pins)
        own = self.deformable.candidate(image, box)
        easy = own if own and self._is_easy(own) else None
        sighting = None if easy else self.detector.find(image, own, box)
        if pins is not None and not (sighting and at_pins(sighting.shape, pins)):
            own = self.deformable.fit(image, box, pins, (), True)
            if own is None or (easy and at_pins(easy.shape, pins)) or self._is_easy(own):
                return own
            sighting = self.detector.at(image, own)
            if not at_pins(sighting.shape, pins) or sighting.likeness < self.detector.floor:
                return own
        if sighting is None:
            return easy
        sighted.append(sighting := self.detector.confirmed(image, sighting))
        del sighted[:-SIGHTINGS_KEPT]
        return self._fused(image, sighting, pins)

    def _is_easy(self, fit: Fit) -> bool:
        return bool(
            not self._is_articulated
            and self.detector.absences.mean() < OFTEN_ABSENT
            and expected_error(fit) <= EASY_ERROR
            and fit.confidence.min() >= EASY_CONFIDENCE
            and evidence_of(fit).mismatch <= EASY_MISMATCH
        )

    def _fused(self, image: Pyramid, sighting: Sighting, pins: Shape | None) -> Fit:
        free = np.ones(len(sighting.shape), bool) if pins is None else np.isnan(pins[:, 0])
        absent = self.detector.absent(sighting) & free
        sighting = sighting if pins is None else self._following(image, sighting, pins)
        refined, size = self.deformable.fit_from(image, sighting.guide(), pins), sighting.view.reach
        shape, gaps = (
            self.fusion.blend(sighting.shape, refined.shape, size),
            distances(sighting.shape, refined.shape),
        )
        agreement = Agreement.of(gaps / size, self.detector.usual - sighting.likeness)
        own, spread = np.asarray(refined.uncertainty) / size, sighting.spread / size
        uncertainty = size * free * fused_errors(own, gaps / size, spread, self.fusion.errors, agreement)
        shape[absent], uncertainty[absent] = np.nan, np.nan
        details = {"uncertainty": uncertainty, "evidence": (*evidence_of(refined), *agreement)}
        fit = Fit.from_shape(shape, placed=False, box=refined.box, **details)
        return scored(fit, self.normaliser)

    def _following(self, image: Pyramid, sighting: Sighting, pins: Shape) -> Sighting:
        """The sighting once it has been told of the pins."""
        if self._is_articulated:
            moved = self._with_limbs_moved(image, sighting, pins)
            return moved._replace(shape=np.where(np.isnan(pins), moved.shape, pins))
        # A rigid object's errors are smooth, so the points that are unsure follow the shape prior.
        unsure = (sighting.spread / (UNSURE * sighting.view.reach)).clip(0, 1)[:, None] ** 2
        pulls = self.deformable.pulls(image, sighting.guide(FIRM), pins)
        return sighting._replace(shape=sighting.shape + unsure * pulls)

    def _with_limbs_moved(self, image: Pyramid, sighting: Sighting, pins: Shape) -> Sighting:
        """A pin that is far from its point shows that one limb was taken for another.

        So a point leaves the peak that such a pin has taken. And one that the shape prior pulls along, as a
        knee by its paw, prefers a peak that way.
        """
        moves, size = np.nan_to_num(distances(sighting.shape, pins)), sighting.view.reach
        if moves.max() <= FAR * size:
            return sighting
        pulled = sighting.shape + self.deformable.pulls(image, sighting.guide(LOOSE), pins)
        gains = (sighting.squares_to(sighting.shape) - sighting.squares_to(pulled)) / moves.max() ** 2
        squares = np.min([sighting.squares_to(pin[None]) for pin in pins[moves > FAR * size]], axis=0)
        return sighting.reweighted(PIN_ODDS * (gains.clip(-0.5, 0.5) - (squares < (TAKEN * size) ** 2)))

    @property
    def _is_articulated(self) -> bool:
        return bool(self.detector.framing.variability.mean() >= ARTICULATED)


def _recalled(sighted: Sequence[Sighting], box: Box | None, pins: Shape) -> Sighting | None:
    """The earlier sighting of the pins' object. Others lie near: its neighbours, and false starts."""

    def gap(sighting: Sighting) -> float:
        ours, wanted = (corners(Box.around(sighting.shape)), corners(box)) if box else (sighting.shape, pins)
        return float(np.nanmean(distances(ours, wanted)))

    near = [x for x in sighted if at_pins(x.shape, pins) and (not box or overlap(x.shape, corners(box)))]
    return min(reversed(near), key=gap, default=None)
