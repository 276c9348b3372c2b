"""What a submission means, and how several people's submissions compare."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from landfit.records import Instance, PointState, Scheme, tolerance
from landfit.text import first_few
from landloop.loop.records import IMPORTED, Instances, Prediction, Review, Scope, Verdict

_UNLABELLED = np.uint8(PointState.UNLABELLED)

MOVED_PIXELS = 0.01


def judge(
    submitted: Review, prediction: Prediction | None, earlier: Review | None = None, *, asked: bool = False
) -> Review:
    """Compare a submission with the prediction that it started from, and with its `earlier` version.

    It arrives as ACCEPTED, unless the person chose a verdict or skipped. It leaves with its true
    verdict, and with `placed` set on the points that a person placed, now or in an earlier round.
    `asked` says that the task had named its missing points, so those that it still lacks are absent.
    """
    shown = {instance.id: instance for instance in prediction.instances} if prediction else {}
    verdict, instances, touched, drags = submitted.verdict, [], [], 0
    changed = bool(shown.keys() - {instance.id for instance in submitted.instances})
    for instance in submitted.instances:
        fit = shown.get(instance.id)
        reboxed = fit is None or _box_moved(instance, fit)
        if fit is None:
            moved, restated = instance.known, True
        else:
            instance, moved = _against(instance, fit)
            restated = not np.array_equal(instance.states, fit.states)
        # A point that nobody was shown is not absent for lack of a click. Nor are those left to a refit.
        few = verdict is Verdict.REJECTED and instance.known.mean() < 0.5
        if few or (fit is None and submitted.via != IMPORTED):
            instance = instance.replace(states=np.where(instance.known, instance.states, _UNLABELLED))
        if asked and verdict is Verdict.ACCEPTED and instance.known.any():
            instance = instance.replace(states=np.maximum(instance.states, np.uint8(PointState.ABSENT)))
        instances.append(instance)
        drags += int(moved.sum())
        if moved.any() or reboxed:
            touched.append(instance.id)
        changed = changed or restated or reboxed or bool(moved.any())

    by_person = changed or any(instance.placed.any() for instance in instances)
    untouched_template = prediction is not None and prediction.scope is Scope.TEMPLATE and not by_person
    empty = not any(instance.known.any() for instance in instances)
    boxes = [each.id for each in instances if each.box and not each.known.any()]
    if verdict is Verdict.ACCEPTED and boxes and submitted.via != IMPORTED:
        verdict, touched = Verdict.REJECTED, boxes  # They get fits, and the rest stays as it was finished.
    elif verdict is Verdict.ACCEPTED and (empty or untouched_template):
        verdict = Verdict.BLANK
    elif verdict is Verdict.ACCEPTED and by_person:
        verdict = Verdict.CORRECTED
    elif verdict is Verdict.REJECTED and untouched_template and prediction and not prediction.request:
        verdict = Verdict.BLANK
    elif verdict is Verdict.REJECTED and drags and earlier and _has_stale_tick(earlier):
        verdict = Verdict.CORRECTED
    review = replace(
        submitted,
        verdict=verdict,
        instances=tuple(instances),
        touched=tuple(touched),
        drags=drags,
        prediction=prediction.id if prediction else "",
        by_hand=prediction is not None and prediction.by_hand,
        request=prediction.request if prediction else 0,
        ticked=submitted.verdict is Verdict.REJECTED,
    )
    if earlier and earlier.verdict is verdict and same_shapes(earlier.instances, review.instances):
        return replace(review, reviewer=earlier.reviewer)  # Saving someone's work again earns no credit.
    return review


def unplaced(instances: Sequence[Instance], scheme: Scheme, *, absent_too: bool = False) -> str:
    """The points that some shape lacks, named for a sentence. By default, not those said to be absent."""
    most = PointState.ABSENT if absent_too else PointState.UNLABELLED
    lacking = [each.states <= most for each in instances if each.known.any()]
    names = [scheme.points[point] for point in np.flatnonzero(np.any(lacking, axis=0))] if lacking else []
    return first_few(names)


def parks(review: Review) -> bool:
    """A plain rejection of a fit that asked for correction by hand leaves the loop nothing to try."""
    return review.verdict is Verdict.REJECTED and review.by_hand and not review.touched


def _has_stale_tick(earlier: Review) -> bool:
    """Label Studio opens a parked annotation with `reject` still ticked, and people correct it like that."""
    return parks(earlier) or (earlier.ticked and earlier.verdict is Verdict.CORRECTED)


def _box_moved(instance: Instance, fit: Instance) -> bool:
    return bool(instance.box and fit.box and np.abs(np.subtract(instance.box, fit.box)).max() > 0.5)


def _against(instance: Instance, fit: Instance) -> tuple[Instance, NDArray[np.bool_]]:
    """The instance with its placed points marked, and the points that were moved this time."""
    stayed = np.linalg.norm(instance.shape - fit.shape, axis=1) <= MOVED_PIXELS
    moved = instance.known & ~stayed
    never_shown = ~instance.known & (fit.states == PointState.UNLABELLED)
    states = np.where(never_shown, fit.states, instance.states)
    return instance.replace(states=states, placed=moved | (fit.placed & instance.known)), moved


def same_shapes(first: Instances, second: Instances) -> bool:
    """Whether nothing was moved, added, deleted or marked occluded between the two."""
    return len(first) == len(second) and all(
        np.array_equal(one.states, other.states) and not (_gaps(one, other) > MOVED_PIXELS).any()
        for one, other in zip(first, second, strict=True)
    )


def agree(first: Review, second: Review) -> bool:
    """Whether two finished reviews have the same objects, with the same points in nearly the same places."""

    def close(one: Instance, other: Instance) -> bool:
        labelled = (one.states != PointState.UNLABELLED) & (other.states != PointState.UNLABELLED)
        return not (
            (labelled & (one.known != other.known)) | (_gaps(one, other) > tolerance(one.shape))
        ).any()

    ours, theirs = (
        [each for each in review.instances if each.known.any() and review.verdict is not Verdict.UNUSABLE]
        for review in (first, second)
    )
    return len(ours) == len(theirs) and all(any(close(one, other) for other in theirs) for one in ours)


def merge(reviews: Sequence[Review]) -> Instances:
    """Several people's work on one task, as one.

    The latest review decides which objects there are and each point's state. A point that people
    placed goes to the mean of the placings that agree with the latest.
    """
    if len(reviews) <= 1:
        return reviews[0].instances if reviews else ()
    merged = []
    for latest in reviews[-1].instances:
        near = (_nearest(latest, review.instances) for review in reviews if review.instances)
        versions = [each for each in near if _nearest(each, reviews[-1].instances) is latest] or [latest]
        shape, placed = latest.shape.copy(), latest.known & np.any([each.placed for each in versions], axis=0)
        for point in np.flatnonzero(placed):
            placings = np.array([each.shape[point] for each in versions if each.placed[point]])
            agreeing = np.linalg.norm(placings - placings[-1], axis=1) <= tolerance(latest.shape)
            shape[point] = placings[agreeing].mean(axis=0)
        merged.append(latest.replace(shape=shape, placed=placed))
    return tuple(merged)


def _nearest(instance: Instance, among: Instances) -> Instance:
    """By place, since another prediction may number the same objects differently."""

    def distance(other: Instance) -> tuple[float, bool]:
        gaps = _gaps(instance, other)[instance.known & other.known]
        return float(np.median(gaps)) if gaps.size else np.inf, other.id != instance.id

    return min(among, key=distance)


def _gaps(one: Instance, other: Instance) -> NDArray[np.float64]:
    """NaN for a point that either lacks."""
    return np.hypot(*(one.shape - other.shape).T)  # type: ignore[no-any-return]
