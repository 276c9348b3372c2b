import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from landfit.records import Instance
from landloop.simulation import Annotator, Habit
from support.squares import SCHEME, SQUARE

TRUTH = Instance.from_shape(SQUARE)
errors = st.lists(st.integers(0, 30), min_size=4, max_size=4)


def fit(point_errors):
    return Instance.from_shape(SQUARE + np.outer(point_errors, (0, 1)), placed=False)


@given(errors)
def test_a_correction_drags_the_fewest_points_that_will_do(point_errors):
    annotator, shown = Annotator(SCHEME, Habit.CORRECT), fit(point_errors)
    instance, drags, rejected = annotator.respond(shown, TRUTH)
    assert drags == next(count for count in range(5) if sum(sorted(point_errors)[: 4 - count]) <= 16)
    assert annotator.error(instance.shape, TRUTH) <= 4
    assert not rejected
    assert np.array_equal(instance.shape, np.where(instance.placed[:, None], SQUARE, shown.shape))


@given(errors, st.sampled_from(Habit), st.booleans())
def test_whatever_is_not_rejected_is_good_enough(point_errors, habit, by_hand):
    annotator = Annotator(SCHEME, habit, pins=1)
    instance, drags, rejected = annotator.respond(fit(point_errors), TRUTH, by_hand=by_hand)
    assert rejected == (annotator.error(instance.shape, TRUTH) > 4)
    if rejected:
        assert not by_hand
        assert drags == {Habit.PINS: 1, Habit.REJECT: 0}[habit]


def test_with_no_fit_they_click_a_few_points_or_by_hand_all():
    annotator = Annotator(SCHEME, Habit.CORRECT)
    assert annotator.respond(None, TRUTH)[1:] == (3, True)
    assert annotator.respond(None, TRUTH, by_hand=True)[1:] == (4, False)


def test_a_point_that_the_truth_lacks_is_left_out_and_one_that_the_fit_lacks_is_placed():
    annotator, partial = Annotator(SCHEME, Habit.CORRECT), fit([0, 0, 0, np.nan])
    assert annotator.respond(fit([1, 1, 1, 90]), partial).drags == 0
    assert annotator.respond(partial, TRUTH).drags == 1


class Following:
    """Stands in for the model: a refit quarters the free points' errors, and a click finds nothing."""

    def refit(self, instance):
        near = np.where(instance.known[:, None], SQUARE + (instance.shape - SQUARE) / 4, np.nan)
        return instance.replace(shape=np.where(instance.placed[:, None], instance.shape, near))

    def at(self, x, y, insist):
        return None


def test_live_they_see_a_refit_after_each_drag_and_never_reject():
    annotator = Annotator(SCHEME, Habit.LIVE)
    instance, drags, rejected = annotator.correct_live(fit([40, 60, 40, 40]), TRUTH, Following())
    assert (drags, rejected, instance.placed[1]) == (2, False, True)
    assert annotator.correct_live(None, TRUTH, Following()).drags == 4


def test_held_to_every_point_they_also_take_out_an_invented_one():
    annotator = Annotator(SCHEME, Habit.CORRECT, 5, every_point=True)  # The diagonal is 141 pixels.
    instance, drags, _ = annotator.respond(fit([7, 8, 0, 0]), fit([0, 0, 0, np.nan]))
    assert (drags, instance.placed.tolist(), instance.known[3]) == (2, [False, True, False, False], False)
