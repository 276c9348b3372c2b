import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landfit import Box, LandfitError, PointState, Scheme, load_scheme
from landfit.formats.regions import Tags, from_regions, to_regions, vector_groups
from landfit.records import Contour
from support.datasets import HEIGHT, POINTS, SCHEME, WIDTH, instance

SIZE = WIDTH, HEIGHT
VECTORS = Tags(vectors=True)
LINE = Scheme("line", tuple("abcdef"), contours=(Contour("edge", (0, 1, 2, 3)), Contour("box", (3, 4))))
LINE_POINTS = [[10.0 * x, 50] for x in range(1, 7)]


def by_hand(label, x, y):
    value = {"x": (x + 0.5) / WIDTH * 100, "y": (y + 0.5) / HEIGHT * 100, "keypointlabels": [label]}
    return {"id": f"hand-{label}{x}", "type": "keypointlabels", "from_name": "kp", "value": value}


def two_objects(**options):
    left = instance([[10, 10], [40, 10], [25, 40]], id="left")
    return to_regions([left, instance(left.shape + [120, 0], id="right")], SCHEME, SIZE, **options)  # noqa: RUF005


@given(
    st.lists(st.tuples(st.floats(-300, 300), st.floats(-300, 300)), min_size=6, max_size=6),
    st.sets(st.integers(0, 5)),
    st.sets(st.integers(1, 5)),
    st.text(min_size=1),
    st.booleans(),
    st.booleans(),
)
def test_instances_come_back_as_they_went(points, occluded, absent, id, vectors, boxes):
    points = np.array(points)
    points[list(absent)] = np.nan
    sent = instance(points, occluded=occluded - absent, id=id, box=Box(-5, 5, 300, 20))
    regions = to_regions([sent], LINE, SIZE, tags=Tags(vectors=vectors), meta={"fit": 7}, boxes=boxes)
    (back,) = from_regions(json.loads(json.dumps(regions)), LINE)

    np.testing.assert_allclose(back.shape, sent.shape, atol=1e-4)
    assert (back.id, back.states.tolist(), back.placed.tolist()) == (
        id,
        sent.states.tolist(),
        sent.known.tolist(),
    )
    assert back.box == (pytest.approx(sent.box) if boxes else None)
    for region in regions:
        assert region["meta"]["fit"] == 7
        assert "#" not in region["id"]  # The editor cuts an id there.
        assert all(
            0 <= spot[axis] <= 100
            for spot in region["value"].get("vertices", [region["value"]])
            for axis in "xy"
        )


def test_percentages_run_from_edge_to_edge():
    regions = to_regions([instance([[-0.5, -0.5], [99.5, 49.5], [199.5, 99.5]])], SCHEME, SIZE)
    assert [(each["value"]["x"], each["value"]["y"]) for each in regions] == [(0, 0), (50, 50), (100, 100)]
    assert from_regions(regions, SCHEME)[0].id == "0"


def test_a_point_outside_keeps_its_place_until_it_is_moved():
    regions = to_regions([instance([[-20, 10], [250, 10], [5, 5]])], SCHEME, SIZE)
    regions[0]["value"]["y"] += 1e-9
    regions[1]["value"]["y"] = 50
    np.testing.assert_allclose(from_regions(regions, SCHEME)[0].shape[:2], [[-20, 10], [199.5, 49.5]])


def test_other_results_and_unknown_labels_are_ignored():
    verdict = {"type": "choices", "from_name": "verdict", "value": {"choices": ["reject"]}}
    assert from_regions([verdict, by_hand("wing", 1, 1)], SCHEME, SIZE) == ()
    (found,) = from_regions([verdict, by_hand("tail", 1, 2), by_hand("left_eye", 190, 90)], SCHEME, SIZE)
    assert found.states.tolist() == [PointState.ABSENT, PointState.VISIBLE, PointState.VISIBLE]


def test_a_malformed_region_is_a_clear_error():
    with pytest.raises(LandfitError, match="A region lacks 'original_width'"):
        from_regions([by_hand("tail", 1, 2)], SCHEME)


def test_boxes_come_last_and_are_their_points_parents():
    regions = two_objects(boxes=True)
    assert [each["type"] for each in regions] == ["keypointlabels"] * 6 + ["rectanglelabels"] * 2
    assert [each["parentID"] for each in regions[:6]] == [regions[6]["id"]] * 3 + [regions[7]["id"]] * 3


@pytest.mark.parametrize("boxes", [False, True])
def test_points_added_by_hand_join_the_right_object(boxes):
    regions = [each for each in two_objects(boxes=boxes) if each["value"].get("keypointlabels") != ["tail"]]
    left, right = from_regions([by_hand("tail", 146, 30), *regions, by_hand("tail", 24, 31)], SCHEME, SIZE)
    np.testing.assert_allclose([left.shape[2], right.shape[2]], [[24, 31], [146, 30]])


def test_a_new_box_is_an_object_to_fit():
    value = {"x": 40, "y": 50, "width": 10, "height": 40, "rotation": 0}
    box = {"id": "drawn", "type": "rectanglelabels", "from_name": "box", "value": value}
    *_, new = from_regions([*two_objects(boxes=True), box], SCHEME, SIZE)
    assert (new.id, new.box, set(new.states)) == ("drawn", (79.5, 49.5, 20, 40), {PointState.UNLABELLED})


def test_each_point_is_sent_once_in_the_vector_layout():
    assert vector_groups(LINE) == {"edge": (0, 1, 2, 3)}
    regions = to_regions([instance(LINE_POINTS)], LINE, SIZE, tags=VECTORS)
    assert [each["from_name"] for each in regions] == ["edge", "kp", "kp"]
    points = [point for group in vector_groups(load_scheme("face189")).values() for point in group]
    assert len(points) == len(set(points)) > 180


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("acd", [10, None, 30, 40]),
        ("ab+cd", [10, 20, 30, 40]),
        ("a+cd", [10, 99.5, 30, 40]),
        ("abc+", [10, 20, 30, 99.5]),
        ("a++cd", [10, None, 30, 40]),
        ("a+d", [10, None, None, 40]),
        ("bcd+", [None, 20, 30, 40]),
        ("++++", [99.5] * 4),
    ],
)
def test_edited_vertices_shift_nothing(edited, expected):
    regions = to_regions([instance(LINE_POINTS)], LINE, SIZE, tags=VECTORS)
    ours = dict(zip("abcd", regions[0]["value"]["vertices"], strict=True))
    regions[0]["value"]["vertices"] = [
        ours.get(key, {"id": f"n{at}", "x": 50, "y": 5}) for at, key in enumerate(edited)
    ]
    (found,) = from_regions(regions, LINE)
    np.testing.assert_allclose(found.shape[:4, 0], np.array(expected, dtype=float))


def test_a_closed_contours_first_vertex_is_replaced_after_its_last():
    (region,) = to_regions([instance()], SCHEME, SIZE, tags=VECTORS)
    _, *rest = region["value"]["vertices"]
    region["value"]["vertices"] = [*rest, {"id": "new", "x": 50, "y": 50, "prevPointId": rest[-1]["id"]}]
    assert region["value"]["closed"]
    np.testing.assert_allclose(from_regions([region], SCHEME)[0].shape, [[99.5, 49.5], *POINTS[1:]])
