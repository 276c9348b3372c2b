"""The deformable model's fitter: find the object, initialise its shape, then refine it level by level.

`locating` proposes candidates, or takes a box, and verifies each by a rough fit. `initialising` places the
points, and `shapes` keeps them to the most probable shape. `refiner` runs the method's levels, and with a
large training set `correction` removes what is predictable in the errors. Every step reads histograms of
gradient orientation in the frame of the mean shape.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.correction import MAX_CROPS, MIN_CROPS, Correction
from landfit.fitting.geometry import Pose, distances, distinct, overlap
from landfit.fitting.hands import Hand, Hands
from landfit.fitting.initialising.initialiser import Initialiser
from landfit.fitting.linear import subsample
from landfit.fitting.locating.locator import Locator
from landfit.fitting.locating.search import Search
from landfit.fitting.pixels.crops import Crop, completed
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.refiner import Refiner
from landfit.fitting.scoring import ORDINARY, evidence_of, expected_error
from landfit.fitting.shapes.anchors import Anchors
from landfit.fitting.shapes.guides import Guide
from landfit.fitting.shapes.pins import Pins, at_pins
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import compact, stored
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.threads import Progress, cores, in_parallel
from landfit.fitting.training_set import TrainingSet
from landfit.methods import Adaptable, Level, load_method
from landfit.metrics import nearly_same
from landfit.records import Box, Fit, Floats, Shape

FINE_GAIN = 0.085  # A finished fit is an object if its `Locator.match` is this far above `Locator.floor`.
OTHER_HAND = 0.03  # The margin by which the mirror image's match must be higher, for it to be chosen.
MAX_GROUP_SHAPES = 200
MAX_TURN = 0.2  # Between the frames of a summary and of the model that uses it, in radians.


@stored("group", "count shapes summaries sizes")
class GroupSummary:
    count: int
    shapes: Floats
    """Some of the group's shapes, aligned to the mean."""
    summaries: tuple[NDArray[Any], ...]
    """One for each of the method's levels; none if the method does not adapt."""
    sizes: tuple[float, ...]
    """Those levels' sizes, since a summary suits no other."""


