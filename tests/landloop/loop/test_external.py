import numpy as np
import pytest

from landfit.records import Contour, Fit, Instance, Scheme
from landloop.loop.external import bent
from support.squares import SCHEME, SQUARE

PREDICTED = Instance.from_shape(SQUARE, placed=False)


def pinned(count, move):
    return np.where(np.arange(4)[:, None] < count, SQUARE + move, np.nan)


def ours(shape, uncertainty):
    return Fit(shape, PREDICTED.states, PREDICTED.placed, uncertainty=np.full(4, float(uncertainty)))


def test_one_drag_mends_a_stray_point_and_several_that_agree_move_the_shape():
    assert (bent(PREDICTED, pinned(1, 20), None, SCHEME).shape[1:] == SQUARE[1:]).all()
    assert (bent(PREDICTED, pinned(3, 20), None, SCHEME).shape[3] == SQUARE[3] + 10).all()


def test_a_contour_follows_its_pin():
    line = Instance.from_shape([(0, 0), (5, 0), (100, 0), (0, 100)], placed=False)
    scheme = Scheme("line", tuple("abcd"), contours=(Contour("top", (0, 1, 2)),))
    moves = bent(line, pinned(1, (0, 10)), None, scheme).shape - line.shape
    assert moves[:, 1] == pytest.approx([10, 6.4, 0, 0], abs=0.1)


@pytest.mark.parametrize(("uncertainty", "share"), [(5, 0.5), (0.5, 0.99), (50, 0.01)])
def test_our_fit_counts_by_how_sure_it_is_against_the_length_of_the_drags(uncertainty, share):
    refit = bent(PREDICTED, pinned(1, (20, 0)), ours(SQUARE + 10, uncertainty), SCHEME)
    assert refit.shape[1:] - SQUARE[1:] == pytest.approx(10 * share, abs=0.01)


def test_pins_on_another_object_take_the_shape_there():
    assert bent(PREDICTED, pinned(1, 400), None, SCHEME).shape == pytest.approx(SQUARE + 400)
    there = ours(SQUARE + 401, 50)
    assert bent(PREDICTED, pinned(1, 400), there, SCHEME) is there
