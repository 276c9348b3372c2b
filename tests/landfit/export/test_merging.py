from dataclasses import replace

import numpy as np
import pytest

from landfit import LandfitError, PointState, Scheme
from landfit.export import merge_parts
from support.datasets import POINTS, blank_image, dataset, instance, sample, shapes


def eyes(shift=0):
    return instance(np.add(POINTS, shift), unlabelled=[2])


def body(shift=0):
    return instance(np.add(POINTS, shift), unlabelled=[0, 1])


def test_copies_of_an_image_merge_and_gaps_are_reported(tmp_path):
    first = dataset(
        *(sample(tmp_path / "x", name, eyes(), made_by="accepted") for name in ("a.png", "b.png"))
    )
    second = dataset(sample(tmp_path / "y", "images/a.png", body(), made_by="model-labelled"))
    merged, report = merge_parts([first, second])
    np.testing.assert_array_equal(shapes(merged)[0], POINTS)
    assert [each.fields["made_by"] for each in merged] == ["model-labelled", "accepted"]
    assert (report.overlaps, report.gaps) == ({}, {"b.png": ["tail"]})
    assert "body: b.png" in str(report)


def test_overlapping_points_are_averaged_and_reported(tmp_path):
    other = instance(np.add(POINTS, [3, 4]), occluded=[1], unlabelled=[0])
    merged, report = merge_parts([dataset(sample(tmp_path, "a.png", each)) for each in (eyes(), other)])
    (found,) = merged.samples[0].instances
    assert (found.shape[1].tolist(), found.states[1]) == ([122.25, 33], PointState.OCCLUDED)
    assert report.overlaps == {"left_eye": [5]}


def test_points_that_lie_far_apart_are_disputed_and_not_averaged(tmp_path):
    other = instance(np.add(POINTS, [[0, 0], [0, 116], [0, 0]]))
    merged, report = merge_parts([dataset(sample(tmp_path, "a.png", each)) for each in (instance(), other)])
    assert merged.samples[0].instances[0].states.tolist() == [3, PointState.UNLABELLED, 3]
    assert (report.disputes, report.gaps) == ({"a.png": ["left_eye"]}, {})
    assert "- a.png: left_eye" in str(report)


def test_objects_are_matched_by_position(tmp_path):
    parts = [(eyes(), eyes(400)), (body(400), body())]
    merged, _ = merge_parts([dataset(sample(tmp_path, "a.png", *each)) for each in parts])
    np.testing.assert_array_equal(shapes(merged), [POINTS, np.add(POINTS, 400)])


def test_different_images_of_one_name_are_not_merged(tmp_path):
    other = replace(sample(tmp_path, "a.png", body()), image=blank_image(tmp_path / "y/a.png", shade=9))
    assert len(merge_parts([dataset(sample(tmp_path, "a.png", eyes())), dataset(other)])[0]) == 2


def test_datasets_of_different_schemes_are_refused():
    with pytest.raises(LandfitError, match="--scheme"):
        merge_parts([dataset(), dataset(scheme=Scheme.numbered(3))])
