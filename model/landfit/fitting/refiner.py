"""The deformable model's work on one image after the search: from a rough shape to a scored fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from landfit.fitting.correction import Correction
from landfit.fitting.geometry import distances
from landfit.fitting.hands import Hand
from landfit.fitting.locating.search import Search
from landfit.fitting.scoring import USUAL_NORMALISER, Agreement, Evidence, deformable_errors, scored
from landfit.fitting.shapes.guides import held_terms
from landfit.fitting.shapes.solver import map_estimate, variances
from landfit.methods import Level, Refinement
from landfit.records import Box, Fit, Shape

RETRIES = 8  # Second tries from known shapes, when the first fit is one to avoid.
FULL_DETAIL = 200  # More pixels across than this make no fit better.


@dataclass(frozen=True)
class Refiner:
    """It takes shapes as its search sees them, and gives fits in the image's own hand, with no anchors."""

    search: Search
    hand: Hand
    levels: Sequence[Level]
    rough_levels: int
    correction: Correction | None
    normaliser: tuple[int, ...]
    label_bias: float
    anchors: int

    def finish(self, rough: Shape) -> Fit:
        search, start = self.search, rough
        for _ in range(2 if search.pins else 1):  # Pins move other points, which may then see their places.
            fine, refined, shape = self.from_rough(start)
            if self.correction:
                shape = self.correction.applied(search.pyramid, shape, search.shapes)
            fit, start = self._scored(rough, fine, refined, shape)
        return fit

    def from_rough(self, rough: Shape) -> tuple[Shape, Refinement, Shape]:
        """The initialiser's shape, the method's refinement, and their blend."""
        search = self.search
        fine = search.initialiser.fine(search.pyramid, rough, search.shapes, search.held)
        refined = self._refine(fine, self.levels[self.rough_levels :])
        return fine, refined, fine + refined.blend * (refined.shape - fine)

    def method_alone(self, start: Shape) -> Fit:
        """With no initialiser's shape to compare, the evidence compares the networks' next step."""
        search, refined = self.search, self._refine(start, self.levels)
        pose = search.shapes.pose_of(refined.shape)
        information = search.initialiser.information(search.pyramid, refined.shape, search.shapes)
        step = pose.apply(map_estimate(search.shapes.prior.overall, pose.undo(refined.shape), information))
        return self._scored(2 * step - refined.shape, step, refined, refined.shape)[0]

    def second_tries(self, nearby: bool) -> Iterator[Fit]:
        """From the locator's other candidates, and from known shapes laid over the first detection."""
        search, random = self.search, np.random.default_rng(0)
        pose = search.detections[0].pose
        yield from (self.finish(found.shape) for found in search.others(nearby))
        for index, example in enumerate(search.shapes.prior.varied(RETRIES)):
            zoom, turn, x, y = random.normal(size=4) * 0.05
            start = pose.moved(np.exp(complex(zoom, turn)), complex(x, y)).apply(example)
            rough = search.initialiser.rough(search.pyramid, start, search.shapes, search.held)
            if index % 4 == 3:
                yield self.method_alone(rough)
            else:
                yield self.finish(pose.apply(example) if index % 2 == 0 else rough)

    def _refine(self, shape: Shape, levels: Sequence[Level]) -> Refinement:
        reach = 2 * self.search.shapes.pose_of(shape).scale
        for level in levels:
            refined = level.refine(self.search.pyramid, shape, self.search.shapes)
            if distances(refined.shape, shape).max() < reach:  # A solver can run away on an empty image.
                shape = refined.shape
        return refined._replace(shape=shape)

    def _scored(self, rough: Shape, fine: Shape, refined: Refinement, shape: Shape) -> tuple[Fit, Shape]:
        """The finished fit, and its shape as the search sees it."""
        search = self.search
        shapes, pins, experts = search.shapes, search.pins, search.initialiser.stages[-1]
        pose, prior = shapes.pose_of(shape), shapes.prior.overall
        aligned, information = pose.undo(shape), search.initialiser.information(search.pyramid, shape, shapes)
        spread = np.sqrt(variances(prior, information + held_terms(search.held, aligned, pose)))
        normaliser = math.dist(*aligned[list(self.normaliser)]) if self.normaliser else USUAL_NORMALISER
        expert_spreads, expert_steps = experts.spread_and_step(information)
        measured = Evidence(
            mismatch=search.locator.usual - search.locator.match(search.pyramid, shape, shapes),
            posterior_spread=spread.mean(),
            drift=distances(rough, shape).mean() / pose.scale,
            gap=distances(fine, refined.shape).mean() / pose.scale,
            misfit=refined.misfit.mean(),
            mahalanobis=shapes.prior.mahalanobis(aligned),
            coarseness=1 / min(pose.scale, FULL_DETAIL),
            narrowness=1 / max(normaliser, 1e-6),
            novelty=shapes.count**-0.5,
            expert_spread=expert_spreads.mean(),
            residual_step=expert_steps.mean(),
        )
        evidence, steps = Evidence.relative(measured), np.full(len(shape), measured.residual_step)
        steps[experts.points] = expert_steps
        errors = deformable_errors(evidence, spread, refined.misfit, steps, shapes.variability)
        uncertainty = (errors * pose.scale * (~pins.known if pins else 1))[: len(shape) - self.anchors]
        settled = pins.settle(shape, pose, prior, information) if pins else shape
        whole = self.hand.shape(shapes.shifted_right(settled, self.label_bias))
        details = {"uncertainty": uncertainty, "evidence": (*evidence, *Agreement())}
        fit = Fit.from_shape(whole[: len(uncertainty)], placed=False, box=Box.around(whole), **details)
        return scored(fit, self.normaliser), settled
