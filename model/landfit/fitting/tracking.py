"""Following objects through a video's frames, with a full fit only now and then.

Optical flow (Lucas and Kanade, 1981) carries each fit to the next frame, and the deformable model refines it
there. At a span's end a full fit checks the track. If the two disagree, the object is followed back from that
fit, and where the two tracks don't meet, the span is halved. So full fits go where tracking fails.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from landfit.fitting.geometry import Pose, corners, distances, distinct, extent, middle
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.protocol import Fitter
from landfit.fitting.scoring import evidence_of, scored
from landfit.fitting.shapes.guides import Guide
from landfit.records import Box, Doubles, Fit, Shape, tolerance

FLOW_SIZE, FLOW_MARGIN, FLOW_WINDOW = 90, 48, 15
"""The flow sees an object at this size in pixels, with this margin, through a window this wide."""
FLOW_ERROR = 0.02  # The standard deviation of its error in a point, as a share of the object's size.
AGREEMENT_SLACK = 1.5  # Two fits agree within `tolerance`, plus this many times the full fits' uncertainty.
LOST_MISMATCH = 1.0
"""A track has lost its object in a frame whose `Evidence.mismatch` is this much above that at both ends."""
EMPTY_SPAN = 8  # While no object is in view, one frame in this many is searched.
MAX_AGE = 300  # For how many frames a lost object keeps its id.
MAX_SPEED = 0.25  # How far it may move in each of them, as a share of its size.


@dataclass(frozen=True)
class Tracker:
    """It keeps no state, so that several parts of a video can be tracked at once."""

    fitter: Fitter
    every_object: bool

    def search(self, image: Pyramid) -> list[Fit]:
        if self.every_object:
            return self.fitter.fit_all(image)
        return [fit] if (fit := self.fitter.fit(image, None, None, (), True)) else []

    def span(
        self, images: Sequence[Pyramid], first: list[Fit], last: list[Fit] | None = None
    ) -> list[list[Fit]]:
        """The objects in each image after the first, given the full fits of that, and perhaps of the last."""
        tracks = [[fit, *self._followed(fit, images)] for fit in first]
        last = self._checked(images[-1], [track[-1] for track in tracks]) if last is None else last
        if len(images) == 2:
            return [last]
        pairs = _pairs(_gaps([track[-1] for track in tracks], last))
        if len(pairs) == len(first) == len(last) and (first or len(images) <= EMPTY_SPAN + 1):
            joined = [self._joined(tracks[ours], last[theirs], images) for ours, theirs in pairs]
            if all(joined):
                return [[track[index] for track in joined] for index in range(1, len(images))]
        half = len(images) // 2
        early = self.span(images[: half + 1], first, self._checked(images[half], [x[half] for x in tracks]))
        return early + self.span(images[half:], early[-1], last)

    def _checked(self, image: Pyramid, followed: list[Fit]) -> list[Fit]:
        """Full fits: of the objects that are still where they were followed to, and of any others."""
        kept = [fit for each in followed if (fit := self.fitter.fit_near(image, each))]
        return distinct([*kept, *self.search(image)]) if self.every_object or not kept else kept

    def _followed(self, fit: Fit, images: Sequence[Pyramid]) -> Iterator[Fit]:
        """The fit in each image after the first. Absent points stay so."""
        size, states, gaps = _size(fit), fit.states, np.where(fit.known, 0, np.nan)
        variances = np.full(len(states), (FLOW_ERROR * size) ** 2)
        for before, after in pairwise(images):
            fit = self.fitter.fit_from(after, Guide(_flowed(before, after, fit, size), variances, size), None)
            yield (
                fit := fit.replace(
                    shape=fit.shape + gaps[:, None], states=states, uncertainty=fit.uncertainty + gaps
                )
            )

    def _joined(self, forward: list[Fit], check: Fit, images: Sequence[Pyramid]) -> list[Fit]:
        """One track from the first fit of `forward` to `check`; empty if there is none to trust."""
        doubt = np.fmax(np.asarray(forward[0].uncertainty), np.asarray(check.uncertainty))
        track, backward = [check], self._followed(check, images[::-1])
        while not _agree(forward[-len(track)], track[0], doubt):
            if len(track) == len(forward):
                return []
            track.insert(0, next(backward))
        gaps = distances(forward[-len(track)].shape, track[0].shape)
        between = [*forward[1 : -len(track)], *track[:-1]][-(len(forward) - 2) :]
        usual = max(evidence_of(each).mismatch for each in (forward[0], check))
        if any(evidence_of(each).mismatch > usual + LOST_MISMATCH for each in between):
            return []
        # A followed fit is no surer than the checks on either side, nor than its agreement with them.
        floors = np.linspace(forward[0].uncertainty, check.uncertainty, len(forward))[1:-1]  # type: ignore[arg-type]
        doubted = (
            fit.replace(uncertainty=np.maximum(np.asarray(fit.uncertainty), np.maximum(floor, gaps / 2)))
            for fit, floor in zip(between, floors, strict=True)
        )
        return [forward[0], *(scored(fit, self.fitter.normaliser) for fit in doubted), check]


class Identities:
    """Gives each object the id that it had in earlier frames."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[int, Fit]] = {}
        self._count = 0

    def assign(self, frame: int, fits: Sequence[Fit]) -> list[Fit]:
        """The fits with their ids, in the order of those."""
        self._seen = {id: last for id, last in self._seen.items() if frame - last[0] <= MAX_AGE}
        ids, away = list(self._seen), np.array([frame - 1 - when for when, _ in self._seen.values()])[:, None]
        gaps = _gaps([fit for _, fit in self._seen.values()], fits)
        # A lost object may have gone further. It costs at least 0.5, so those in view are matched first.
        costs = np.where(away, 0.5 + gaps / (1 + MAX_SPEED * away) / 2, gaps)
        known = {theirs: ids[ours] for ours, theirs in _pairs(costs)}
        for index, fit in enumerate(fits):
            if index not in known:
                known[index], self._count = str(self._count), self._count + 1
            self._seen[known[index]] = frame, fit
        return [fits[index].replace(id=id) for index, id in sorted(known.items(), key=lambda x: int(x[1]))]


