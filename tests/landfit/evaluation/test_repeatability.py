import numpy as np
import pytest

from landfit.evaluation.repeatability import repeatability
from landfit.fitting.geometry import as_points

pytestmark = pytest.mark.filterwarnings("error")

SQUARE = np.array([1, 1j, -1, -1j]) / 2
STRETCH = SQUARE.conj()
"""Of length 1, and at right angles to every shift, turn and scaling of the square."""


def digitised(amounts):
    """Stretched squares, each at a place, an angle and a size of its own."""
    amounts, random = np.array(amounts)[..., None], np.random.default_rng(0)
    turn, shift = (random.normal(size=(2, *amounts.shape, 2)) * 100).view(complex)[..., 0]
    return as_points((np.sqrt(1 - amounts**2) * SQUARE + amounts * STRETCH) * turn + shift)


def test_a_table_worked_by_hand():
    # Specimens at -4, 0 and 4, digitisers at -1 and 1, and residuals of 1, -2, 1 and their opposites.
    found = repeatability(digitised(np.array([[-4, -3, 4], [-4, 3, 4]]) / 1000), "ab")
    assert [each.degrees_of_freedom for each in found.effects] == [2, 1, 2]
    assert [each.sum_of_squares for each in found.effects] == pytest.approx([64e-6, 6e-6, 12e-6], rel=1e-4)
    assert [each.f for each in found.effects[:2]] == pytest.approx([32 / 6, 1], rel=1e-4)
    assert found.value == pytest.approx((32 - 6) / (32 + 6), rel=1e-4)


def test_it_recovers_the_share_of_variance_that_made_the_data():
    random = np.random.default_rng(1)
    amounts = random.normal(0, 0.03, 1500) + random.normal(0, 0.01, (3, 1500))
    assert repeatability(digitised(amounts), "abc").value == pytest.approx(0.9, abs=0.01)


def test_incomplete_specimens_are_counted_and_too_few_give_no_figure():
    shapes = digitised([[0.1, 0.2, 0.3]] * 2)
    shapes[1, 0, 2] = np.nan
    found = repeatability(shapes, "ab")
    assert (found.count, found.left_out, found.value) == (2, 1, pytest.approx(1))
    shapes[0, 1] = 5
    assert np.isnan(repeatability(shapes, "ab").value)
