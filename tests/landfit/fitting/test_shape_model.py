import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from landfit.fitting.geometry import Pose, extent
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.shapes.solver import Gaussian, map_estimate, variances
from support.patterns import POINTS

BEND = np.c_[np.zeros(16), ((POINTS[:, 0] - 110) / 50) ** 2 - 0.55]


def bent(amounts):
    return POINTS + np.multiply.outer(amounts, BEND)


@given(st.integers(1, 9), st.integers(1, 20), st.integers(0, 99))
def test_the_solver_gives_the_dense_gaussian_posterior(count, size, seed):
    random = np.random.default_rng(seed)
    mean, points, pull = random.normal(size=(3, count, 2))
    axes, root = random.normal(size=(count, 2, size)), random.normal(size=(size, size))
    prior = Gaussian(mean, axes, root @ root.T + np.eye(size), random.uniform(0.01, 1, count))
    roots = random.normal(size=(count, 2, 2))
    roots[0], pull[0] = 0, 0
    blocks = roots @ roots.mT
    flat, data = axes.reshape(-1, size), block_diag(*blocks)
    precision = np.linalg.inv(
        flat @ np.linalg.solve(prior.precision, flat.T) + np.diag(prior.noise.repeat(2))
    )
    step = np.linalg.solve(precision + data, pull.ravel() + precision @ (mean - points).ravel())
    terms = np.c_[blocks[:, 0, 0], blocks[:, 0, 1], blocks[:, 1, 1], pull]
    np.testing.assert_allclose(map_estimate(prior, points, terms), points + step.reshape(-1, 2), atol=1e-3)
    spread = np.diag(flat @ np.linalg.solve(prior.precision + flat.T @ data @ flat, flat.T))
    np.testing.assert_allclose(variances(prior, terms), spread.reshape(-1, 2).sum(axis=1) + 2 * prior.noise)


def test_a_pose_is_recovered():
    pose = Pose(2.5 * np.exp(2j), 30 - 7j)
    assert Pose.between(POINTS, pose.apply(POINTS)) == pytest.approx(pose)
    np.testing.assert_allclose(pose.undo(pose.apply(POINTS)), POINTS)


def test_the_mean_is_upright_and_the_first_mode_is_the_bend():
    poses = [Pose(scale * np.exp(1j * angle), 9 * scale) for scale in (0.5, 3) for angle in (-0.4, 0.4)]
    model = ShapeModel.train(np.array([pose.apply(shape) for pose in poses for shape in bent([-8, 0, 8])]))
    assert extent(model.mean) == pytest.approx(1)
    np.testing.assert_allclose(model.mean, (POINTS - 110) / 100, atol=0.003)
    assert abs(np.corrcoef(model.modes[0], BEND.ravel())[0, 1]) > 0.99


def test_missing_points_are_learned_and_filled_in():
    shapes = bent(np.linspace(-15, 15, 32))
    shapes[np.arange(32), np.arange(32) % 16] = np.nan
    model, truth = ShapeModel.train(shapes), Pose(2j, 5).apply(bent(12))
    partial = truth.copy()
    partial[[0, 4, 8, 12, 5]] = np.nan
    np.testing.assert_allclose(model.completed(partial), truth, atol=1.5)


def test_noisy_labels_give_their_points_more_freedom():
    shapes = bent(np.random.default_rng(0).normal(size=80) * 8)
    shapes[:, 5] += np.random.default_rng(1).normal(size=(80, 2)) * 3
    noise = ShapeModel.train(shapes).prior.noise
    assert noise[5] > 2 * np.median(noise)


def test_a_tight_group_moves_and_narrows_the_family():
    model = ShapeModel.train(bent(np.linspace(-15, 15, 40)))
    own, other = (np.array([model.aligned(shape) for shape in bent(x)]) for x in ([11, 12, 12, 13], [-12]))
    for_group = model.prior.for_group(own)
    assert for_group.mahalanobis(own[1]) < 0.5 * model.prior.mahalanobis(own[1])
    assert for_group.mahalanobis(other[0]) > 2 * model.prior.mahalanobis(other[0])


def test_a_member_of_another_group_keeps_what_is_its_own():
    """Groups differ in their bend and members in their width. A wide one is bent as this group is."""
    random, stretch = np.random.default_rng(0), (POINTS - 110) * (0.01, -0.01)
    model = ShapeModel.train(
        bent(random.uniform(-15, 15, 60)) + np.multiply.outer(random.normal(0, 5, 60), stretch)
    )
    group = model.prior.for_group(np.array([model.aligned(shape) for shape in bent([11, 12, 12, 13])]))
    (moved,) = group.transported(model.aligned(bent(-12) + 8 * stretch)[None], model.prior)
    np.testing.assert_allclose(moved, model.aligned(bent(12) + 8 * stretch), atol=0.012)


def test_one_slip_hardly_raises_the_label_noise():
    random = np.random.default_rng(0)
    shapes = random.uniform(0, 100, (20, 2)) + random.normal(0, 1, (30, 20, 2))
    clean = ShapeModel.train(shapes).prior.noise
    shapes[-1, 3] += (25, 0)
    assert ShapeModel.train(shapes).prior.noise[3] < 2.5 * clean[3]
