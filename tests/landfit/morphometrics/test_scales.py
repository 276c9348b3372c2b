from pathlib import Path

import numpy as np
import pytest

from landfit import LandfitError, Sample
from landfit.morphometrics.scales import millimetres_per_pixel, parse_scale, with_scale


@pytest.mark.parametrize(
    "text",
    [
        "0.25mm/px",
        "4px/mm",
        "40px=10mm",
        "1 cm = 40 pixels",
        "250µm/px",
        "2.5e-4m/px",
        "101.6px/inch",
        "1MM/4PX",
    ],
)
def test_every_way_to_say_one_scale(text):
    assert millimetres_per_pixel(parse_scale(text)) == pytest.approx(0.25)


@pytest.mark.parametrize(
    "text",
    [
        "4",
        "4mm",
        "4px",
        "",
        "mm/px",
        "0mm/px",
        "0px/mm",
        "-4px/mm",
        "1,000px/mm",
        "4px/px",
        "4mm/cm",
        "4px/yard",
        "1e999mm/px",
    ],
)
def test_what_could_be_misread_is_refused(text):
    with pytest.raises(LandfitError, match="both its units"):
        parse_scale(text)


def test_an_images_own_scale_stays(caplog):
    given = [{}, {"scale": "0,5"}, {"scale": "2", "units": "cm"}, {"scale": "NA"}]
    samples = [Sample(Path("/a.png"), fields=fields) for fields in given]

    def lengths(text):
        return [millimetres_per_pixel(each.fields) for each in with_scale(samples, text)]

    np.testing.assert_equal(lengths("4px/mm"), [0.25, np.nan, 20, 0.25])
    assert "keep their own scale, in place of 4px/mm: 2." in caplog.text
    np.testing.assert_equal(lengths("mm"), [np.nan, 0.5, 20, np.nan])
    with pytest.raises(LandfitError, match="No image has a scale"):
        with_scale(samples[:1], "mm")
