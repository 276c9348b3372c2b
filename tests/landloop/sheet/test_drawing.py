import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from landfit.drawing.windows import Window, close_up
from landfit.records import Contour, Fit, Instance, PointState, Scheme
from landloop.sheet.drawing import LARGEST_SIDE, MOST_DOUBTFUL, crop, doubtful_points, views

SCHEME = Scheme("kite", tuple("abcde"), contours=(Contour("rim", (0, 1, 2, 3), closed=True),))
KITE = np.array([[100.0, 100], [200, 100], [200, 200], [100, 200], [150, 150]])
SIZE = (400, 300)


def places(view, layer):
    """A layer's points, back in the coordinates of shapes."""
    numbers = re.findall(r"M(\S+) ([-\d.]+)", getattr(view, layer))
    return (np.array(numbers, float).reshape(-1, 2) + view.window[:2] - 0.5).tolist()


@given(st.lists(st.tuples(st.floats(0, 399), st.floats(0, 299)), min_size=1, max_size=9))
def test_a_close_up_holds_every_point(points):
    x, y, side = close_up(np.array(points), SIZE)
    inside = np.array(points) + 0.5 - (x, y)
    assert ((inside > 0) & (inside < side)).all()


def test_a_stray_point_does_not_shrink_the_object_out_of_sight():
    assert close_up(np.vstack([KITE, [1e6, 1e6]]), SIZE).side < 2 * max(SIZE)


def test_each_kind_of_point_has_its_layer_and_lines_stop_at_a_missing_one():
    instance = Instance.from_shape(np.where(np.arange(5)[:, None] == 2, np.nan, KITE), placed=False)
    instance.states[1], instance.placed[3] = PointState.OCCLUDED, True
    (view,) = views([instance], SCHEME, SIZE, several=False)
    for layer, points in {"dots": [0], "occluded": [1], "placed": [3], "loose": [4], "lines": [0, 3]}.items():
        assert places(view, layer) == KITE[points].tolist()


def test_several_objects_get_the_whole_image_and_a_close_up_each():
    objects = [Instance.from_shape(KITE), Instance.from_shape(KITE + 90)]
    whole, *close = views(objects, SCHEME, SIZE, several=True)
    assert whole.window == Window(0, -50, 400)
    assert len(places(whole, "placed")) == 10
    assert [places(view, "placed") for view in close] == [KITE.tolist(), (KITE + 90).tolist()]


def test_only_the_worst_few_of_the_uncertain_points_are_doubtful():
    def doubtful(uncertainty):
        fit = Fit.from_shape(np.tile(KITE, (4, 1)), placed=False, uncertainty=uncertainty)
        return doubtful_points(fit, Scheme.numbered(20)).tolist()

    assert doubtful(np.ones(20)) == []
    assert doubtful(np.where(np.arange(20) == 3, 10.0, 1.0)) == [3]
    assert doubtful(np.arange(20.0) + 10) == list(range(19, 19 - MOST_DOUBTFUL, -1))


@pytest.mark.parametrize("scale", [1, 12])
def test_a_crop_shows_a_point_where_its_dot_is_drawn(tmp_path, scale):
    pixels = np.zeros((300 * scale, 400 * scale), np.uint8)
    pixels[100 * scale : 104 * scale, 60 * scale : 64 * scale] = 255
    Image.fromarray(pixels).save(tmp_path / "spot.png")
    window = Window(-20 * scale + 1, 30 * scale + 1, 200 * scale)

    cropped = np.asarray(Image.open(io.BytesIO(crop(tmp_path / "spot.png", window))).convert("L"), float)

    assert len(cropped) <= LARGEST_SIDE
    weights = np.where(cropped > 50, cropped, 0)
    centre = [((axis + 0.5) * weights).sum() / weights.sum() for axis in np.indices(cropped.shape)[::-1]]
    expected = (np.array([62, 102]) * scale - window[:2]) / window.side * len(cropped)
    np.testing.assert_allclose(centre, expected, atol=0.2)


def test_a_face_keeps_its_jaw_line_and_shows_its_eyelids(faces):
    face = faces.samples[0].instances[0]
    (view,) = views([face], faces.scheme, (640, 640), several=False)
    np.testing.assert_allclose(places(view, "lines"), face.shape[:16], atol=0.06)


def test_the_inset_covers_no_point_and_is_left_out_where_it_would_add_nothing():
    def inset(shape, size=SIZE):
        return views([Instance.from_shape(shape)], SCHEME, size, several=False)[0].inset

    assert inset(np.where(np.arange(5)[:, None] == 1, 150, KITE)) == "top right"
    assert inset(KITE - 95, (110, 110)) == ""


def test_points_that_no_contour_tells_apart_have_colours():
    half_placed = Instance.from_shape(KITE).replace(placed=np.arange(5) < 2)
    (view,) = views([half_placed], Scheme.numbered(5), SIZE, several=False)
    assert len(dict(view.coloured)) == 5


def test_an_edge_in_the_dark_is_brought_out(tmp_path):
    pixels = np.full((200, 200), 6, np.uint8)
    pixels[:, 100:] = 16
    Image.fromarray(pixels).save(tmp_path / "dark.png")
    cropped = np.asarray(Image.open(io.BytesIO(crop(tmp_path / "dark.png", Window(0, 0, 200)))).convert("L"))
    assert cropped[:, 105:110].mean() - cropped[:, 90:95].mean() > 25


def test_another_models_points_are_doubtful_by_their_confidence():
    predicted = Instance.from_shape(KITE, placed=False, likelihoods=np.array([0.9, 0.4, np.nan, 0.1, 0.6]))
    assert doubtful_points(predicted, SCHEME).tolist() == [3, 1]