@stored(
    "deformable",
    "method anchors shapes locator initialiser levels rough_levels normaliser label_bias hands correction",
)
class DeformableFitter:
    """Follows `protocol.Fitter`, for all five methods."""

    method: str
    anchors: Anchors
    shapes: ShapeModel
    locator: Locator
    initialiser: Initialiser
    levels: tuple[Level, ...]
    rough_levels: int
    """How many of the first levels are skipped when the initialiser runs."""
    normaliser: tuple[int, ...]
    """The pair of points whose distance errors are judged against, or none."""
    label_bias: float
    """As `Symmetry.label_bias` measures it. It is taken out for training and put back into fits."""
    hands: Hands
    correction: Correction | None = None

    @classmethod
    def train(
        cls, training: TrainingSet, method: str, progress: Progress, hands: Hands | None = None
    ) -> Self:
        anchors, hands = Anchors.train(training), hands or training.hands.judged_on(training.objects)
        crops, symmetry = _learned(training, anchors, hands)
        shapes = _train_shapes(crops, symmetry)
        upright = symmetry if symmetry and symmetry.holds_for(shapes.mean) else None
        bias = upright.label_bias(completed(crops, shapes), shapes) if upright else 0.0
        crops = _prepared(crops, shapes, bias, symmetry)
        with ThreadPoolExecutor(cores()) as pool:
            locator = pool.submit(Locator.train, crops, shapes, len(training.points))
            levels = pool.submit(_train_levels, method, crops, shapes)
            initialiser = Initialiser.train(
                crops, shapes, upright, lambda step, done: progress(step, 0.2 + 0.7 * done)
            )
        parts = shapes, locator.result(), initialiser, levels.result(), load_method(method).rough_levels
        fitter = cls(method, anchors, *parts, training.normaliser, bias, hands)._with_correction(crops)
        progress("Trained", 1)
        return fitter

    def updated(self, training: TrainingSet) -> Self:
        """With a new shape model and new levels."""
        crops, symmetry = _learned(training, self.anchors, self.hands)
        shapes = _train_shapes(crops, symmetry, self.shapes.mean)
        crops = _prepared(crops, shapes, self.label_bias, symmetry)
        return replace(self, shapes=shapes, levels=_train_levels(self.method, crops, shapes))

    def with_method(self, method: str, training: TrainingSet) -> Self:
        crops, symmetry = _learned(training, self.anchors, self.hands)
        crops = _prepared(crops, self.shapes, self.label_bias, symmetry)
        levels, rough_levels = _train_levels(method, crops, self.shapes), load_method(method).rough_levels
        return replace(self, method=method, levels=levels, rough_levels=rough_levels)._with_correction(crops)

    def summarise(self, training: TrainingSet) -> GroupSummary:
        crops = _prepared(_learned(training, self.anchors, self.hands)[0], self.shapes, self.label_bias, None)
        levels = [level for level in self.levels[self.rough_levels :] if isinstance(level, Adaptable)]
        aligned = np.array([self.shapes.aligned(crop.shape) for crop in subsample(crops, MAX_GROUP_SHAPES)])
        summaries = tuple(level.summarise(crops, self.shapes) for level in levels)
        return GroupSummary(len(crops), compact(aligned), summaries, tuple(level.size for level in levels))

    def adapted(self, summaries: Sequence[GroupSummary]) -> Self:
        """A later summary leaves alone what the one before it changed."""
        prior, levels, wider = self.shapes.prior, self.levels, None
        for group in summaries:
            members = group.shapes.astype(np.float64)
            aligned = np.array([self.shapes.aligned(shape) for shape in members])
            prior, wider = prior.for_group(prior.transported(aligned, wider) if wider else aligned), prior
            # Objects that lie at any angle have no steady upright, and a turned frame's patches mislead.
            if abs(np.angle(self.shapes.pose_of(members[0]).turn)) <= MAX_TURN:
                by_size = dict(zip(group.sizes, group.summaries, strict=True))
                levels = tuple(
                    level.adapted(by_size[level.size], group.count)
                    if isinstance(level, Adaptable) and level.size in by_size
                    else level
                    for level in levels
                )
        return replace(self, shapes=replace(self.shapes, prior=prior), levels=levels)

    def fit(
        self, image: Pyramid, box: Box | None, pins: Shape | None, avoid: Sequence[Shape], initialise: bool
    ) -> Fit | None:
        """The best fit that is not nearly one to avoid, or else the best."""
        if box and not initialise:
            start = self.locator.poses_in(box, self.shapes)[0].apply(self.shapes.mean)
            return self._refiner(Hand(image, False), pins).method_alone(start)
        refiner = self._searched(image, box, None) if pins is None else self._searched_for(image, box, pins)
        if (found := refiner.search.found) is None:
            return None
        first = refiner.finish(found.shape)
        if box is None and pins is None and not self._convinces(first):
            return None
        if not initialise:
            return refiner.method_alone(found.pose.apply(self.shapes.mean))
        if is_new(first, avoid, pins):
            return first
        tries = [first, *refiner.second_tries(nearby=box is not None)]
        return max(tries, key=lambda fit: (is_new(fit, avoid, pins), fit.score))

    def fit_all(self, image: Pyramid) -> list[Fit]:
        return list(filter(self._convinces, self.candidates(image)))

    def fit_near(self, image: Pyramid, followed: Fit) -> Fit | None:
        fits = filter(None, (followed, self.candidate(image, followed.box)))
        near = (x for x in fits if self._convinces(x) and overlap(x.shape, followed.shape))
        return min(near, key=expected_error, default=None)

    def candidate(self, image: Pyramid, box: Box | None) -> Fit | None:
        """The best fit even if it does not convince, for another fitter to judge."""
        refiner = self._searched(image, box, None)
        return refiner.finish(found.shape) if (found := refiner.search.found) else None

    def candidates(self, image: Pyramid) -> list[Fit]:
        refiners = (self._refiner(hand, None) for hand in self.hands.to_search(image))
        found = [(refiner, each) for refiner in refiners for each in refiner.search.everything()]
        found.sort(key=lambda pair: OTHER_HAND * pair[0].hand.mirrored - pair[1].match)
        return distinct(refiner.finish(each.shape) for refiner, each in found)

    def _convinces(self, fit: Fit) -> bool:
        """An object matches better once it is finely fitted, and clutter hardly does."""
        mismatch = evidence_of(fit).mismatch * ORDINARY.mismatch
        return self.locator.usual - mismatch >= self.locator.floor + FINE_GAIN

    def fit_from(self, image: Pyramid, guide: Guide, pins: Shape | None) -> Fit:
        """Refine another fitter's points, with no search."""
        refiner, guide = self._guided(image, guide, pins)
        search = replace(refiner.search, shapes=guide.loosened(self.shapes), guide=guide)
        return replace(refiner, search=search).finish(guide.smoothed(search.shapes))

    def pulls(self, image: Pyramid, guide: Guide, pins: Shape) -> Shape:
        """How far the shape prior moves each of a guide's points on learning of the pins."""
        refiner, guide = self._guided(image, guide, pins)
        before, after = (guide.smoothed(self.shapes, held) for held in ((), refiner.search.held))
        return (refiner.hand.shape(after) - refiner.hand.shape(before))[: len(pins)]

    def _guided(self, image: Pyramid, guide: Guide, pins: Shape | None) -> tuple[Refiner, Guide]:
        """The guide as a search sees it: in the learned hand, with the anchors, without the label bias."""
        hand = Hand(image, bool(self.hands.are_other(guide.shape)))
        variances = np.pad(guide.variances, (0, self.anchors.count), "edge")
        guide = guide._replace(shape=self.anchors.padded(hand.shape(guide.shape)), variances=variances)
        unbiased = Pose(1, -guide.pose(self.shapes).turn * self.label_bias).apply(guide.shape)
        return self._refiner(hand, pins), guide._replace(shape=unbiased)

    def _searched(self, image: Pyramid, box: Box | None, pins: Shape | None) -> Refiner:
        """After a search in the learned hand, and then in the other unless the first is sure."""
        refiners = []
        for hand in self.hands.to_search(image):
            refiners.append(refiner := self._refiner(hand, pins))
            found = refiner.search.within(hand.box(box)) if box else refiner.search.anywhere()
            if found and found.match >= self.locator.sure:
                break
        return max(refiners, key=lambda each: each.search.match - OTHER_HAND * each.hand.mirrored)

    def _searched_for(self, image: Pyramid, box: Box | None, pins: Shape) -> Refiner:
        """Pins would drag a rough shape's good points away, so they guide only a search that misses them."""
        free = self._searched(image, box, None)
        if not ((found := free.search.found) and at_pins(free.hand.shape(found.shape), pins)):
            return self._searched(image, box, pins)
        return replace(free, search=replace(free.search, pins=self._refiner(free.hand, pins).search.pins))

    def _refiner(self, hand: Hand, pins: Shape | None) -> Refiner:
        noise, bias = self.shapes.prior.noise, self.label_bias
        held = None if pins is None else Pins(self.anchors.padded(hand.shape(pins)), noise, bias)
        search = Search(hand.pyramid, self.shapes, self.locator, self.initialiser, held)
        parts = self.levels, self.rough_levels, self.correction, self.normaliser
        return Refiner(search, hand, *parts, bias, self.anchors.count)

    def _with_correction(self, crops: Sequence[Crop]) -> Self:
        """With a correction learned from our own fits to the crops, if they are enough."""

        def fit(crop: Crop) -> Shape:
            start = self.shapes.pose_of(crop.shape).apply(self.shapes.mean)
            rough = self.initialiser.rough(crop.pyramid, start, self.shapes)
            return self._refiner(Hand(crop.pyramid, False), None).from_rough(rough)[2]

        if len(crops) < MIN_CROPS:
            return replace(self, correction=None)
        chosen = subsample(crops, MAX_CROPS)
        return replace(self, correction=Correction.train(chosen, in_parallel(fit, chosen), self.shapes))


