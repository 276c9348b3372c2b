"""Two heads on the backbone: the finder says where objects lie, and the marker places one object's points."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from landfit.fitting.geometry import Pose, overlap
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained import augmentation
from landfit.fitting.pretrained.backbone import View, cell_centres
from landfit.fitting.pretrained.framing import Framing
from landfit.fitting.pretrained.head import Head, Outputs
from landfit.fitting.pretrained.projection import Projection, components_at
from landfit.fitting.pretrained.sighting import Sighting
from landfit.fitting.scoring import expected_error
from landfit.fitting.storage import stored
from landfit.records import Box, Doubles, Fit, Floats, Indices, Mask, Shape

LOOKS = 3  # Close views of one object, at most.
SLACK = 1.6  # A view is laid again if it is off by more than this many of training's standard deviations.
FAINT = 0.02  # A peak of the finder's counts if it is this share of the highest.
PROPOSALS = 2  # The finder's peaks that get a close view, before a search gives up.
UNTESTED = 0.45  # The likeness to expect of a new object, when the labels were too few to hold any out.
USUALS, FLOORS = (0.45, 0.6, 0.8), (0.27, 0.31, 0.45)
"""The least likeness that counts as an object, interpolated from the likeness of a typical one."""
SURE = 0.8  # A likeness of this share of the usual one ends a search.
DOUBT = 0.62  # A point with less support than this gets a second view.
LOST = 0.045  # Another fitter's fit with so large an expected error may well lie on something else.
OTHER_HAND = 0.02  # The margin by which the mirror image's merit must be higher, for it to be chosen.
BOX_SIZE, BOX_REACH = 0.5, 0.45
"""A box's size in a wide view, against that in a close one; and how far off its middle its object may be."""


