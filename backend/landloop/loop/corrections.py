"""The rules of correcting in place: where a refit looks, what it may change, and what was whose work."""

from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np

from landfit.records import Box, Fit, Instance, PointState, Shape
from landloop.loop.records import EDITOR, Instances, Prediction, Review, Verdict

REACH = 0.5
"""A pin that lies further outside an object's box, as a share of its longer side, is on another object."""
_CHANGES = (
    Verdict.ACCEPTED,
    Verdict.CORRECTED,
    Verdict.REJECTED,
    Verdict.UNUSABLE,
    Verdict.FLAGGED,
    Verdict.REPLACED,
)


def pins_of(instance: Instance) -> Shape:
    """NaN where points are free."""
    return np.where((instance.placed & instance.known)[:, None], instance.shape, np.nan)


def holds(box: Box, points: Shape, margin: float = 0.0) -> bool:
    """Whether every point that has a place lies in the box, widened by a share of its longer side."""
    slack = margin * max(box.width, box.height)
    offsets = points - box[:2]
    return not ((offsets < -slack) | (offsets > np.add(box[2:], slack))).any()


def search_box(instance: Instance, given: Sequence[Box]) -> Box | None:
    """Where to refit an object: where it is, unless a pin has left it. Then in the task's box at the pins.

    With None, the model searches the whole image for what agrees with the pins.
    """
    pins, free = pins_of(instance), instance.known & ~instance.placed
    if free.sum() > 1 and holds(Box.around(instance.shape[free]), pins, REACH):
        own = Box.around(instance.shape)
        return own if max(own.width, own.height) >= 1 else None
    return next((box for box in given if holds(box, pins, REACH)), None)


def following(instance: Instance, fit: Instance) -> Fit:
    """The instance with its free points where the fit has them.

    Only places change. A point that came or went with a refit might pass unnoticed, so the fit decides the
    state of just those points that had none.
    """
    unlabelled = instance.states == PointState.UNLABELLED
    moves = fit.known & ~instance.placed & (instance.known | unlabelled)
    return Fit(
        np.where(moves[:, None], fit.shape, instance.shape),
        np.where(unlabelled, fit.states, instance.states),
        instance.placed,
        instance.id,
        score=fit.score,
        uncertainty=fit.uncertainty if isinstance(fit, Fit) else None,
    )


def with_boxes(saved: Instances, shown: Instances) -> Instances:
    """An object keeps a box that someone drew round it. Any other box is that of its points."""
    before = {each.id: each for each in shown if each.box}

    def boxed(instance: Instance) -> Instance:
        old = before.get(instance.id)
        if old is None or old.box is None:
            return instance
        still = np.allclose(old.shape, instance.shape, atol=0.01, rtol=0, equal_nan=True)
        drawn = not old.known.any() or not np.allclose(old.box, Box.around(old.shape), atol=0.5)
        keeps = still or (drawn and holds(old.box, np.nanmean(instance.shape, axis=0)))
        return instance.replace(box=old.box) if keeps else instance

    return tuple(map(boxed, saved))


def baseline(shown: Prediction, saved: Instances, edit: str, request: int) -> Prediction:
    """The prediction against which work from the editor is judged.

    `reviews.judge` takes every point that differs from its prediction for a person's. Refits move points too,
    so this is what was first shown, with the free points where the last refit left them.
    `request` is the serial of the task's last entry: the work overrules all before it.
    """
    found = {each.id: each for each in shown.instances}
    for last in saved:
        nothing = np.zeros_like(last.states)
        first = found.get(last.id, Instance(np.full_like(last.shape, np.nan), nothing, last.placed, last.id))
        proposed = last.known & ~last.placed
        settled = (proposed & ~first.known) | ((first.states == PointState.UNLABELLED) & ~last.known)
        found[last.id] = first.replace(
            shape=np.where(proposed[:, None], last.shape, first.shape),
            states=np.where(settled, last.states, first.states),
            placed=last.placed,
        )
    return replace(shown, id=baseline_id(shown, edit), instances=tuple(found.values()), request=request)


def baseline_id(shown: Prediction, edit: str) -> str:
    """An annotation that names it shows that the edit has been saved."""
    return f"{shown.scope}-{edit[:12]}"


def edit_of(review: Review) -> str:
    """How the id of the edit that made it begins; empty if none did."""
    return review.prediction.rpartition("-")[2] if review.via == EDITOR else ""


def changes_since(entries: Sequence[Review], seen: int, reviewer: int, shown: Set[str]) -> list[Review]:
    """What someone who opened a task at the serial `seen` does not know of.

    They know of their own flags, and of the edits that they were `shown` before those had been written.
    """
    withdrawn = {each.annotation for each in entries if each.verdict is Verdict.WITHDRAWN}
    as_written = {each.annotation: each for each in reversed(entries) if edit_of(each) in shown}

    def is_known(entry: Review) -> bool:
        own_flag = entry.verdict is Verdict.FLAGGED and entry.reviewer == reviewer
        return entry.serial <= seen or own_flag or entry is as_written.get(entry.annotation)

    changes = (each for each in entries if each.verdict in _CHANGES and each.annotation not in withdrawn)
    return [each for each in changes if not is_known(each)]
