import numpy as np
import pytest

from landfit.errors import LandfitError
from landfit.evaluation.fits import Fits
from landfit.evaluation.report import tables
from landfit.evaluation.scores import GroundTruth, score_fits
from landfit.records import Box, Scheme
from support.squares import SCHEME, SQUARE, moved, square

pytestmark = pytest.mark.filterwarnings("error")


def test_no_fit_is_a_failure_in_everything_but_the_mean():
    objects = [square(index, camera=camera, person=str(index)) for index, camera in enumerate("xxyy")]
    scores = score_fits("fits", Fits(moved(2, 4, 12, np.nan), {3: "Damaged."}), GroundTruth(SCHEME, objects))
    overall = scores.overall
    assert (overall.count, overall.no_fit, overall.mean.value, overall.median) == (4, 1, 6, 8)
    assert (overall.failure_rate, overall.area) == pytest.approx((0.5, (0.8 + 0.6) / 4))
    assert np.trapezoid(*np.array(scores.curve).T[::-1]) / 10 == pytest.approx(overall.area, abs=0.01)
    assert [point.classification_rate for point in scores.points] == [0.5] * 4
    assert scores.images[3].reason == "Damaged."
    assert list(scores.groups) == ["camera"]
    assert [(each.mean.value, each.failure_rate) for each in scores.groups["camera"].values()] == [
        (3, 0),
        (12, 1),
    ]


def test_parts_and_missing_points():
    truth, fitted = SQUARE.copy(), moved(1)
    truth[3], fitted[0, 1], fitted[0, 2] = np.nan, np.nan, (100, 107)
    scores = score_fits("fits", Fits(fitted, {}), GroundTruth(SCHEME, [square(0, truth)]))
    assert {part: each.value for part, each in scores.parts.items()} == {"top": 1, "bottom": 7}
    assert (scores.overall.mean.value, scores.points_not_fitted) == (4, 1)
    np.testing.assert_equal([point.classification_rate for point in scores.points], [1, 0, 1, np.nan])


def test_normalising_by_the_pair_by_size_and_by_a_lone_point_s_box():
    tall = [square(0, SQUARE * (1, 4))]
    assert [GroundTruth(SCHEME, tall, by_size).sizes[0] for by_size in (False, True)] == [100, 200]
    lone = square(0, SQUARE[:1])
    lone = lone._replace(instance=lone.instance.replace(box=Box(0, 0, 20, 80)))
    assert GroundTruth(Scheme.numbered(1), [lone]).sizes[0] == 40


def test_bad_settings_are_named():
    with pytest.raises(LandfitError, match="no column 'age'; it has camera"):
        GroundTruth(SCHEME, [square(0, camera="x")], columns=["age"])
    with pytest.raises(LandfitError, match="threshold"):
        GroundTruth(SCHEME, [square(0)], threshold=0)


def test_leaving_out_a_hard_point_gains_nothing_strictly():
    honest = moved(1, 1)
    honest[0, 2] += 80
    evasive = honest.copy()
    evasive[0, 2] = np.nan
    truth = GroundTruth(SCHEME, [square(0), square(1)])
    first, second = (score_fits("fits", Fits(each, {}), truth) for each in (honest, evasive))
    assert first.strict == first.overall
    assert (first.overall.failure_rate, second.overall.failure_rate, second.strict.failure_rate) == (
        0.5,
        0,
        0.5,
    )
    (plain, strict) = tables.overall([second], 10).rows
    assert ("without 1 missed point" in plain[1], strict[0], strict[3]) == (True, "fits, strictly", "50.0%")


def test_pixels_and_each_images_own_millimetres():
    objects = [
        square(0, SQUARE, scale="0.5", units="mm"),
        square(1, SQUARE, scale="0.1", units="cm"),
        square(2, SQUARE, scale="7"),
    ]
    truth = GroundTruth(SCHEME, objects)
    scores = score_fits("fits", Fits(moved(2, 4, 9), {}), truth)
    assert (scores.pixels.count, scores.pixels.mean.value, scores.pixels.median) == (3, 5, 4)
    assert (scores.millimetres.count, scores.millimetres.mean.value) == (2, 2.5)
    assert (scores.points[0].pixels, scores.points[0].millimetres, scores.groups) == (5, 2.5, {})
    assert "--scale mm" in tables.lengths([scores], truth).note
