from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from landfit.errors import LandfitError
from landfit.evaluation.fits import fits_from, with_names
from landfit.evaluation.objects import as_dataset
from landfit.fitting.threads import silent
from landfit.records import Scheme
from support.squares import SCHEME, SQUARE, moved, square


def matched(truth, fits, scheme=SCHEME):
    return fits_from(as_dataset(scheme, fits), "fits.csv", truth, SCHEME, "initialiser", silent).shapes


def test_each_object_gets_the_nearest_fit_of_its_own():
    truth = [*(square("a.jpg", shape) for shape in moved(0, 500, 900)), square("b.jpg")]
    fits = [square("a.jpg", shape) for shape in moved(503, 1)]
    np.testing.assert_equal(matched(truth, fits), moved(1, 503, np.nan, np.nan))


def test_images_in_another_folder_match_by_name_unless_that_is_ambiguous():
    np.testing.assert_equal(matched([square("x/a.jpg")], [square("copy/a.jpg")]), moved(0))
    np.testing.assert_equal(
        matched([square("x/a.jpg"), square("y/a.jpg")], [square("y/a.jpg")]), moved(np.nan, 0)
    )
    named = square("y/a.jpg")
    named = named._replace(sample=replace(named.sample, image=Path("/copy/y/a.jpg")))
    np.testing.assert_equal(matched([square("x/a.jpg"), square("y/a.jpg")], [named]), moved(np.nan, 0))
    with pytest.raises(LandfitError, match="several images are called"):
        matched([square("x/a.jpg"), square("y/a.jpg")], [square("copy/a.jpg")])
    with pytest.raises(LandfitError, match="none of the labelled images"):
        matched([square("a.jpg")], [square("b.jpg")])


def test_points_match_by_name_or_else_by_position():
    truth = [square(0)]
    np.testing.assert_equal(matched(truth, [square(0, SQUARE[::-1])], Scheme("s", tuple("dcba"))), moved(0))
    np.testing.assert_equal(matched(truth, truth, Scheme.numbered(4)), moved(0))
    with pytest.raises(LandfitError, match="has 3 points, but the truth has 4"):
        matched(truth, [square(0, SQUARE[:3])], Scheme.numbered(3))
    with pytest.raises(LandfitError, match="none of the truth's points"):
        matched(truth, truth, Scheme("s", tuple("wxyz")))


def test_only_a_bare_truth_takes_the_other_side_s_scheme():
    numbered = Scheme.numbered(4)
    assert with_names(as_dataset(numbered, []), SCHEME).scheme == SCHEME
    assert with_names(as_dataset(SCHEME, []), numbered).scheme == SCHEME