def _size(fit: Fit) -> float:
    return max(extent(corners(fit.box or Box.around(fit.shape))), 1)


def _flowed(before: Pyramid, after: Pyramid, fit: Fit, size: float) -> Shape:
    """Where a fit's points have gone. One that the flow loses moves as most others do."""
    pose = Pose(size / FLOW_SIZE, complex(*middle(fit.shape)))
    points = pose.undo(fit.shape[fit.known])
    reach = np.minimum(np.abs(points).max(axis=0), 3 * FLOW_SIZE).astype(int) + FLOW_MARGIN
    views = (each.warp(pose, *-reach, *2 * reach) for each in (before, after))
    start = (points + reach).astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(*views, start, None, winSize=(FLOW_WINDOW,) * 2, maxLevel=2)  # type: ignore[call-overload]
    moves, found = end - start, found.ravel().astype(bool)
    moves[~found] = np.median(moves[found], axis=0) if found.any() else 0
    shape = fit.shape.copy()
    shape[fit.known] = pose.apply(points + moves)
    return shape


def _agree(first: Fit, second: Fit, doubt: Doubles) -> bool:
    apart = distances(first.shape, second.shape) > tolerance(second.shape) + AGREEMENT_SLACK * doubt
    return np.array_equal(first.known, second.known) and not apart.any()


def _gaps(first: Sequence[Fit], second: Sequence[Fit]) -> Doubles:
    """The mean distance between the points of each pair, as a share of their size."""

    def gap(ours: Fit, theirs: Fit) -> float:
        shared = ours.known & theirs.known
        apart = distances(ours.shape[shared], theirs.shape[shared]).mean() if shared.any() else np.inf
        return float(apart / max(_size(ours), _size(theirs)))

    return np.reshape([gap(ours, theirs) for ours in first for theirs in second], (len(first), len(second)))


def _pairs(costs: Doubles) -> list[tuple[int, int]]:
    """The cheapest matching of rows to columns, without pairs that cost 1 or more."""
    pairs = zip(*linear_sum_assignment(np.minimum(costs, 1)), strict=True)
    return [(int(row), int(column)) for row, column in pairs if costs[row, column] < 1]
