import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from landfit.fitting.shapes.pins import drawn_to
from landfit.records import Contour


def test_a_pin_parts_its_contour_from_one_that_lay_on_it():
    line = np.c_[np.arange(0, 201, 5.0), np.zeros(41)]
    shape = np.vstack([line, line, [[np.nan, np.nan]]])
    pins = np.full_like(shape, np.nan)
    pins[20] = 100, 9
    moved = drawn_to(
        shape, pins, [Contour("lower", tuple(range(41))), Contour("upper", tuple(range(41, 82)))]
    )
    assert moved[20].tolist() == [100, 9]
    assert 9 > moved[21, 1] > moved[22, 1] > 3
    np.testing.assert_allclose(moved[:7], shape[:7], atol=0.01)
    np.testing.assert_array_equal(moved[41:], shape[41:])


@given(st.lists(st.lists(st.integers(0, 11), min_size=2, unique=True), max_size=8), st.integers(0, 99))
def test_no_point_is_thrown_however_contours_share_points(lines, seed):
    random = np.random.default_rng(seed)
    shape = np.vstack([random.normal(size=(12, 2)), [[99, 99]]])
    pins = np.where(random.random((13, 1)) < 0.6, shape + random.uniform(-1, 1, shape.shape), np.nan)
    moved = drawn_to(shape, pins, [Contour("line", tuple(line)) for line in lines])
    assert abs(moved - shape).max() < 2.5