def is_new(fit: Fit, avoid: Sequence[Shape], pins: Shape | None) -> bool:
    """A pin that has moved since a rejection already makes a different fit."""
    rejected = (shape for shape in avoid if pins is None or not (distances(shape, pins) > 0.01).any())
    return not any(nearly_same(fit.shape, shape) for shape in rejected)


def _learned(training: TrainingSet, anchors: Anchors, hands: Hands) -> tuple[list[Crop], Symmetry | None]:
    """The crops and the symmetry, with the anchors, and in the hand that is learned."""
    training = anchors.added_to(training, hands)
    return hands.learned_crops(training.crops), training.symmetry


def _train_shapes(crops: list[Crop], symmetry: Symmetry | None, earlier: Shape | None = None) -> ShapeModel:
    crops = symmetry.with_mirrored(crops) if symmetry else crops
    return ShapeModel.train(np.array([crop.shape for crop in crops]), earlier)


def _prepared(crops: list[Crop], shapes: ShapeModel, bias: float, symmetry: Symmetry | None) -> list[Crop]:
    """With missing points estimated, the label bias taken out, and mirrored copies."""
    crops = [replace(x, shape=shapes.shifted_right(x.shape, -bias)) for x in completed(crops, shapes)]
    return completed(symmetry.with_mirrored(crops), shapes) if symmetry else crops


def _train_levels(name: str, crops: Sequence[Crop], shapes: ShapeModel) -> tuple[Level, ...]:
    method = load_method(name)
    return tuple(in_parallel(partial(method.level.train, crops, shapes), method.sizes))
