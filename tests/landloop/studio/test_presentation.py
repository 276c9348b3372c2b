import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landfit.errors import LandfitError
from landfit.formats.regions import from_regions
from landfit.records import Contour, Instance, PointState, Scheme
from landloop.studio.config import FRAME, FRAME_LABEL, label_config, read_layout
from landloop.studio.presentation import present, read_presented
from landloop.studio.setup import instructions

SIZE = (1000, 800)
EYE = Scheme(
    "eye", tuple("abcdefgh"), contours=(Contour("lid", (0, 1, 2, 3), True), Contour("iris", (4, 5, 6), True))
)
SHAPE = np.array(
    [(100.0, 400), (500, 200), (900, 400), (500, 600), (450, 230), (550, 400), (450, 400), (490, 350)]
)
VECTORS = read_layout(label_config(EYE, vectors=True))


def eye(hidden=(), absent=(), shift=0, id="0"):
    shape = np.where(np.isin(range(8), absent)[:, None], np.nan, SHAPE + shift)
    instance = Instance.from_shape(shape, id=id)
    instance.states[[point for point in hidden if point not in absent]] = PointState.OCCLUDED
    return instance


def hidden_in(regions):
    (instance,) = read_presented(regions, EYE, SIZE, VECTORS).instances
    return np.flatnonzero(instance.states == PointState.OCCLUDED).tolist()


def frame_round(place):
    x, y = np.array(place) * 100 / SIZE - 1
    value = {"x": x, "y": y, "width": 2, "height": 2, "rectanglelabels": [FRAME_LABEL]}
    return {"id": "byhand", "type": "rectanglelabels", "from_name": FRAME, "value": value}


@settings(max_examples=40)
@given(st.sets(st.integers(0, 7)), st.sets(st.integers(0, 7), max_size=6), st.booleans(), st.booleans())
def test_what_is_presented_reads_back_also_by_the_file_format(hidden, absent, vectors, several):
    layout = read_layout(label_config(EYE, vectors=vectors, several=several))
    sent = [eye(list(hidden), list(absent)), *[eye([1], shift=3, id="1")] * several]
    regions = present(sent, EYE, SIZE, layout)
    for read in (read_presented(regions, EYE, SIZE, layout).instances, from_regions(regions, EYE, SIZE)):
        for before, after in zip(sent, sorted(read, key=lambda each: each.id), strict=True):
            np.testing.assert_allclose(after.shape, before.shape, atol=0.001)
            assert after.states.tolist() == before.states.tolist()


def test_nothing_lies_over_a_point_but_another_point():
    def lines(contour):
        ids = [each["id"] for each in contour["value"]["vertices"]]
        return [each["prevPointId"] in ids for each in contour["value"]["vertices"]]

    pupil, iris, lid = present([eye()], EYE, SIZE, VECTORS)
    assert [each["from_name"] for each in (pupil, iris, lid)] == ["kp", "iris", "lid"]
    assert not iris["value"]["closed"] and not lid["value"]["closed"]
    assert lines(lid) == [True, False, True, True]  # The second passes the iris.
    assert lines(present([eye(absent=[0])], EYE, SIZE, VECTORS)[2]) == [True, True, True]


def test_frames_say_which_vertices_are_hidden():
    regions = present([eye(hidden=[1])], EYE, SIZE, VECTORS)
    *plain, frame = regions
    assert hidden_in(plain) == []
    assert hidden_in([*regions, frame_round(SHAPE[5] + 3), frame_round(SHAPE[7]), frame_round((20, 20))]) == [
        1,
        5,
        7,
    ]

    plain[2]["value"]["vertices"][1]["y"] -= 10
    assert hidden_in(regions) == [1]
    frame["value"] = frame_round(SHAPE[3])["value"]
    assert hidden_in(regions) == [3]
    with pytest.raises(LandfitError, match="A frame"):
        hidden_in([*plain, frame | {"value": {}}])


def test_without_contours_each_point_has_a_colour_and_a_hidden_one_stands_out():
    config = label_config(Scheme.numbered(19))
    assert (
        len({line.split("background=")[1][:9] for line in config.splitlines() if "model_index" in line}) == 19
    )
    scheme = Scheme.numbered(8)
    *visible, hidden, _ = present([eye(hidden=[2])], scheme, SIZE, read_layout(label_config(scheme)))
    assert hidden["id"] == "0:p2" and all(
        2 * each["value"]["width"] < hidden["value"]["width"] for each in visible
    )


@pytest.mark.parametrize(("option", "words"), [("several", "draw a box"), ("vectors", "press 4")])
def test_the_instructions_fit_the_layout(option, words):
    plain, special = (instructions(label_config(EYE, **{option: on}), 'http://a/"b') for on in (False, True))
    assert words in special and words not in plain
    assert "Zoom" in plain and 'href="http://a/&#34;b/edit"' in plain
    assert "href" not in instructions(label_config(EYE), "")
