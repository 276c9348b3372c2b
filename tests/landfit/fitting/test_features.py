import cv2
import numpy as np
import pytest

from landfit.errors import ImageError
from landfit.fitting.geometry import Pose
from landfit.fitting.pixels.features import inverted, mirrored, patches_at
from landfit.fitting.pixels.pyramid import Pyramid
from support.patterns import PATTERN

GRID = np.add.outer(1j * np.arange(100), np.arange(100))


def describe(pyramid, points, pose=Pose(1, 0), grid=3):  # noqa: B008
    return patches_at(pyramid, pose, np.array(points, float), grid)


@pytest.mark.parametrize("channel", range(8))
def test_a_ramp_fills_the_channel_of_its_direction(channel):
    direction = np.exp(1j * np.pi / 4 * channel)
    ramp = (128 + 4 * ((GRID - 50 - 50j) / direction).real).clip(0, 255).astype(np.uint8)
    energy = (describe(Pyramid.of(ramp), [[50, 50]]).reshape(9, 8) ** 2).sum(axis=0)
    assert energy[channel] > 0.85 * energy.sum()
    assert 0.8 < energy.sum() < 1


def test_a_patch_is_centred_on_its_point():
    spot = (255 * np.exp(-(abs(GRID - (40.3 + 55.6j)) ** 2) / 30)).astype(np.uint8)
    cells = (describe(Pyramid.of(spot), [[20, 31.5], [40.3, 55.6]])[1].reshape(3, 3, 8) ** 2).sum(axis=2)
    np.testing.assert_allclose(cells, cells[::-1, ::-1], atol=0.003)


def test_a_flat_image_gives_zeros():
    assert not describe(Pyramid.of(np.full((50, 50), 9, np.uint8)), [[25, 25]]).any()


def test_features_follow_the_pose():
    points, turned = [[80, 90], [130, 111]], np.ascontiguousarray(np.rot90(PATTERN, -1))
    seen = describe(Pyramid.of(turned), points, Pose(1j, len(PATTERN) - 1))
    # A pixel that falls between two grey levels may be rounded either way.
    np.testing.assert_allclose(seen, describe(Pyramid.of(PATTERN), points), atol=0.01)


def test_patches_are_mirrored_and_inverted_as_their_image_is():
    seen, width = describe(Pyramid.of(PATTERN), [[80, 90]]), PATTERN.shape[1]
    in_mirror = describe(Pyramid.of(np.ascontiguousarray(PATTERN[:, ::-1])), [[width - 81, 90]])
    np.testing.assert_allclose(mirrored(seen, 3), in_mirror, atol=0.01)
    np.testing.assert_allclose(inverted(seen), describe(Pyramid.of(255 - PATTERN), [[80, 90]]), atol=0.01)


@pytest.mark.parametrize("step", [1, 2.5, 7, 20])
@pytest.mark.parametrize("from_file", [False, True])
def test_every_octave_keeps_the_coordinates(step, from_file, tmp_path):
    x, y = np.arange(2800) - 1403.25, np.arange(1501)[:, None] - 688.5
    pixels = (255 * np.exp(-(x**2 + y**2) / (3 * step) ** 2)).astype(np.uint8)
    cv2.imwrite(str(tmp_path / "spot.jpg"), pixels, [cv2.IMWRITE_JPEG_QUALITY, 100])
    pyramid = Pyramid.of(tmp_path / "spot.jpg" if from_file else pixels)
    moments = cv2.moments(pyramid.warp(Pose(step * np.exp(0.4j), 1403.25 + 688.5j), -10, -10, 21, 21))
    assert [moments[name] / moments["m00"] for name in ("m10", "m01")] == pytest.approx([10, 10], abs=0.05)


def test_a_transformed_view_moves_pixels_as_it_moves_points():
    first, second = np.array([[0.0, 1], [1, 0]]), np.array([[-1.0, 0], [1, 1]])
    view = Pyramid.of(PATTERN).transformed(first).transformed(second)
    assert view.warp(Pose(1, 0), *(np.array([30, 70]) @ first @ second), 1, 1).item() == PATTERN[70, 30]


@pytest.mark.parametrize("shape", [(5,), (0, 4), (4, 4, 2), (2, 32_001)])
def test_unusable_arrays_are_refused(shape):
    with pytest.raises(ImageError):
        Pyramid.of(np.zeros(shape, np.uint8))
