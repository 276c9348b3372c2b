import cv2
import numpy as np
import pytest

from landfit.fitting.pixels.pyramid import Window
from landfit.methods import stasm
from landfit.methods.stasm import Profiles, find_whiskers
from support.patterns import bent_dataset, train_levels

ROWS, COLUMNS = np.mgrid[-30:31, -30:31]
NORMAL = np.array([[0.6, 0.8]])
ORIGIN = np.zeros((1, 2))


def view_of(bright):
    return Window(cv2.GaussianBlur(100 * bright.astype(np.float32), (0, 0), 1), np.array([-30.0, -30]))


def edge(distance):
    return view_of((0.6 * COLUMNS + 0.8 * ROWS - distance + 0.5).clip(0, 1))


def corner(x, y):
    return view_of((x < COLUMNS) & (y < ROWS))


def test_a_whisker_crosses_its_edge_and_a_corner_is_no_plain_edge():
    whiskers, plainness = find_whiskers([(edge(0), ORIGIN)])
    assert abs(whiskers[0] @ NORMAL[0]) > 0.999
    assert find_whiskers([(corner(0, 0), ORIGIN)])[1] < stasm.PLAIN_EDGE < plainness


def test_a_line_profile_finds_an_edge_along_its_whisker():
    profiles = Profiles.train([(edge(0), ORIGIN)], False, np.array([0]), NORMAL)
    np.testing.assert_allclose(profiles.suggest(edge(2), ORIGIN)[0], 2 * NORMAL, atol=0.1)


@pytest.mark.parametrize("whisker", [(1.0, 0.0), (0.0, 1.0)])
def test_a_square_profile_finds_a_corner_in_both_directions(whisker):
    profiles = Profiles.train([(corner(0, 0), ORIGIN)], True, np.array([0]), np.array([whisker]))
    place, misfit = profiles.suggest(corner(-2, 1), ORIGIN)
    np.testing.assert_allclose(place, [(-2, 1)], atol=0.1)
    assert misfit < 0.01 < 1 < profiles.suggest(edge(0), ORIGIN)[1]


def test_the_first_model_has_only_line_profiles_and_the_second_has_squares(tmp_path):
    levels, _ = train_levels("stasm", bent_dataset(tmp_path, 3))
    squares = [any(each.square for each in level.profiles) for level in levels]
    assert squares == [False] * len(stasm.FIRST) + [True] * len(stasm.SECOND)