@stored("detector", "backbone framing projection finder marker prototypes order absences learned usual")
class Detector:
    backbone: str
    """The weights that it needs, as `repository@revision`."""
    framing: Framing
    projection: Projection
    finder: Head
    marker: Head
    prototypes: Floats
    """(N, components): each point's usual features, of length 1."""
    order: Indices | None
    """Each point's counterpart, if the object is its own mirror image."""
    absences: Doubles
    """For each point, the share of the labels in which it is absent."""
    learned: NDArray[np.uint32]
    """The keys of the labels that it has trained on."""
    usual: float = UNTESTED
    """The likeness of a typical new object."""

    @property
    def floor(self) -> float:
        return float(np.interp(self.usual, USUALS, FLOORS))

    def absent(self, sighting: Sighting) -> Mask:
        """Only points that have been absent before can be, and never nearly all."""
        absent = (sighting.presence < 0.5) & (self.absences > 0)
        return np.asarray(absent & ((~absent).sum() >= 2))

    def at(self, image: Pyramid, fit: Fit) -> Sighting:
        """What lies where another fitter found an object."""
        mirrored = self.framing.hands.either and bool(self.framing.hands.are_other(fit.shape))
        return self.sight(image, self.framing.close(fit.shape, mirrored, fit.box.size if fit.box else 1))

    def find(self, image: Pyramid, fit: Fit | None, box: Box | None) -> Sighting | None:
        """The likeliest object, in `box` or anywhere. Another fitter's `fit` says where to look first."""
        found, lost = list[Sighting](), bool(fit and not box and expected_error(fit) > LOST)
        for sighting in self._candidates(image, fit, box):
            if not (found and box) or _in_box(sighting.view, box):
                found.append(sighting)
            if found[-1].likeness >= SURE * self.usual and len(found) > lost:
                break
        best = max(found, key=lambda each: each.merit - OTHER_HAND * each.view.mirrored, default=None)
        return best if best and (box or best.likeness >= self.floor) else None

    def confirmed(self, image: Pyramid, sighting: Sighting) -> Sighting:
        """With a second view if any point is in doubt: shifted, and mirrored if the object allows."""
        if sighting.support[sighting.presence > 0.5].min(initial=1) >= DOUBT:
            return sighting
        shape, mirrored = sighting.shape, sighting.view.mirrored
        if self.order is not None:
            shape, mirrored = shape[self.order], not mirrored
        view = self.framing.close(shape, mirrored, sighting.view.reach).rounded()
        view = view._replace(pose=view.pose.moved(0.94, 0.4 + 0.4j))
        second = self.glance(view, self._inputs(image, view))
        return sighting.merged(second if self.order is None else second.swapped(self.order))

    def others(self, image: Pyramid, known: list[Shape]) -> Iterator[Sighting]:
        """The objects that the finder sees, besides `known` ones."""
        known, misses = known.copy(), 0
        for view in self.propose(image, self.framing.wide(image.width, image.height)):
            if any(overlap(view.to_image(self.framing.outline), shape) for shape in known):
                continue
            if (sighting := self.sight(image, view)).likeness >= self.floor:
                known.append(sighting.shape)
                yield sighting
            elif (misses := misses + 1) == PROPOSALS:
                return

    def _candidates(self, image: Pyramid, fit: Fit | None, box: Box | None) -> Iterator[Sighting]:
        """Lazily, since each costs a run of the backbone or more."""
        if fit:
            yield self.at(image, fit)
        wide = self.framing.round_box(box, BOX_SIZE) if box else self.framing.wide(image.width, image.height)
        views = [view for view in self.propose(image, wide) if not box or _in_box(view, box)][:PROPOSALS]
        if views and self.framing.hands.either:
            views.insert(1, views[0]._replace(mirrored=not views[0].mirrored))
        yield from (self.sight(image, view) for view in views)

    def propose(self, image: Pyramid, wide: View) -> list[View]:
        """The close views of what may be objects in a wide one, the likeliest first."""
        outputs = self.finder.forward(self._inputs(image, wide)[None])
        chances, votes = outputs.chances[0].mean(axis=1), outputs.votes[0]
        cells, grid = cell_centres(wide.rows, wide.columns), chances.reshape(wide.rows, wide.columns)
        peaks = np.flatnonzero(
            (grid == cv2.dilate(grid, np.ones((3, 3), np.uint8))) & (grid >= FAINT * grid.max())
        )
        views = []
        for peak in sorted(peaks, key=lambda cell: -chances[cell]):
            weights = chances * (abs(cells - cells[peak]).max(axis=1) <= 1)
            offset, direction, (size, hand) = np.average(votes, axis=0, weights=weights).T
            place = np.average(cells, axis=0, weights=weights) + offset
            turn = np.exp(complex(size / 2, np.angle(complex(*direction))))
            mirrored = bool(hand > 0 and self.framing.hands.either)
            views.append(View(wide.pose.moved(turn, complex(*place)), *self.framing.close_grid, mirrored))
        return views

    def sight(self, image: Pyramid, view: View) -> Sighting:
        """The object in a close view, seen again from a better one if that was far off."""
        view = view.rounded()
        best = sighting = self.glance(view, self._inputs(image, view))
        for _ in range(LOOKS - 1):
            better = self.framing.close(sighting.shape, view.mirrored, view.reach)
            if _alike(better.pose, view.pose) or sighting.likeness < self.floor / 2:
                break
            view = better.rounded()
            sighting = self.glance(view, self._inputs(image, view))
            best = max(best, sighting, key=lambda each: each.merit)
        return best

    def glance(self, view: View, inputs: Floats) -> Sighting:
        """From one view's inputs."""
        sighting = Sighting.of(view, Outputs(*(each[0] for each in self.marker.forward(inputs[None]))))
        places, leeway = self.framing.expected(sighting.shape, view.mirrored)
        sighting = sighting.reweighted(-((sighting.squares_to(places) / leeway**2) ** 2))
        seen = components_at(inputs, view, view.from_image(sighting.shape))
        cosines = np.vecdot(seen, self.prototypes) / (np.linalg.norm(seen, axis=1) + 1e-9)
        return sighting._replace(likeness=float(np.average(cosines, weights=sighting.presence + 1e-3)))

    def _inputs(self, image: Pyramid, view: View) -> Floats:
        return self.projection.inputs(view.features(image))


def _in_box(view: View, box: Box) -> bool:
    side, centre = max(box.width, box.height), complex(box.x + box.width / 2, box.y + box.height / 2)
    return abs(view.pose.shift - centre) <= BOX_REACH * side and 0.4 < view.reach / side < 2


def _alike(first: Pose, second: Pose) -> bool:
    change, shift = np.log(first.turn / second.turn), abs(first.shift - second.shift) / first.scale
    errors = (
        change.real / augmentation.ZOOM,
        change.imag / augmentation.TURN,
        shift / 1.4 / augmentation.SHIFT,
    )
    return bool(np.abs(errors).max() <= SLACK)
