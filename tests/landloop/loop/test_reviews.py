from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from landfit.records import Box, Instance
from landloop.loop.history import replay
from landloop.loop.records import Prediction, Reason, Review, Scope, Verdict
from landloop.loop.reviews import MOVED_PIXELS, agree, judge, merge
from support.squares import SQUARE

PREDICTION = Prediction("prediction", 1, (Instance.from_shape(SQUARE, placed=False, id="0"),), Scope.PROJECT)
GONE = (Verdict.WITHDRAWN, Verdict.CLEARED)
shifts = st.lists(st.sampled_from([0, MOVED_PIXELS / 2, 2 * MOVED_PIXELS, 7, -20]), min_size=4, max_size=4)


def submitted(shift, verdict=Verdict.ACCEPTED, prediction=PREDICTION, annotation=1):
    instance = Instance.from_shape(SQUARE + np.outer(shift, (1, 0)), placed=False, id="0")
    return judge(Review(1, annotation, verdict, (instance,), reviewer=annotation), prediction)


def review(annotation, verdict, shift, by_hand):
    if verdict in (*GONE, Verdict.BLANK, Verdict.SKIPPED):
        return Review(1, annotation, verdict)
    return submitted(shift, verdict, replace(PREDICTION, by_hand=by_hand), annotation)


verdicts = st.sampled_from(
    [*GONE, Verdict.ACCEPTED, Verdict.REJECTED, Verdict.UNUSABLE, Verdict.SKIPPED, Verdict.BLANK]
)
histories = st.lists(st.builds(review, st.integers(1, 4), verdicts, shifts, st.booleans()), max_size=8)


@given(shifts)
def test_the_moved_points_are_the_placed_ones_and_make_a_correction(shift):
    moved, judged = np.abs(shift) > MOVED_PIXELS, submitted(shift)
    assert np.array_equal(judged.instances[0].placed, moved)
    assert judged.drags == moved.sum()
    assert judged.verdict is (Verdict.CORRECTED if moved.any() else Verdict.ACCEPTED)


@given(shifts)
def test_a_pin_is_still_placed_when_its_refit_is_accepted(shift):
    (pinned,) = submitted(shift, Verdict.REJECTED).instances
    accepted = submitted(shift, prediction=replace(PREDICTION, instances=(pinned,)))
    assert accepted.drags == 0
    assert accepted.verdict is (Verdict.CORRECTED if pinned.placed.any() else Verdict.ACCEPTED)
    assert np.array_equal(accepted.instances[0].placed, pinned.placed)


def test_an_untouched_template_and_an_empty_submission_are_not_reviews():
    assert submitted([0] * 4, prediction=replace(PREDICTION, scope=Scope.TEMPLATE)).verdict is Verdict.BLANK
    assert judge(Review(1, 1, Verdict.ACCEPTED), PREDICTION).verdict is Verdict.BLANK


@given(histories)
def test_good_work_is_never_cleared_and_only_live_annotations_are(entries):
    history, latest = replay(entries), {each.annotation: each for each in entries}
    assert bool(history.reason) or not history.pending
    assert all(each is latest[each.annotation] for each in history.pending)


@given(histories, shifts, st.booleans())
def test_a_deleted_annotation_counts_as_never_made(entries, shift, by_hand):
    made = review(9, Verdict.ACCEPTED, shift, by_hand)
    assert replay([made, *entries, Review(1, 9, Verdict.WITHDRAWN)]) == replay(entries)


@given(shifts, shifts)
def test_a_rejection_flags_finished_work_and_moves_none_of_its_points(shift, pins):
    done, late = submitted(shift), submitted(pins, Verdict.REJECTED, annotation=2)
    assert replay([done, late]).result == replay([late, done]).result == done.instances
    assert (replay([done, late]).reason, replay([late, done]).reason) == (Reason.FLAGGED, Reason.NONE)


def test_answers_agree_within_a_twentieth_of_the_diagonal():
    near, far = (submitted([shift, 0, 0, 0]) for shift in (6, 8))
    assert agree(submitted([0] * 4), near) and not agree(submitted([0] * 4), far)
    lacking = Instance.from_shape(SQUARE * [[1], [1], [1], [np.nan]], id="0")
    assert not agree(near, replace(near, instances=(lacking,)))
    assert not agree(near, replace(near, instances=near.instances * 2))


def test_a_merged_point_is_the_mean_of_the_placings_that_agree_with_the_latest():
    (merged,) = merge([submitted(shift) for shift in ([-50, 2, 0, 0], [2, 0, 0, 0], [4, 0, 0, 0])])
    assert (merged.shape - SQUARE)[:, 0].tolist() == [3, 2, 0, 0]
    assert merged.placed.tolist() == [True, True, False, False]


def test_objects_are_merged_by_place_whatever_their_ids():
    def two(shift, ids):
        shapes = (
            Instance.from_shape(SQUARE + place + shift, id=id)
            for place, id in zip((0, 300), ids, strict=True)
        )
        return Review(1, 1, Verdict.CORRECTED, tuple(shapes))

    left, right = merge([two(0, "01"), two(2, "10")])
    assert np.allclose(left.shape, SQUARE + 1) and np.allclose(right.shape, SQUARE + 301)


def test_flagged_work_that_a_backup_brings_back_does_not_replace_its_correction():
    bad = replace(submitted([0] * 4), made_at=1, serial=1)
    good = replace(submitted([40, 0, 0, 0], annotation=2), reviewer=1, made_at=2, request=2, serial=4)
    flag, cleared = Review(1, 0, Verdict.FLAGGED, serial=2), Review(1, 1, Verdict.CLEARED, serial=3)
    history = replay([bad, flag, cleared, good, Review(1, 2, Verdict.LOST, serial=5), replace(bad, serial=6)])
    assert (history.result, history.missing) == (good.instances, [good])


def test_an_update_is_credited_to_whoever_changed_something():
    first = submitted([0] * 4)
    for shift, credited in (([0] * 4, 1), ([5, 0, 0, 0], 2)):
        update = replace(submitted(shift), verdict=Verdict.ACCEPTED, reviewer=2)
        assert judge(update, PREDICTION, first).reviewer == credited


def test_a_moved_box_touches_its_object():
    [fit] = PREDICTION.instances
    prediction = replace(PREDICTION, instances=(fit.replace(box=Box(0, 0, 10, 10)),))

    def touched(box):
        return judge(Review(1, 1, Verdict.REJECTED, (fit.replace(box=box),)), prediction).touched

    assert (touched(None), touched(Box(0, 0, 10.001, 10)), touched(Box(4, 0, 10, 10))) == ((), (), ("0",))
