"""The coarse-to-fine driver: find the object, initialise its shape, then refine it level by level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from landfit.fitting import correction
from landfit.fitting.correction import Correction
from landfit.fitting.geometry import Doubles, distances
from landfit.fitting.initialising.initialiser import Initialiser
from landfit.fitting.linear import evenly
from landfit.fitting.locating.locator import Locator
from landfit.fitting.locating.search import Search
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.scoring import USUAL_YARDSTICK, Evidence
from landfit.fitting.shapes.pins import Pins
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.shapes.solver import likeliest, variances
from landfit.fitting.threads import in_parallel
from landfit.methods import Estimate, Level
from landfit.metrics import nearly_same
from landfit.records import Box, Shape

RETRIES = 8
FULL_DETAIL = 200
"""More pixels across than this make no fit better."""


class Outcome(NamedTuple):
    shape: Shape
    uncertainty: Doubles
    evidence: Evidence


@dataclass(frozen=True, eq=False)
class Driver:
    shapes: ShapeModel
    locator: Locator
    initialiser: Initialiser
    levels: tuple[Level, ...]
    rough_levels: int
    """So many of the levels run only when the initialiser does not."""
    normaliser: tuple[int, ...]
    """The pair of points whose distance errors are judged against, or none."""
    corrections: tuple[Correction, ...] = ()
    """One if there were enough shapes to learn it from."""
    lean: float = 0.0
    """Labels lie this share of the extent to the right of the points that were learned; fits do too."""

    def fit(
        self,
        picture: Picture,
        box: Box | None,
        pinned: Shape | None,
        avoid: Sequence[Shape],
        initialise: bool,
    ) -> Outcome | None:
        """The best fit that is not nearly one to avoid, or else the best; None if there is no object."""
        pins = None if pinned is None else Pins(pinned, self.shapes.family.freedom, self.lean)
        search = Search(picture, self.shapes, self.locator, self.initialiser, pins)
        if box and not initialise:
            return self._method_alone(
                search, self.locator.poses_in(box, self.shapes)[0].apply(self.shapes.mean)
            )
        found = search.within(box) if box else search.anywhere()
        if found is None:
            return None
        if not initialise:
            return self._method_alone(search, found.pose.apply(self.shapes.mean))
        first = self._finish(search, found.shape)
        # A pin that has moved since a rejection already makes a different fit.
        rejected = [shape for shape in avoid if not (pins and (distances(shape, pins.shape) > 0.01).any())]
        if not _is_among(first.shape, rejected):
            return first
        tries = [first, *self._second_tries(search, box)]
        return max(tries, key=lambda each: (not _is_among(each.shape, rejected), each.evidence.score))

    def fit_all(self, picture: Picture) -> list[Outcome]:
        search = Search(picture, self.shapes, self.locator, self.initialiser, None)
        return [self._finish(search, found.shape) for found in search.everything()]

    def corrected(self, crops: Sequence[Crop]) -> Self:
        """This driver, with a correction learned from its fits to the crops if they are enough."""
        if len(crops) < correction.MIN_CROPS:
            return self

        def fit(crop: Crop) -> Shape:
            search = Search(crop.picture, self.shapes, self.locator, self.initialiser, None)
            start = self.shapes.pose_of(crop.shape).apply(self.shapes.mean)
            return self._from_rough(search, self.initialiser.rough(crop.picture, start, self.shapes))[2]

        chosen = evenly(crops, correction.MAX_CROPS)
        return replace(self, corrections=(Correction.train(chosen, in_parallel(fit, chosen), self.shapes),))

    def _second_tries(self, search: Search, box: Box | None) -> Iterator[Outcome]:
        """From the locator's other candidates, and from known shapes laid over the first find."""
        pose, family, random = search.finds[0].pose, self.shapes.family, np.random.default_rng(0)
        yield from (self._finish(search, found.shape) for found in search.others(nearby=box is not None))
        for index, example in enumerate(family.varied(RETRIES)):
            zoom, turn, x, y = random.normal(size=4) * 0.05
            start = pose.moved(np.exp(complex(zoom, turn)), complex(x, y)).apply(example)
            rough = self.initialiser.rough(search.picture, start, self.shapes, search.pins)
            if index % 4 == 3:
                yield self._method_alone(search, rough)
            else:
                yield self._finish(search, pose.apply(example) if index % 2 == 0 else rough)

    def _finish(self, search: Search, rough: Shape) -> Outcome:
        start = rough
        for _ in range(2 if search.pins else 1):  # Pins move other points, which may then see their places.
            fine, estimate, shape = self._from_rough(search, start)
            for each in self.corrections:
                shape = each.applied(search.picture, shape, self.shapes)
            outcome = self._judge(search, rough, fine, estimate, shape)
            start = self.shapes.leaning(outcome.shape, -self.lean)
        return outcome

    def _from_rough(self, search: Search, rough: Shape) -> tuple[Shape, Estimate, Shape]:
        """The initialiser's shape, the method's estimate, and their blend."""
        fine = self.initialiser.fine(search.picture, rough, self.shapes, search.pins)
        estimate = self._refine(search, fine, self.levels[self.rough_levels :])
        return fine, estimate, fine + estimate.trust * (estimate.shape - fine)

    def _method_alone(self, search: Search, start: Shape) -> Outcome:
        """With no initialiser's shape to compare, the evidence compares the networks' next step."""
        estimate = self._refine(search, start, self.levels)
        pose = self.shapes.pose_of(estimate.shape)
        opinion = self.initialiser.opinion(search.picture, estimate.shape, self.shapes)
        step = pose.apply(likeliest(self.shapes.family.overall, pose.undo(estimate.shape), opinion))
        return self._judge(search, 2 * step - estimate.shape, step, estimate, estimate.shape)

    def _refine(self, search: Search, shape: Shape, levels: Sequence[Level]) -> Estimate:
        reach = 2 * self.shapes.pose_of(shape).scale
        for level in levels:
            estimate = level.refine(search.picture, shape, self.shapes)
            if distances(estimate.shape, shape).max() < reach:  # A solver can run away on an empty image.
                shape = estimate.shape
        return estimate._replace(shape=shape)

    def _judge(self, search: Search, rough: Shape, fine: Shape, estimate: Estimate, shape: Shape) -> Outcome:
        picture, pins, prior = search.picture, search.pins, self.shapes.family.overall
        pose = self.shapes.pose_of(shape)
        aligned, opinion = pose.undo(shape), self.initialiser.opinion(picture, shape, self.shapes)
        spread = np.sqrt(variances(prior, opinion + pins.clues(aligned, pose) if pins else opinion))
        yardstick = (
            np.hypot(*np.subtract(*aligned[list(self.normaliser)])) if self.normaliser else USUAL_YARDSTICK
        )
        vagueness, unrest = self.initialiser.stages[-1].unease(opinion)
        measured = Evidence(
            mismatch=self.locator.usual - self.locator.match(picture, shape, self.shapes),
            doubt=spread.mean(),
            drift=distances(rough, shape).mean() / pose.scale,
            gap=distances(fine, estimate.shape).mean() / pose.scale,
            misfit=estimate.misfit.mean(),
            oddness=self.shapes.family.oddness(aligned),
            coarseness=1 / min(pose.scale, FULL_DETAIL),
            narrowness=1 / max(yardstick, 1e-6),
            novelty=self.shapes.count**-0.5,
            vagueness=vagueness,
            unrest=unrest,
        )
        evidence = Evidence.relative(measured)
        uncertainty = spread / spread.mean() * evidence.expected_error * pose.scale
        settled = pins.settle(shape, pose, prior, opinion) if pins else shape
        return Outcome(self.shapes.leaning(settled, self.lean), uncertainty, evidence)


def _is_among(shape: Shape, others: Sequence[Shape]) -> bool:
    return any(nearly_same(shape, other) for other in others)
