from dataclasses import replace

import numpy as np
import pytest

from landfit.fitting.pixels.pyramid import Window
from landfit.methods.warp import Mesh

MEAN = np.array([[-10.0, -10], [10, -10], [10, 10], [-10, 10], [1, 2]])
MESH = Mesh.over(MEAN, 3)
ROWS, COLUMNS = np.mgrid[-40:41, -40:41].astype(np.float32)


def sampled_places(mesh, points):
    """Warping images whose values are their own coordinates shows where each pixel was read."""
    return np.transpose(
        [mesh.sample(Window(ramp, np.array([-40.0, -40])), points) for ramp in (COLUMNS, ROWS)]
    )


def test_a_similarity_moves_every_pixel_and_the_rim_with_the_points():
    matrix = np.array([[1.2, 0.5], [-0.5, 1.2]])
    found = sampled_places(MESH, MEAN @ matrix + (3, -2))
    np.testing.assert_allclose(found, MESH.places @ matrix + (3, -2), atol=1e-3)


def test_one_point_drags_its_own_triangles_and_fades_across_them():
    points = MEAN.copy()
    points[4] += (2, 0)
    moves = dict(zip(map(tuple, MESH.places), sampled_places(MESH, points) - MESH.places, strict=True))
    np.testing.assert_allclose([moves[1, 2], moves[1, 6], moves[1, 10]], [(2, 0), (1, 0), (0, 0)], atol=1e-3)


def test_composition_carries_a_move_through_the_local_affine_map():
    matrix, moves = np.array([[1.5, 0.2], [0.4, 0.8]]), np.tile([1.0, -2], (5, 1))
    np.testing.assert_allclose(MESH.compose(MEAN @ matrix, moves)[4], (MEAN + moves)[4] @ matrix, atol=1e-5)


def test_neighbours_are_one_pixel_away_or_the_pixel_itself():
    steps = MESH.places[MESH.neighbours] - MESH.places[:, None]
    inside = MESH.neighbours != np.arange(len(MESH))[:, None]
    assert inside.mean() > 0.9
    np.testing.assert_array_equal(steps, inside[..., None] * [(-1, 0), (1, 0), (0, -1), (0, 1)])


@pytest.mark.parametrize("mean", [[(-9, 0), (9, 0)], [(-9, -9), (0, 0), (9, 9)], [(-9, 0), (9, 0), (9, 0)]])
def test_lines_and_repeated_points_get_a_mesh(mean):
    mean = np.array(mean, float)
    mesh = Mesh.over(mean, 3)
    assert len(mesh) > 100
    np.testing.assert_allclose(sampled_places(mesh, mean + 5), mesh.places + 5, atol=1e-3)
    np.testing.assert_allclose(mesh.compose(mean, np.ones_like(mean)), mean + 1)


def test_pixels_outside_the_view_repeat_its_edge():
    np.testing.assert_allclose(sampled_places(MESH, MEAN + 1000), 40, atol=0.01)


@pytest.mark.parametrize("field", ["triangles", "owners", "neighbours"])
def test_indices_that_would_read_outside_memory_are_refused(field):
    with pytest.raises(ValueError, match="out of range"):
        replace(MESH, **{field: getattr(MESH, field) + 10_000})
