import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from landfit.fitting.pixels.pyramid import Frame, warp
from landfit.fitting.shapes.solver import inverse

steps = st.complex_numbers(max_magnitude=3)


@given(st.integers(1, 20), st.integers(1, 20), st.complex_numbers(max_magnitude=30), steps, steps)
def test_a_warp_is_bilinear_and_repeats_the_edges(height, width, corner, across, down):
    source = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)
    warped = warp(Frame(source, corner, across, down), 0.0, 0.0, 37, 7)
    places = corner + np.arange(37) * across + np.arange(7)[:, None] * down
    expected = map_coordinates(source.astype(float), [places.imag, places.real], order=1, mode="nearest")
    np.testing.assert_allclose(warped, expected, atol=0.51)


@given(st.integers(1, 70))
def test_the_inverse_undoes_its_matrix(size):
    rows = np.random.default_rng(size).normal(size=(size, 2 * size + 3))
    np.testing.assert_allclose(inverse(rows @ rows.T) @ rows @ rows.T, np.eye(size), atol=1e-9)
