import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landfit.fitting.geometry import Pose
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained.backbone import CELL, View, cell_centres
from landfit.fitting.pretrained.head import Head, Outputs
from landfit.fitting.pretrained.sighting import Sighting
from landfit.fitting.pretrained.trainer import Example, loss_slopes, train_head

GRID = 6, 8
VIEW = View(Pose(10, 50 + 40j), *GRID)


def test_the_gradients_are_those_of_finite_differences():
    random = np.random.default_rng(0)
    head = Head.untrained(5, 2, random)
    head.layers[-1][:] = random.normal(size=head.layers[-1].shape)
    inputs, slopes = (random.normal(size=(2, *GRID, depth)).astype(np.float32) for depth in (5, 6))
    slopes[..., :2] = 0  # The votes alone, which are the outputs as they stand.
    gains, tape = np.array([[1, 2], [0, 1], [1.5, 1]], np.float32), []
    head.forward(inputs, tape, gains)

    def loss():
        return float((head.forward(inputs, None, gains).votes.reshape(2, *GRID, 4) * slopes[..., 2:]).sum())

    for weights, gradient in zip([*head.layers, head.bias], head.backward(slopes, tape, gains), strict=True):
        step = 1e-3 * gradient / np.linalg.norm(gradient)
        weights += step
        above = loss()
        weights -= 2 * step
        assert (above - loss()) / 2e-3 == pytest.approx(np.linalg.norm(gradient), rel=0.02)
        weights += step


def test_an_absent_point_loses_its_chances_and_an_unknown_one_teaches_nothing():
    places = np.array([[[0.5, 0.5], [np.nan] * 2, [np.nan] * 2]], np.float32)
    example = Example(np.zeros((*GRID, 1)), places, np.array([1, 1, 0], np.float32))
    slopes = loss_slopes(example, Outputs(np.full((48, 3), 1 / 48), np.zeros((48, 2, 3))))
    assert slopes[:, 0].sum(axis=0) == pytest.approx([0, 1, 0], abs=1e-5)
    assert cell_centres(*GRID)[slopes[:, 0, 0].argmin()].tolist() == [0.5, 0.5]
    assert not slopes[:, 1:, 1:].any()


def test_a_head_learns_where_a_blob_lies_within_its_cell():
    def example(place):
        blob = np.exp(-((cell_centres(*GRID) - place) ** 2).sum(axis=1)).reshape(*GRID, 1)
        inputs = np.dstack([np.tile(3 * blob, 40), np.zeros((*GRID, 2)), np.ones(GRID)])
        return Example(inputs.astype(np.float32), np.float32([[place]]), np.ones(1, np.float32))

    random = np.random.default_rng(0)
    examples = [example(place) for place in random.uniform(-2, 2, (80, 2))]
    head = train_head(Head.untrained(43, 1, random), examples, 200, caution=0)
    outputs = head.forward(example([1.2, -0.9]).inputs[None])
    sighting = Sighting.of(VIEW, Outputs(*(each[0] for each in outputs)))
    assert sighting.shape[0] == pytest.approx([62, 31], abs=1.2)
    assert sighting.presence[0] > 0.95


def peaks(chances):
    """A sighting of one point, with these chances in those cells."""
    each = np.full((48, 1), 1e-9, np.float32)
    each[list(chances), 0] = list(chances.values())
    return Sighting.of(VIEW, Outputs(each, np.zeros((48, 2, 1), np.float32)))


def test_a_point_lies_at_its_best_peak_and_never_between_two():
    sighting = peaks({0: 0.6, 47: 0.4})
    assert sighting.shape[0] == pytest.approx([15, 15]) and sighting.support[0] == pytest.approx(0.6)
    assert sighting.reweighted(np.eye(48)[:, 47:]).shape[0] == pytest.approx([85, 65])
    merged = sighting.merged(peaks({0: 0.1, 47: 0.9}))
    assert merged.shape[0] == pytest.approx([85, 65]) and merged.support[0] == pytest.approx(0.65)


@given(
    st.floats(-3, 3), st.booleans(), st.lists(st.complex_numbers(max_magnitude=0.1), min_size=4, max_size=4)
)
def test_a_view_shows_each_place_where_it_says(angle, mirrored, bend):
    view = View(Pose(9 * np.exp(1j * angle), 100 + 90j), *GRID, mirrored, tuple(bend))
    image = np.zeros((200, 200, 3), np.uint8)
    image[98:103, 108:113] = 255
    weights = view.pixels(Pyramid.of(image))[..., 0].astype(float)
    seen = [np.average(each, weights=weights) for each in np.indices(weights.shape)[::-1]]
    place = view.from_image(np.array([[110.0, 100.0]]))
    assert seen == pytest.approx((place[0] + (4, 3)) * CELL - 0.5, abs=0.5)
    assert view.to_image(place)[0] == pytest.approx([110, 100], abs=0.01)
