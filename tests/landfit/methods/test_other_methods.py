"""What the four methods beside the default must all do."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from landfit import Box, load_model, train
from landfit.fitting.pixels.pyramid import Pyramid
from support.patterns import POINTS, bent, bent_dataset, dataset_of, gap, refine, train_levels

WARP = {"turn": 1.03 * np.exp(0.03j), "shift": 3 - 2j}


@pytest.fixture(scope="module", params=["aom-holistic", "aam", "clm", "stasm"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def model(method, tmp_path_factory):
    return train(bent_dataset(tmp_path_factory.mktemp("bent")), method)


@pytest.mark.parametrize("initialise", [False, True])
def test_a_bent_object_is_fitted_from_a_rough_box(model, initialise):
    image, truth = bent(**WARP, bend=3 - 4j)
    assert gap(model.fit(image, Box(60, 60, 100, 100), initialise=initialise).shape, truth) < 1


def test_a_saved_model_fits_the_same_on_every_thread(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, image, box = load_model(tmp_path / "model"), bent(**WARP)[0], Box(60, 60, 100, 100)
    with ThreadPoolExecutor(4) as pool:
        for fit in pool.map(lambda _: loaded.fit(image, box), range(4)):
            np.testing.assert_allclose(fit.shape, model.fit(image, box).shape, atol=1e-3)


def test_the_misfit_is_larger_where_the_object_is_hidden(model):
    image, truth = bent()
    image[140:] = np.random.default_rng(0).integers(0, 255, image[140:].shape)
    misfit = refine(model.fitter.levels, model.fitter.shapes, Pyramid.of(image), truth).misfit
    assert np.median(misfit[12:]) > 2 * np.median(misfit[:8])


@pytest.mark.parametrize("box", [Box(0, 0, 1, 1), Box(215, -95, 100, 100), Box(-1e4, -1e4, 2e4, 2e4)])
def test_a_box_with_nothing_in_it_still_gives_a_finite_fit(model, box):
    fit = model.fit(bent()[0], box, initialise=False)
    assert np.isfinite(fit.shape).all()
    assert 0 <= fit.score <= 1


@pytest.mark.parametrize(
    "chosen",
    [range(16), [4, 7], [0, 5, 10, 15], [0, 3, 3, 13]],
    ids=["whole", "two points", "collinear", "repeated point"],
)
def test_one_training_shape_of_any_kind_is_enough(method, chosen, tmp_path):
    points = POINTS[list(chosen)]
    levels, shapes = train_levels(method, dataset_of(tmp_path, [bent(points=points)]))
    image, truth = bent(shift=2 - 1.5j, points=points)
    assert gap(refine(levels, shapes, Pyramid.of(image), points).shape, truth) < 1


def test_shapes_that_each_lack_points_train(method, tmp_path):
    pairs = [bent(bend=bend) for bend in (-3j, 0, 3j, 2)]
    for index, (_, shape) in enumerate(pairs):
        shape[index::5] = np.nan
    levels, shapes = train_levels(method, dataset_of(tmp_path, pairs))
    image, truth = bent(**WARP)
    assert gap(refine(levels, shapes, Pyramid.of(image), POINTS).shape, truth) < 1


def test_blank_training_images_give_a_model_that_stays_put(method, tmp_path):
    blank = np.full((220, 220), 90, np.uint8)
    levels, shapes = train_levels(method, dataset_of(tmp_path, [(blank, POINTS)] * 2))
    estimate = refine(levels, shapes, Pyramid.of(blank), POINTS)
    assert gap(estimate.shape, POINTS) < 0.1
    assert np.isfinite(estimate.misfit).all()
