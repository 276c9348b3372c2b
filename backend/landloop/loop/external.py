"""Another model's predictions: which image and objects they are for, and how pins bend them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np

from landfit.formats.common.paths import clean_name, fold
from landfit.records import Box, Fit, Instance, PointState, Scheme, Shape
from landfit.video.paths import FRAME, VIDEO, frame_path
from landloop.loop.corrections import REACH, holds
from landloop.loop.refits import same_object
from landloop.loop.reviews import MOVED_PIXELS

OURS = "landloop"
"""The `source` of what our own model adds to another's prediction."""
STRAY_POINTS = 3
"""People drag the worst points first. So to say how far off the others are, drags are pooled with this many
of no length. It was chosen on hard faces, with a weak predictor and a strong one."""


def name_parts(name: str, fields: Mapping[str, object]) -> tuple[str, ...]:
    """An image's folded stem, and then its folders from the inside out. A frame goes by video and number."""
    path = PurePosixPath(fold(clean_name(name)))
    with suppress(KeyError, ValueError):
        video = Path(fold(clean_name(str(fields[VIDEO]))))
        if (stem := frame_path(video, int(str(fields[FRAME]))).stem) != path.stem:
            return (stem,)  # Another tool has extracted it, so its folders are not its video's.
    return path.stem, *(part for part in reversed(path.parts[:-1]) if part not in ("/", ".."))


def shared_parts(one: Sequence[str], other: Sequence[str]) -> int:
    """How many `name_parts` two names share; 0 for `train/a` and `test/a`, whose folders contradict."""
    pairs = list(zip(one, other, strict=False))
    shared = next((at for at, (first, second) in enumerate(pairs) if first != second), len(pairs))
    return shared if shared > 1 or shared == len(pairs) else 0


def choose_objects(
    predicted: Iterable[Instance], boxes: Sequence[Box], *, several: bool
) -> list[Instance | Box]:
    """A task's boxes say which objects it is about. One that holds no prediction stands for itself."""
    left = sorted(predicted, key=lambda each: -(each.score or 0))
    chosen: list[Instance | Box] = []
    for box in boxes:
        centre = np.add(box[:2], np.divide(box[2:], 2))
        inside = [each for each in left if holds(box, _middle(each))]
        best = min(inside, key=lambda each: float(np.linalg.norm(_middle(each) - centre)), default=None)
        chosen.append(best or box)
        left = [each for each in left if each is not best]
    return [*(chosen or left)][: None if several else 1]


def _middle(instance: Instance) -> Shape:
    return np.asarray(np.nanmean(instance.shape, axis=0))


def shown_as(edited: Instance, shown: Sequence[Instance]) -> Instance | None:
    """The predicted shape that a person's work began as; None if they have started afresh."""
    free = edited.known & ~edited.placed
    began = (each for each in shown if each.id == edited.id and each.source != OURS and each.known.any())
    return next((each for each in began if free.any() and same_object(each, edited)), None)


def box_for(predicted: Instance, pins: Shape | None = None) -> Box | None:
    """Where our model is to look for a predicted object; None for a lone point, or if the pins have left."""
    box = predicted.box if predicted.box and not predicted.known.all() else Box.around(predicted.shape)
    return box if max(box[2:]) >= 1 and (pins is None or holds(box, pins, REACH)) else None


def completed(predicted: Instance, ours: Instance) -> Instance:
    """With our own fit of the points that the other model does not know."""
    taken = (predicted.states == PointState.UNLABELLED) & ours.known
    if not taken.any():
        return predicted
    return predicted.replace(
        shape=np.where(taken[:, None], ours.shape, predicted.shape),
        states=np.where(taken, ours.states, predicted.states),
        source=f"{predicted.source} and {OURS}",
    )


def bent(predicted: Instance, pins: Shape, ours: Instance | None, scheme: Scheme) -> Instance:
    """A predicted shape refitted round pins, with the help of our own model's fit round them if there is one.

    Each free point is the inverse-variance weighted mean of the two. So a model that knows little, or a small
    drag, leaves the prediction much as it is, and a long drag gives way to a model that is sure.
    """
    from landfit.fitting.geometry import Pose
    from landfit.fitting.shapes.pins import drawn_to

    shape, placed = predicted.shape, np.isfinite(pins[:, 0])
    moved = np.linalg.norm(pins - shape, axis=1) > MOVED_PIXELS
    moves = np.concatenate([(pins - shape)[moved], np.zeros((STRAY_POINTS, 2))])
    if box_for(predicted, pins) or not placed.any():
        shape = shape + np.median(moves, axis=0)
    elif ours:
        return ours
    else:
        shape = Pose.between(shape, pins).apply(shape)
    shape = drawn_to(shape, pins, scheme.contours)
    if isinstance(ours, Fit) and ours.uncertainty is not None and moved.any():
        variance = np.linalg.norm(moves, axis=1).mean() ** 2
        shape += np.nan_to_num((ours.shape - shape) * (variance / (variance + ours.uncertainty**2))[:, None])
    refit = predicted.replace(
        shape=np.where(placed[:, None], pins, shape),
        states=np.where(placed, np.uint8(PointState.VISIBLE), predicted.states),
        placed=placed,
        box=None,
    )
    return completed(refit, ours) if ours else refit
