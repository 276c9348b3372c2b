from dataclasses import replace

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from landfit.records import Box, Instance, PointState
from landloop.loop.corrections import baseline, changes_since, following, search_box, with_boxes
from landloop.loop.history import replay
from landloop.loop.records import EDITOR, Prediction, Reason, Review, Scope, Verdict
from landloop.loop.reviews import judge
from support.squares import SQUARE

four = {"min_size": 4, "max_size": 4}


@st.composite
def instances(draw, shift, states=tuple(PointState)):
    states = np.array(draw(st.lists(st.sampled_from(states), **four)), np.uint8)
    known = states >= PointState.OCCLUDED
    placed = known & draw(st.lists(st.booleans(), **four))
    return Instance(np.where(known[:, None], SQUARE + shift, np.nan), states, placed, "0")


def as_read(saved):
    """From Label Studio, where a point with no region is absent and nothing says who placed one."""
    return saved.replace(states=np.maximum(saved.states, PointState.ABSENT), placed=saved.known)


@given(st.lists(instances(0), max_size=1), instances(5, tuple(PointState)[1:]))
def test_saved_work_is_judged_as_it_was_done_however_far_refits_moved_the_rest(shown, saved):
    assume(saved.known.any())
    judged = baseline(Prediction("fit", 1, tuple(shown), Scope.PROJECT), (saved,), "edit", 0)
    review = judge(Review(1, 1, Verdict.ACCEPTED, (as_read(saved),), via=EDITOR), judged)
    (result,) = review.instances
    assert (result.states.tolist(), result.placed.tolist()) == (saved.states.tolist(), saved.placed.tolist())
    assert review.drags == saved.placed.sum()
    assert review.verdict is Verdict.CORRECTED or not saved.placed.any()


def test_an_untouched_fit_is_accepted_and_one_on_another_object_is_corrected():
    fit = Instance.from_shape(SQUARE, placed=False, id="0")
    shown = Prediction("fit", 1, (fit,), Scope.PROJECT)
    for saved, verdict in (
        (fit, Verdict.ACCEPTED),
        (fit.replace(shape=SQUARE + 300, id="new"), Verdict.CORRECTED),
    ):
        review = judge(
            Review(1, 1, Verdict.ACCEPTED, (as_read(saved),)), baseline(shown, (saved,), "edit", 0)
        )
        assert (review.verdict, review.drags) == (verdict, 0)


@given(instances(0), instances(7))
def test_a_refit_moves_no_pin_and_changes_no_state_that_a_point_had(instance, fit):
    after, had = following(instance, fit), instance.states != PointState.UNLABELLED
    assert np.array_equal(after.shape[instance.placed], instance.shape[instance.placed])
    assert np.array_equal(after.states[had], instance.states[had])
    assert np.array_equal(np.isfinite(after.shape[:, 0]), after.known)
    free = after.known & fit.known & ~instance.placed
    assert np.array_equal(after.shape[free], fit.shape[free])


def test_a_refit_stays_on_its_object_until_a_pin_leaves_it():
    def pinned_at(x):
        shape = np.vstack([[x, 0], SQUARE[1:]])
        return Instance.from_shape(shape).replace(placed=np.arange(4) == 0)

    given_box = Box(480, 0, 100, 100)
    assert search_box(pinned_at(-20), [given_box]) == Box(-20, 0, 120, 100)
    assert search_box(pinned_at(500), [given_box]) == given_box
    assert search_box(pinned_at(900), [given_box]) is None


def test_a_drawn_box_stays_and_a_fits_box_follows_its_points():
    moved, drawn = Instance.from_shape(SQUARE + 3, id="0"), Box(-20, -20, 150, 150)
    for box, kept in ((drawn, drawn), (Box.around(SQUARE), None)):
        assert with_boxes((moved,), (Instance.from_shape(SQUARE, id="0", box=box),))[0].box == kept


def answer(serial, reviewer, shift=0, verdict=Verdict.CORRECTED, **details):
    shapes = (Instance.from_shape(SQUARE + shift),)
    return Review(1, serial, verdict, shapes, "fit", reviewer, serial, serial=serial, **details)


def test_the_editor_overrules_only_the_work_that_it_showed():
    first = answer(1, 1)
    seen = replay([first, answer(2, 2, 50, via=EDITOR, request=1)])
    assert (seen.reason, seen.superseded(1)) == (Reason.NONE, [first])
    assert np.array_equal(seen.result[0].shape, SQUARE + 50)
    withdrawal = Review(1, 2, Verdict.WITHDRAWN, serial=3)
    assert replay([*seen.live.values(), withdrawal]).work == [first]
    unseen = replay([first, answer(2, 3), answer(3, 2, 50, via=EDITOR, request=1)])
    assert (unseen.reason, unseen.superseded(1)) == (Reason.DISPUTED, [])


def test_only_what_still_stands_and_was_not_shown_is_a_change():
    shown, other_tab = (replace(answer(n, 1, via=EDITOR), prediction=f"fit-{n}") for n in (2, 3))
    updated, withdrawn = replace(shown, serial=4), answer(5, 2)
    own_flag, flag = (Review(1, 0, Verdict.FLAGGED, reviewer=each, serial=6 + each) for each in (1, 2))
    withdrawal = Review(1, 5, Verdict.WITHDRAWN, serial=6)
    entries = [answer(1, 2), shown, other_tab, updated, withdrawn, withdrawal, own_flag, flag]
    assert changes_since(entries, 1, reviewer=1, shown={"2"}) == [other_tab, updated, flag]
