import numpy as np
import pytest

from landfit.fitting.pixels.pyramid import Pyramid, Window
from landfit.methods.holistic import SIZES, Level, orientations
from support.patterns import POINTS, bent, bent_dataset, crops_and_shapes, dataset_of, gap

both_solvers = pytest.mark.parametrize("solver", ["project_out", "alternating"])


@pytest.fixture(scope="module")
def level(tmp_path_factory):
    return Level.train(*crops_and_shapes(bent_dataset(tmp_path_factory.mktemp("bent"))), SIZES[1])


def framed(level, image):
    pose, points = level.deformation.framed(POINTS)
    return pose, Window.around(Pyramid.of(image), pose, points, 15), points


def aligned(level, solver, image):
    pose, window, points = framed(level, image)
    return pose.apply(getattr(level, solver).align(window, points, 25)[0])


@both_solvers
@pytest.mark.parametrize(
    "warp",
    [
        {"shift": 3 - 2j},
        {"turn": 1.06},
        {"turn": np.exp(0.07j)},
        {"bend": 5j},
        {"turn": 0.97, "bend": 4 - 2j},
    ],
)
def test_a_known_warp_is_recovered(level, solver, warp):
    image, truth = bent(**warp)
    assert gap(POINTS, truth) > 2
    assert gap(aligned(level, solver, image), truth) < 0.4


@both_solvers
def test_lighting_and_an_occlusion_do_not_mislead(level, solver):
    image, truth = bent(shift=-3 + 2j, bend=3j)
    image = (image * np.linspace(0.4, 1, len(image))).astype(np.uint8)
    image[70:105, 70:105] = np.random.default_rng(0).integers(0, 255, (35, 35))
    assert gap(aligned(level, solver, image), truth) < 0.7


@both_solvers
@pytest.mark.parametrize("image", [np.zeros((220, 220), np.uint8), 255 - bent()[0]], ids=["zero", "negative"])
def test_a_correlation_that_is_not_positive_does_not_fling_the_shape(level, solver, image):
    assert gap(aligned(level, solver, image), POINTS) < 20


def test_orientations_are_the_cosine_and_sine_of_the_gradient(level):
    rows, columns = np.mgrid[-50:51, -50:51].astype(np.float32)
    ramp = Window(30 * columns + 40 * rows, np.array([-50.0, -50]))
    seen = orientations(level.mesh, ramp, level.deformation.mean).reshape(2, -1)
    np.testing.assert_allclose(np.median(seen, axis=1), (0.6, 0.8), atol=0.01)


def test_the_sparse_alternating_step_equals_the_textbook_one(level):
    solver, (_, window, points) = level.alternating, framed(level, bent(shift=2)[0])
    seen, axes = orientations(level.mesh, window, points), level.axes
    jacobian = solver.jacobian(axes @ seen @ axes, level.mesh.spread(solver.vertex_moves))
    jacobian -= axes.T @ (axes @ jacobian)
    expected = np.linalg.solve(jacobian.T @ jacobian + np.diag(solver.prior), seen @ jacobian)
    np.testing.assert_allclose(solver.step(seen, np.zeros(len(expected))), expected, atol=0.01)


def test_a_summary_teaches_a_new_look_to_a_level_with_another_mesh(level, tmp_path):
    image, truth = bent(bend=2j)
    image = np.ascontiguousarray(255 - image.T)
    crops, shapes = crops_and_shapes(dataset_of(tmp_path, [(image, truth)] * 4))
    other = Level.train(crops, shapes, SIZES[1])
    assert len(other.mesh) != len(level.mesh)
    before, after = (
        each.refine(Pyramid.of(image), truth + 1.5, shapes)
        for each in (level, level.adapted(other.summarise(crops, shapes), 40))
    )
    assert gap(after.shape, truth) < 1 < gap(before.shape, truth)
    assert after.misfit.mean() < before.misfit.mean() / 2
