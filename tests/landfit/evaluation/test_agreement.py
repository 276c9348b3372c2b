import numpy as np
import pytest

from landfit.evaluation.agreement import agreements, ellipse_of
from landfit.evaluation.scores import GroundTruth
from support.squares import SCHEME, moved, square


def test_each_annotator_is_the_reference_in_turn():
    truth = GroundTruth(SCHEME, [square(index) for index in range(5)])
    people = {"first": truth.shapes, "second": moved(3, 3, 3, 3, np.nan)}
    first, second = agreements(moved(-1, -1, -1, np.nan, -1), people, truth)
    assert (first.count, first.no_fit, first.others) == (4, 1, ["second"])
    assert (first.model.value, first.annotators.value, first.verdict) == (1, 3, "within")
    assert (second.model.value, second.annotators.value, second.verdict) == (4, 3, "outside")
    assert (first.points[0].model_ellipse.x, first.points[0].annotator_ellipse.x) == pytest.approx((-1, 3))
    assert agreements(moved(1, 5, 2, 4, 3), people, truth)[0].verdict == "undecided"


def test_a_model_that_leaves_out_points_is_not_within():
    truth = GroundTruth(SCHEME, [square(index) for index in range(5)])
    fitted = moved(1, 1, 1, 1, 1)
    fitted[:2, 3] = np.nan
    found, _ = agreements(fitted, {"first": truth.shapes, "second": moved(3, 3, 3, 3, 3)}, truth)
    assert (found.difference.high, found.points_not_fitted, found.verdict) == (-2, 2, "undecided")


def test_an_ellipse_holds_95_percent_of_gaussian_offsets():
    offsets = (np.random.default_rng(0).normal(size=(20000, 2)) @ (3, 1j)) * np.exp(1j * np.radians(30)) + 5
    ellipse = ellipse_of(np.column_stack([offsets.real, offsets.imag]))
    local = (offsets - complex(ellipse.x, ellipse.y)) / np.exp(1j * np.radians(ellipse.degrees))
    inside = np.hypot(local.real / ellipse.major_radius, local.imag / ellipse.minor_radius) < 1
    assert (inside.mean(), ellipse.degrees, ellipse.x) == pytest.approx((0.95, 30, 5), rel=0.015)
