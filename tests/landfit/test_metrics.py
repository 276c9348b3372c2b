import numpy as np
import pytest

from landfit.metrics import nearly_same, shape_error
from landfit.records import Scheme

TRUTH = np.array([[0.0, 0.0], [50.0, 0.0], [0.0, 200.0], [50.0, 200.0]])
BARE = Scheme.numbered(4)
PAIRED = Scheme("paired", BARE.points, normaliser=(0, 1))


def test_error_is_a_percentage_of_the_pair_or_of_the_box():
    fitted = TRUTH + np.array([3, 4])
    assert shape_error(fitted, TRUTH, PAIRED) == pytest.approx(10)
    assert shape_error(fitted, TRUTH, BARE) == pytest.approx(5)


def test_missing_points_are_left_out():
    fitted, truth = TRUTH + np.array([3, 4]), TRUTH.copy()
    fitted[2], truth[3], fitted[3] = np.nan, np.nan, 999
    assert shape_error(fitted, truth, PAIRED) == pytest.approx(10)


def test_a_missing_normaliser_point_gives_way_to_the_box():
    truth = TRUTH.copy()
    truth[0] = np.nan
    assert shape_error(TRUTH + np.array([3, 4]), truth, PAIRED) == pytest.approx(5)


def test_points_on_a_line_are_measured_by_its_length():
    assert shape_error(TRUTH[:2] + np.array([3, 4]), TRUTH[:2], Scheme.numbered(2)) == pytest.approx(10)


@pytest.mark.filterwarnings("error")
def test_nothing_to_measure_is_nan():
    nothing = np.full((4, 2), np.nan)
    assert np.isnan([shape_error(nothing, TRUTH, BARE), shape_error(TRUTH, nothing, PAIRED)]).all()


def test_shapes_are_nearly_the_same_within_a_hundredth_of_their_size():
    shape = np.array([[0, 0], [400, 100], [np.nan, np.nan]])
    assert nearly_same(shape, shape + np.array([1.9, 0])) and not nearly_same(
        shape, shape + np.array([2.1, 0])
    )
    assert nearly_same(shape[:1], shape[:1]) and not nearly_same(shape, shape * np.nan)
