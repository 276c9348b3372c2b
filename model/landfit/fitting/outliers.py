"""Finding labels too wild to train on: by their image's bounds, by the other shapes, and by their look.

These tests catch slips such as a typo or the wrong image; `evaluation.audit` finds the subtle ones. Their
limits were set on the training rows of ten real sets, from faces to athletes, so that true shapes pass.
"""

from collections.abc import Sequence

import numpy as np

from landfit.fitting.geometry import Pose, aligned_to, distances, extent, spread_out, typical_shape
from landfit.fitting.linear import known_mean
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.features import inverted, patches_at
from landfit.records import Doubles, Mask, Shape

MIN_PEERS = 5  # Fewer shapes than this agree on nothing.
FLOOR, FACTOR, SMALL_SAMPLE = 0.1, 2.5, 1.5
"""A point's limit, as a fraction of the extent: the floor, plus the factor times the distance from the
typical shape that 90% of its labels are within, plus the last over the number of those labels."""
SUPPORT = 0.03  # An unusual shape is true if this share of the others, and two at least, resemble it.
WHOLE = 0.2  # A shape with a larger share of wild points is wild as a whole.

SIZE, GRID, POINTS = 80, 4, 32  # The extent in frame pixels, a patch's side in cells, and how many patches.
MIN_LOOKS = 10  # The test of appearance needs this many objects,
STEADY = 0.45  # and this median correlation of an object's patches with the mean of the others'.
UNLIKE = 0.2  # Under this share of that median, a shape does not lie on the object.
RARE = 0.1  # If a larger share of the objects is so unlike the rest, they are another kind of the object.


def outside(shape: Shape, size: tuple[int, int], margin: float = 0) -> Mask:
    """The points that lie outside an image by more than `margin` of its longer side."""
    beyond = abs(shape - np.subtract(size, 1) / 2) - np.divide(size, 2)
    return np.asarray((beyond > margin * max(size)).any(axis=1))


def misplaced(shapes: Shape, peers: Shape) -> Mask:
    """(M, N): the points of `shapes` that are far from their places in `peers`, which include them.

    A shape that is too far from the typical one loses its worst point and is aligned again, until the rest
    agree. If too many have to go, all of its points are marked.
    """
    wild = np.zeros(shapes.shape[:2], bool)
    if len(peers) < MIN_PEERS or shapes.shape[1] < 3:
        return wild
    typical = typical_shape(peers)
    typical = typical / extent(typical)
    limits = _limits(_residuals(typical, peers))
    for row in np.flatnonzero((_residuals(typical, shapes) > limits).any(axis=1)):
        shape, known = shapes[row].copy(), np.isfinite(shapes[row, :, 0])
        if _support(shape, peers, limits) > max(2, SUPPORT * len(peers)):
            continue
        while (excess := np.nan_to_num(_residuals(typical, shape) / limits)).max() > 1:
            shape[excess.argmax()], wild[row, excess.argmax()] = np.nan, True
            if wild[row].sum() > max(1, WHOLE * known.sum()):
                wild[row] = known
                break
    return wild


def off_the_object(crops: Sequence[Crop]) -> Mask:
    """The crops whose patches hardly correlate with the others' mean, also with light and dark swapped."""
    if len(crops) < MIN_LOOKS:
        return np.zeros(len(crops), bool)
    typical = typical_shape(np.array([crop.shape for crop in crops]))
    typical = typical[labelled := np.flatnonzero(np.isfinite(typical[:, 0]))] * SIZE / extent(typical)
    points, seen = spread_out(typical, POINTS), []
    for crop in crops:
        pose = Pose.between(typical, crop.shape[labelled])
        where = pose.undo(crop.shape[labelled[points]])
        patches = patches_at(crop.pyramid, pose, np.where(np.isnan(where), typical[points], where), GRID)
        seen.append((patches - patches.mean(axis=0)).ravel())
    looks = np.array(seen)
    others = looks.sum(axis=0) - looks
    lengths = np.linalg.norm(looks, axis=1) * np.linalg.norm(others, axis=1) + 1e-9
    likeness = np.maximum(np.vecdot(looks, others), np.vecdot(inverted(looks), others)) / lengths
    unlike = likeness < UNLIKE * np.median(likeness)
    return np.asarray(unlike & (np.median(likeness) >= STEADY) & (unlike.mean() <= RARE))


def _residuals(reference: Shape, shapes: Shape) -> Doubles:
    return distances(aligned_to(reference, shapes), reference)


def _limits(residuals: Doubles) -> Doubles:
    """For each point. The two largest residuals never count, and a rarely labelled point has no limit."""
    counts = np.isfinite(residuals).sum(axis=0)
    rank = np.minimum(0.9 * counts, counts - 3).astype(int).clip(0)
    usual = np.sort(residuals, axis=0)[rank, np.arange(len(counts))]
    return np.where(counts < MIN_PEERS, np.inf, FLOOR + FACTOR * usual + SMALL_SAMPLE / counts.clip(1))


def _support(shape: Shape, peers: Shape, limits: Doubles) -> int:
    """How many peers, itself included, have most of a shape's points and each within its limit."""
    residuals = _residuals(shape / extent(shape), peers)
    shared = known_mean(np.isfinite(residuals[:, np.isfinite(shape[:, 0])]).astype(float), axis=1)
    return int((~(residuals > limits).any(axis=1) & (shared > 0.9)).sum())
