import numpy as np
import pytest

from landfit.fitting.geometry import Pose
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.methods.deformation import POSE_AXES, Deformation
from support.patterns import POINTS

BEND = np.c_[np.zeros(16), np.tile([1, -1, -1, 1], 4)] / 4


@pytest.fixture(scope="module")
def deformation():
    return Deformation.of(ShapeModel.train(POINTS + np.multiply.outer([-20, 0, 20], BEND)), 100, 6)


def test_the_axes_are_orthonormal_and_the_first_mode_is_the_one_in_the_data(deformation):
    np.testing.assert_allclose(deformation.axes @ deformation.axes.T, np.eye(POSE_AXES + 6), atol=1e-9)
    assert abs(deformation.axes[POSE_AXES] @ BEND.ravel()) > 0.98


def test_a_change_of_pose_takes_only_the_pose_axes(deformation):
    posed = Pose(1.1 + 0.2j, 3 - 4j).apply(deformation.mean)
    parameters = deformation.parameters(posed)
    np.testing.assert_allclose(parameters[POSE_AXES:], 0, atol=1e-9)
    np.testing.assert_allclose(deformation.points(parameters), posed)


def test_noise_as_large_as_a_mode_halves_it(deformation):
    points = deformation.mean + 8 * deformation.axes[5].reshape(-1, 2)
    assert deformation.map_estimate(points, deformation.variances[5])[5] == pytest.approx(4)
