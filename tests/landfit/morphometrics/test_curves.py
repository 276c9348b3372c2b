import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landfit import LandfitError, Scheme, load_scheme, read_dataset
from landfit.export import export_dataset
from landfit.morphometrics.curves import render_sliders, resample
from landfit.records import Contour, Curve
from landfit.schemes import with_points
from support.datasets import dataset, instance, points, sample

ARCH = """
points = ["left", "right", "a", "b", "eye"]
semilandmarks = ["arch"]
[contours]
arch = ["left", "a", "b", "right"]
plain = ["left", "eye", "right"]
"""


def scheme_of(folder, text):
    (folder / "scheme.toml").write_text(text)
    return load_scheme(folder / "scheme.toml")


def test_resampling_measures_along_the_line():
    corner = np.array([[0, 0], [1, 0], [1, 0], [6, 0], [6, 3.0]])
    assert resample(corner, 4).tolist() == [[0, 0], [3, 0], [6, 0], [6, 3]]
    square = np.array([[0, 0], [2, 0], [2, 2], [0, 2.0]])
    assert resample(square, 8, closed=True)[[0, 1, 7]].tolist() == [[0, 0], [1, 0], [0, 1]]
    assert resample(np.ones((3, 2)), 2).tolist() == [[1, 1], [1, 1]]
    assert np.isnan(resample(np.array([[0, 0], [np.nan] * 2, [1, 1]]), 5)).all()


@given(st.lists(st.floats(0, 100), min_size=2, max_size=8), st.integers(2, 9))
def test_any_points_on_a_straight_line_become_even(places, count):
    line = np.outer(sorted(places), [3, -4])
    np.testing.assert_allclose(resample(line, count), np.linspace(line[0], line[-1], count), atol=1e-9)


def test_sliders_count_from_1_and_leave_the_ends_fixed():
    scheme = Scheme.traced("ab", [Curve("open", 4), Curve("round", 3, closed=True)])
    assert render_sliders(scheme).split() == ["before,slide,after", "3,4,5", "4,5,6", "7,8,9", "8,9,7"]


@pytest.mark.parametrize("out", ["out.tps", "out.csv", "folder"])
def test_an_export_spaces_semilandmarks_and_brings_their_sliders(tmp_path, out):
    whole = [(10, 10), (40, 40), (12, 10), (40, 10), (5, 50)]
    broken = instance([*whole[:3], (np.nan, np.nan), whole[4]])
    scheme = scheme_of(tmp_path, ARCH)
    data = dataset(sample(tmp_path, "a.png", instance(whole), broken), scheme=scheme)
    summary = export_dataset(data, tmp_path / out, "tps" if out == "folder" else None)
    assert points(read_dataset(tmp_path / out)) == [
        [(10, 10), (40, 40), (30, 10), (40, 20), (5, 50)],
        [*whole[:3], None, whole[4]],
    ]
    sliders = tmp_path / ("folder/sliders.csv" if out == "folder" else f"{out}.sliders.csv")
    assert sliders.read_text() == "before,slide,after\n1,3,4\n3,4,2\n"
    assert "evenly spaced: 1." in str(summary) and "lack some of their points: 1." in str(summary)
    assert points(data)[0] == whole


def test_the_sliders_table_is_not_taken_for_a_dataset(tmp_path):
    data = dataset(sample(tmp_path, "a.png"), scheme=Scheme.traced([], [Curve("rim", 3)]))
    export_dataset(data, tmp_path / "out/bugs.tps")
    assert read_dataset(tmp_path / "out").scheme.appended_curves == (Curve("curve1", 3),)
    assert "Curves written as plain points: 1." in export_dataset(data, tmp_path / "bugs.json").notes


def test_curves_and_outlines_bring_their_own_points(tmp_path):
    scheme = scheme_of(
        tmp_path, 'points = [1]\nnormaliser = [1, "rim_2"]\n[curves]\nrim = 2\n[outlines]\neye = 3'
    )
    assert scheme.points == ("1", "rim_1", "rim_2", "eye_1", "eye_2", "eye_3")
    assert scheme.curves == (Contour("rim", (1, 2)), Contour("eye", (3, 4, 5), closed=True))
    assert (scheme.landmark_count, scheme.normaliser) == (1, (0, 2))
    assert with_points(scheme, scheme.points[:-1], "fewer").semilandmarks == ("rim",)


def test_stored_schemes_keep_their_curves_and_those_without_any_keep_their_text(tmp_path):
    scheme = scheme_of(tmp_path, ARCH)
    assert Scheme.from_json(json.loads(json.dumps(scheme.to_json()))).semilandmarks == ("arch",)
    assert "semilandmarks" not in (stored := load_scheme("face68").to_json())
    assert Scheme.from_json(stored) == load_scheme("face68")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARCH.replace('["arch"]', '["arc"]'), "'arc', which is not a contour"),
        (
            ARCH.replace('["arch"]', '["arch", "plain"]').replace('"eye", "right"', '"a"'),
            "'a' slides along arch",
        ),
        (ARCH + "[curves]\narch = 5", "more than one of"),
        (ARCH + "[curves]\nrim = 1", "greater than or equal to 2"),
        (ARCH + "[curves]\nrim = 99999999999999", "1 to 2000 points"),
    ],
    ids=lambda text: text[-20:],
)
def test_bad_curves_in_a_scheme_are_named(tmp_path, text, message):
    with pytest.raises(LandfitError, match=message):
        scheme_of(tmp_path, text)
