"""The deformable model's fitter: find the object, initialise its shape, then refine it level by level."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.correction import MAX_CROPS, MIN_CROPS, Correction
from landfit.fitting.geometry import Pose, distances, distinct
from landfit.fitting.hands import Hand, Hands
from landfit.fitting.initialising.initialiser import Initialiser
from landfit.fitting.linear import subsample
from landfit.fitting.locating.locator import Locator
from landfit.fitting.locating.search import Search
from landfit.fitting.pixels.crops import Crop, completed
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.scoring import USUAL_NORMALISER, Agreement, Evidence, deformable_errors, score
from landfit.fitting.shapes.anchors import Anchors
from landfit.fitting.shapes.guides import Guide, held_terms
from landfit.fitting.shapes.pins import Pins
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.shapes.solver import map_estimate, variances
from landfit.fitting.storage import compact, stored
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.threads import Progress, cores, in_parallel
from landfit.fitting.training_set import TrainingSet
from landfit.methods import Adaptable, Level, Refinement, load_method
from landfit.metrics import nearly_same
from landfit.records import Box, Fit, Floats, Shape

OTHER_HAND = 0.03  # By so much must a mirror image match better.
RETRIES = 8  # Second tries from known shapes, when the first fit is one to avoid.
FULL_DETAIL = 200  # More pixels across than this make no fit better.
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
        hand, search = self._search(image, box, pins, thorough=initialise or not box)
        if box and not initialise:
            pose = self.locator.poses_in(box, self.shapes)[0]
            return self._method_alone(search, pose.apply(self.shapes.mean))
        if (found := search.found) is None:
            return None
        if not initialise:
            return hand.fit(self._method_alone(search, found.pose.apply(self.shapes.mean)))
        # A pin that has moved since a rejection already makes a different fit.
        rejected = [shape for shape in avoid if pins is None or not (distances(shape, pins) > 0.01).any()]

        def is_new(fit: Fit) -> bool:
            return not any(nearly_same(fit.shape, shape) for shape in rejected)

        if is_new(first := hand.fit(self._finish(search, found.shape))):
            return first
        tries = map(hand.fit, self._second_tries(search, box))
        return max([first, *tries], key=lambda fit: (is_new(fit), fit.score))

    def fit_all(self, image: Pyramid) -> list[Fit]:
        found = []
        for hand in self.hands.to_search(image):
            search = self._new_search(hand, None)
            found += [(x.match - OTHER_HAND * hand.mirrored, hand, search, x) for x in search.everything()]
        found.sort(key=lambda each: -each[0])
        return distinct(hand.fit(self._finish(search, x.shape)) for _, hand, search, x in found)

    def fit_from(self, image: Pyramid, guide: Guide, pins: Shape | None) -> Fit:
        """Refine another fitter's points, with no search."""
        hand, search, guide = self._guided(image, guide, pins)
        loose = replace(self, shapes=guide.loosened(self.shapes))
        return hand.fit(loose._finish(replace(search, guide=guide), guide.smoothed(loose.shapes)))

    def pulls(self, image: Pyramid, guide: Guide, pins: Shape) -> Shape:
        """How far the shape prior moves each of a guide's points on learning of the pins."""
        hand, search, guide = self._guided(image, guide, pins)
        before, after = (hand.shape(guide.smoothed(self.shapes, held)) for held in ((), search.held))
        return (after - before)[: len(pins)]

    def _guided(self, image: Pyramid, guide: Guide, pins: Shape | None) -> tuple[Hand, Search, Guide]:
        """A guide as the search sees it: in the learned hand, with the anchors, and without the label bias."""
        hand = Hand(image, bool(self.hands.are_other(guide.shape)))
        shape, variances = (
            self.anchors.padded(hand.shape(guide.shape)),
            np.pad(guide.variances, (0, self.anchors.count), "edge"),
        )
        guide = guide._replace(shape=shape, variances=variances)
        unbiased = Pose(1, -guide.pose(self.shapes).turn * self.label_bias).apply(shape)
        return hand, self._new_search(hand, pins), guide._replace(shape=unbiased)

    def _search(
        self, image: Pyramid, box: Box | None, pins: Shape | None, thorough: bool
    ) -> tuple[Hand, Search]:
        """In the learned hand, and then in the other unless the first is sure."""
        searches: list[tuple[Hand, Search]] = []
        for hand in self.hands.to_search(image):
            searches.append((hand, search := self._new_search(hand, pins)))
            if thorough:
                search.within(hand.box(box)) if box else search.anywhere()
            if search.match >= self.locator.sure:
                break
        return max(searches, key=lambda each: each[1].match - OTHER_HAND * each[0].mirrored)

    def _new_search(self, hand: Hand, pins: Shape | None) -> Search:
        noise = self.shapes.prior.noise
        held = None if pins is None else Pins(self.anchors.padded(hand.shape(pins)), noise, self.label_bias)
        return Search(hand.pyramid, self.shapes, self.locator, self.initialiser, held)

    def _with_correction(self, crops: Sequence[Crop]) -> Self:
        """With a correction learned from our own fits to the crops, if they are enough."""

        def fit(crop: Crop) -> Shape:
            search = Search(crop.pyramid, self.shapes, self.locator, self.initialiser)
            start = self.shapes.pose_of(crop.shape).apply(self.shapes.mean)
            return self._from_rough(search, self.initialiser.rough(crop.pyramid, start, self.shapes))[2]

        if len(crops) < MIN_CROPS:
            return replace(self, correction=None)
        chosen = subsample(crops, MAX_CROPS)
        return replace(self, correction=Correction.train(chosen, in_parallel(fit, chosen), self.shapes))

    def _second_tries(self, search: Search, box: Box | None) -> Iterator[Fit]:
        """From the locator's other candidates, and from known shapes laid over the first detection."""
        pose, prior, random = search.detections[0].pose, self.shapes.prior, np.random.default_rng(0)
        yield from (self._finish(search, found.shape) for found in search.others(nearby=box is not None))
        for index, example in enumerate(prior.varied(RETRIES)):
            zoom, turn, x, y = random.normal(size=4) * 0.05
            start = pose.moved(np.exp(complex(zoom, turn)), complex(x, y)).apply(example)
            rough = self.initialiser.rough(search.pyramid, start, self.shapes, search.held)
            if index % 4 == 3:
                yield self._method_alone(search, rough)
            else:
                yield self._finish(search, pose.apply(example) if index % 2 == 0 else rough)

    def _finish(self, search: Search, rough: Shape) -> Fit:
        start = rough
        for _ in range(2 if search.pins else 1):  # Pins move other points, which may then see their places.
            fine, refined, shape = self._from_rough(search, start)
            if self.correction:
                shape = self.correction.applied(search.pyramid, shape, self.shapes)
            fit, start = self._scored(search, rough, fine, refined, shape)
        return fit

    def _from_rough(self, search: Search, rough: Shape) -> tuple[Shape, Refinement, Shape]:
        """The initialiser's shape, the method's refinement, and their blend."""
        fine = self.initialiser.fine(search.pyramid, rough, self.shapes, search.held)
        refined = self._refine(search, fine, self.levels[self.rough_levels :])
        return fine, refined, fine + refined.blend * (refined.shape - fine)

    def _method_alone(self, search: Search, start: Shape) -> Fit:
        """With no initialiser's shape to compare, the evidence compares the networks' next step."""
        refined = self._refine(search, start, self.levels)
        pose = self.shapes.pose_of(refined.shape)
        information = self.initialiser.information(search.pyramid, refined.shape, self.shapes)
        step = pose.apply(map_estimate(self.shapes.prior.overall, pose.undo(refined.shape), information))
        return self._scored(search, 2 * step - refined.shape, step, refined, refined.shape)[0]

    def _refine(self, search: Search, shape: Shape, levels: Sequence[Level]) -> Refinement:
        reach = 2 * self.shapes.pose_of(shape).scale
        for level in levels:
            refined = level.refine(search.pyramid, shape, self.shapes)
            if distances(refined.shape, shape).max() < reach:  # A solver can run away on an empty image.
                shape = refined.shape
        return refined._replace(shape=shape)

    def _scored(
        self, search: Search, rough: Shape, fine: Shape, refined: Refinement, shape: Shape
    ) -> tuple[Fit, Shape]:
        """The finished fit, and its shape with the anchors and without the label bias."""
        pyramid, pins, prior = search.pyramid, search.pins, self.shapes.prior.overall
        pose = self.shapes.pose_of(shape)
        aligned, information = pose.undo(shape), self.initialiser.information(pyramid, shape, self.shapes)
        spread = np.sqrt(variances(prior, information + held_terms(search.held, aligned, pose)))
        normaliser = math.dist(*aligned[list(self.normaliser)]) if self.normaliser else USUAL_NORMALISER
        experts, steps = self.initialiser.stages[-1], np.empty(len(shape))
        expert_spreads, expert_steps = experts.spread_and_step(information)
        steps[:], steps[experts.points] = expert_steps.mean(), expert_steps
        measured = Evidence(
            mismatch=self.locator.usual - self.locator.match(pyramid, shape, self.shapes),
            posterior_spread=spread.mean(),
            drift=distances(rough, shape).mean() / pose.scale,
            gap=distances(fine, refined.shape).mean() / pose.scale,
            misfit=refined.misfit.mean(),
            mahalanobis=self.shapes.prior.mahalanobis(aligned),
            coarseness=1 / min(pose.scale, FULL_DETAIL),
            narrowness=1 / max(normaliser, 1e-6),
            novelty=self.shapes.count**-0.5,
            expert_spread=expert_spreads.mean(),
            residual_step=expert_steps.mean(),
        )
        evidence = Evidence.relative(measured)
        errors = deformable_errors(evidence, spread, refined.misfit, steps, self.shapes.variability)
        uncertainty = errors * pose.scale * (~pins.known if pins else 1)
        settled = pins.settle(shape, pose, prior, information) if pins else shape
        final = self.shapes.shifted_right(settled, self.label_bias)
        own = slice(len(shape) - self.anchors.count)
        box, final, uncertainty = Box.around(final), final[own], uncertainty[own]
        fit = Fit.from_shape(
            final, placed=False, box=box, uncertainty=uncertainty, evidence=(*evidence, *Agreement())
        )
        return fit.replace(score=score(final, uncertainty, self.normaliser, box)), settled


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
