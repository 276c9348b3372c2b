"""How points find their object, in the live loop and in a file alike."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landfit.formats.regions import from_regions, read_regions, to_regions
from support.datasets import HEIGHT, SCHEME, WIDTH, instance, points, read_files
from support.regions import box, point, relation, tasks

EYE, OTHER_EYE, TAIL = SCHEME.points
LEFT = [(10, 10), (40, 10), (25, 40)]
RIGHT = [(60, 10), (90, 10), (75, 40)]


def fitted():
    """Two fits as the loop sends them: six points, and then two boxes."""
    return to_regions([instance(LEFT, id="0"), instance(RIGHT, id="1")], SCHEME, (WIDTH, HEIGHT), boxes=True)


def clicked(places):
    return [point(name, *place) for name, place in zip(SCHEME.points, places, strict=False)]


def found(regions):
    return {
        each.id: [None if x != x else (x, y) for x, y in each.shape.round(3).tolist()]
        for each in from_regions(regions, SCHEME)
    }


@pytest.mark.parametrize("shift", [35, 100])
def test_points_on_a_missed_object_make_a_new_one(shift):
    missed = [(x + shift, y + 20) for x, y in RIGHT]
    assert list(found([*fitted(), *clicked(missed)]).values()) == [LEFT, RIGHT, missed]


def test_two_missed_objects_stay_apart_in_any_click_order():
    first, second = ([(x + 110, y + shift) for x, y in [(10, 2), (30, 2), (20, 12)]] for shift in (0, 80))
    clicks = clicked(first)[:2] + clicked(second)[::-1] + clicked(first)[2:]
    assert list(found([*fitted(), *clicks]).values()) == [LEFT, RIGHT, first, second]


def test_a_far_point_does_not_fill_another_objects_gap():
    regions = fitted()
    del regions[5]
    assert list(found([*regions, point(TAIL, 190, 90)]).values())[1:] == [
        [*RIGHT[:2], None],
        [None, None, (190, 90)],
    ]
    assert found([*regions, point(TAIL, 75, 45)])["1"] == [*RIGHT[:2], (75, 45)]


@pytest.mark.parametrize("details", [{}, {"parentID": "0:box"}])
def test_a_second_point_replaces_nothing(details):
    regions = [*fitted(), point(TAIL, 24, 31, **details)]
    assert list(found(regions).values()) == [LEFT, RIGHT, [None, None, (24, 31)]]
    assert "two points labelled tail" in read_regions(regions, SCHEME).doubts[0]


def test_points_outlive_their_box():
    assert found(fitted()[:7]) == {"0": LEFT, "1": RIGHT}


@pytest.mark.parametrize("height", [40, 25])
def test_a_box_that_is_redrawn_takes_its_points_and_their_id(height):
    regions = [*fitted()[:7], box("drawn", 55, 5, 40, height)]
    assert found(regions) == {"0": LEFT, "1": RIGHT}
    assert from_regions(regions, SCHEME)[1].box == pytest.approx((55, 5, 40, height))


def test_parent_comes_before_relation_before_group_before_box():
    boxes = [box("parent", 0, 0, 9, 9), box("related", 20, 0, 9, 9), box("g:box", 40, 0, 9, 9)]
    boxes.append(box("holder", 100, 50, 20, 20))

    def owner(id, *relations, **details):
        regions = [*boxes, point(EYE, 110, 60, id, **details), *relations]
        return next(name for name, shape in found(regions).items() if shape[0])

    assert owner("g:p", relation("g:p", "related"), parentID="parent") == "parent"
    assert owner("g:p", relation("related", "g:p"), parentID="deleted") == "related"
    assert (owner("g:p"), owner("p")) == ("g", "holder")


def test_related_points_are_one_object_without_a_box():
    regions = [point(EYE, 10, 10, "a"), point(EYE, 90, 10, "b"), point(TAIL, 12, 20, "c")]
    regions += [point(TAIL, 92, 20, "d"), relation("a", "d"), relation("c", "b")]
    assert list(found(regions).values()) == [[(10, 10), None, (92, 20)], [(90, 10), None, (12, 20)]]


def test_a_point_goes_to_the_box_that_holds_it_and_not_the_nearest(tmp_path):
    regions = [box("small", 10, 40, 20, 20), point("head", 29, 41), point("tail", 11, 59)]
    regions += [box("large", 32, 20, 60, 60), point("head", 90, 78), point("tail", 40, 25)]
    data, _ = read_files(tmp_path, {"e.json": tasks(regions)})
    assert points(data) == [[(29, 41), (11, 59)], [(90, 78), (40, 25)]]


def test_a_point_in_two_boxes_goes_to_the_one_that_lacks_it():
    regions = [box("A", 0, 0, 60, 60), box("B", 20, 20, 60, 60), point(EYE, 25, 25), point(EYE, 5, 5)]
    assert {id: shape[0] for id, shape in found(regions).items()} == {"A": (5, 5), "B": (25, 25)}
    assert read_regions(regions, SCHEME).doubts == []


ids = st.sampled_from(["a", "b", "c", "0:box", "0:p", "1:p", "1:box"])
xs, ys = st.integers(2, WIDTH - 1), st.integers(2, HEIGHT - 1)
drawings = st.lists(
    st.builds(
        point, st.sampled_from([*SCHEME.points, "wing"]), xs, ys, st.none() | ids, parentID=st.none() | ids
    )
    | st.builds(box, ids, xs, ys, xs, ys)
    | st.builds(relation, ids, ids),
    max_size=14,
)


@given(drawings)
def test_whatever_is_drawn_no_point_or_box_is_lost(regions):
    instances, _, unread = read_regions(regions, SCHEME)
    drawn = [each["value"] for each in regions if each["type"] == "keypointlabels"]
    kept = [
        (SCHEME.points[at], *each.shape[at].round().tolist())
        for each in instances
        for at in np.flatnonzero(each.known)
    ]
    assert sorted(kept) == sorted(
        (name, round(each["x"] * WIDTH / 100 - 0.5), round(each["y"] * HEIGHT / 100 - 0.5))
        for each in drawn
        if (name := each["keypointlabels"][0]) != "wing"
    )
    assert len(kept) + unread.total() == len(drawn)
    assert sum(bool(each.box) for each in instances) == sum("box" in each.values() for each in regions)
    assert len({each.id for each in instances}) == len(instances)
