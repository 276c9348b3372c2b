"""The script that builds the starters, on the schemes' own templates."""

import numpy as np
import pytest

from landfit.fitting.geometry import Pose
from landfit.metrics import shape_error
from landfit.synthetic.head import HeadPose
from starters.offsets import mean_offsets
from starters.points import FACE68, FACE189, named, to_face68
from starters.portraits import PUPILS, SIZE, TO_PIXELS, Portrait
from starters.rendering import surroundings
from starters.rendering.expression import express
from starters.rendering.pictures import render, turn

TEMPLATE = np.array(FACE189.template)
FACE = Pose.between(PUPILS, TEMPLATE[named("*_pupil")]).undo(TEMPLATE)


def test_the_derived_points_are_where_face68_has_them():
    derived, template = to_face68(FACE), np.array(FACE68.template)
    assert shape_error(Pose.between(template, derived).apply(template), derived, FACE68) < 6


def test_deriving_commutes_with_moving_and_mirroring():
    move = Pose(2 + 1j, 300 - 40j)
    np.testing.assert_allclose(to_face68(move.apply(FACE)), move.apply(to_face68(FACE)), atol=1e-6)
    np.testing.assert_allclose(
        to_face68(FACE[FACE189.mirror_order] * (-1, 1)), to_face68(FACE)[FACE68.mirror_order] * (-1, 1)
    )


def test_a_frontal_pose_only_scales_and_shifts():
    places, _ = turn(FACE, HeadPose(0, 0, 0, 2, 100, 50), nose_height=20)
    np.testing.assert_allclose(places[:189], 2 * FACE + (100, 50), atol=1e-6)


def test_the_nose_turns_further_than_the_eyes():
    places, _ = turn(FACE, HeadPose(0.5, 0, 0, 1, 0, 0), nose_height=20)
    points = to_face68(places[:189])
    assert points[30, 0] - points[36:48, 0].mean() > 8


def test_a_smile_widens_the_mouth_and_parts_the_lips_as_asked():
    before, after = to_face68(FACE), to_face68(express(FACE, np.random.default_rng(0), smile=1, opening=10))
    assert after[54, 0] - after[48, 0] > before[54, 0] - before[48, 0] + 9
    assert after[66, 1] - after[62, 1] == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_the_picture_moves_with_its_points(seed, monkeypatch):
    monkeypatch.setattr(surroundings, "photograph", lambda pixels, *_: pixels[..., 0])
    pixels = np.full((*SIZE[::-1], 4), (0, 0, 0, 255), np.uint8)
    for x, y in np.rint(TO_PIXELS.apply(PUPILS)).astype(int):
        pixels[y - 2 : y + 3, x - 2 : x + 3] = 255
    picture, shape = render(Portrait(pixels, FACE), np.random.default_rng(seed), expressive=1, studio=True)
    for x, y in np.rint(shape[named("*_pupil")]).astype(int):
        assert picture[y, x] > 200
        assert picture[y, x + 7] < 50


def test_a_seed_decides_the_picture():
    portrait = Portrait(np.random.default_rng(0).integers(256, size=(*SIZE[::-1], 4), dtype=np.uint8), FACE)
    first, again, other = (render(portrait, np.random.default_rng(n), expressive=1)[0] for n in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_offsets_are_measured_upright_and_without_failed_fits():
    truth = to_face68(FACE)
    truth = Pose.between(np.array([(0.0, 0), (100, 0)]), truth[[36, 45]]).undo(truth)
    tilt = Pose(3j, 50)
    fits = np.array([tilt.apply(truth + np.array([1, -2])), tilt.apply(truth + 80)])
    offsets = mean_offsets(fits, np.array([tilt.apply(truth)] * 2), FACE68)
    np.testing.assert_allclose(offsets, [(1, -2)] * 68)
