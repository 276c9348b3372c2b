from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from landfit.errors import ImageError, LandfitError, NoObjectError
from landfit.fitting.geometry import distances, extent
from landfit.images import load_image
from landfit.metrics import shape_error
from landfit.models import fit_samples, load_adaptation
from landfit.records import Box
from landfit.synthetic import draw_group


def error(model, sample, **options):
    truth = sample.instances[0]
    return shape_error(
        model.fit(sample.image, **{"box": truth.box, **options}).shape, truth.shape, model.scheme
    )


def mean_error(model, samples, **options):
    return np.mean([error(model, sample, **options) for sample in samples])


def pinned(shape, points):
    pins = np.full_like(shape, np.nan)
    pins[points] = shape[points]
    return pins


@pytest.fixture
def face(strangers):
    return load_image(strangers.samples[0].image), strangers.samples[0].instances[0].shape


def test_new_faces_are_fitted_from_a_box_from_nothing_and_by_the_method_alone(model, strangers):
    assert mean_error(model, strangers) < 3
    assert mean_error(model, strangers, box=None) < 3
    assert np.median([error(model, sample, initialise=False) for sample in strangers]) < 4


def test_a_fit_describes_itself(model, face):
    image, truth = face
    good, blind = model.fit(image), model.fit(np.zeros_like(image), Box.around(truth))
    assert good.box == Box.around(good.shape)
    assert good.known.all() and not good.placed.any()
    assert 0 <= blind.score < 0.05 < 0.5 < good.score <= 1
    assert 0.3 < good.uncertainty.mean() / distances(good.shape, truth).mean() < 3
    assert len(good.evidence) == len(blind.evidence) and np.isfinite(blind.evidence).all()


@pytest.mark.parametrize(("scale", "shift"), [(0.65, 0), (1.7, 0), (1.2, -0.2)])
def test_a_box_may_be_tight_loose_or_off_centre(model, face, scale, shift):
    image, truth = face
    side = extent(truth) * scale
    box = Box(*(truth.mean(axis=0) + (shift - 0.5) * side), side, side)
    assert shape_error(model.fit(image, box).shape, truth, model.scheme) < 4


@pytest.mark.parametrize(
    ("angle", "scale", "side"), [(40, 1, 500), (90, 1, 500), (180, 0.6, 500), (0, 0.5, 1800), (0, 9, 4000)]
)
def test_an_object_is_found_at_any_angle_and_size(model, face, tmp_path, angle, scale, side):
    image, truth = face
    matrix = cv2.getRotationMatrix2D(tuple(truth.mean(axis=0)), angle, scale)
    matrix[:, 2] += 0.45 * side - truth.mean(axis=0)
    cv2.imwrite(str(tmp_path / "a.jpg"), cv2.warpAffine(image, matrix, (side, side), borderValue=120))
    moved = truth @ matrix[:, :2].T + matrix[:, 2]
    assert shape_error(model.fit(tmp_path / "a.jpg").shape, moved, model.scheme) < 4


def test_every_object_is_found_once(model, tmp_path):
    group = draw_group(tmp_path / "group.jpg", 3, seed=5)
    fits = sorted(model.fit_all(group.image), key=lambda fit: fit.box.x)
    for fit, truth in zip(fits, group.instances, strict=True):
        assert shape_error(fit.shape, truth.shape, model.scheme) < 6


def test_an_image_with_no_object_says_so(model, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8)
    backdrop = draw_group(tmp_path / "empty.jpg", 0).image
    for image in (noise, np.full_like(noise, 200), noise[:1, :1], np.resize(noise, (2, 20_000)), backdrop):
        assert model.fit_all(image) == []
    with pytest.raises(NoObjectError, match=r"empty\.jpg"):
        model.fit(backdrop)


def test_pins_are_kept_and_their_neighbours_follow(model, face):
    image, truth = face
    hidden = image.copy()
    hidden[int(truth[33, 1]) :] = 128
    longer = truth + np.outer(np.exp(-((np.arange(68) - 8) ** 2) / 30), [0, 0.12 * extent(truth)])
    free, held = (
        model.fit(hidden, Box.around(truth), pins=pins) for pins in (None, pinned(longer, [6, 8, 10]))
    )
    np.testing.assert_array_equal(held.shape[[6, 8, 10]], longer[[6, 8, 10]])
    assert np.flatnonzero(held.placed).tolist() == [6, 8, 10]
    assert distances(held.shape, longer)[[7, 9]].mean() < 0.5 * distances(free.shape, longer)[[7, 9]].mean()


@pytest.mark.parametrize("points", [[30], [36, 45], [48, 49]])
def test_pins_choose_the_object(model, tmp_path, points):
    group = draw_group(tmp_path / "group.jpg", 2, seed=5)
    for truth in group.instances:
        fit = model.fit(group.image, pins=pinned(truth.shape, points))
        assert shape_error(fit.shape, truth.shape, model.scheme) < 6


def test_a_second_try_differs_from_what_was_rejected(model, face):
    image, truth = face
    blurred, box = cv2.blur(image, (15, 15)), Box.around(truth)
    first = model.fit(blurred, box).shape
    second = model.fit(blurred, box, avoid=[first]).shape
    assert 0.009 < distances(first, second).mean() / extent(truth) < 0.1
    np.testing.assert_array_equal(model.fit(blurred, box, avoid=[first + 40]).shape, first)


def test_a_second_try_with_no_box_can_be_another_object(model, tmp_path):
    group = draw_group(tmp_path / "group.jpg", 2, seed=5)
    first = model.fit(group.image)
    assert abs(model.fit(group.image, avoid=[first.shape]).box.x - first.box.x) > first.box.width


def test_a_persons_adaptation_helps_and_outlives_the_model(model, faces, strangers, tmp_path):
    own = strangers.samples[::2]
    model.adapt(strangers.with_samples(own[:4])).save(tmp_path / "person")
    assert (tmp_path / "person").stat().st_size < 80_000
    adaptation = load_adaptation(tmp_path / "person")
    for each in (model, model.updated(faces.with_samples(faces.samples[:12]))):
        assert mean_error(each, own[4:], adaptation=adaptation) < 0.9 * mean_error(each, own[4:])
    assert mean_error(model, own[4:], adaptation=model.adapt(strangers.with_samples(own[:1]))) < 3
    with pytest.raises(LandfitError, match="another scheme or method"):
        error(model, own[0], adaptation=replace(adaptation, method="clm"))


def test_threads_get_the_same_fits(model, strangers):
    images = [sample.image for sample in strangers]
    with ThreadPoolExecutor(4) as pool:
        together = [fit.shape for fit in pool.map(model.fit, images)]
    np.testing.assert_array_equal(together, [model.fit(image).shape for image in images])


def test_a_bad_image_fails_only_itself(model, strangers, tmp_path):
    samples = list(strangers.samples) * 3
    samples[1] = replace(samples[1], image=tmp_path / "gone.jpg")
    results = list(fit_samples(model, samples))
    assert [each.sample.image for each in results] == [each.image for each in samples]
    assert isinstance(results.pop(1).error, ImageError)
    assert all(len(each.sample.instances) == 1 and not each.error for each in results)


@pytest.mark.parametrize(
    "options",
    [
        {"box": Box(0, 0, -5, 50)},
        {"box": Box(480, 0, 50, 50)},
        {"box": Box(100, -60, 50, 50)},
        {"box": Box(np.nan, 0, 50, 50)},
        {"pins": np.zeros((5, 2))},
        {"pins": np.full((68, 2), np.inf)},
        {"avoid": [np.zeros((68, 3))]},
    ],
)
def test_bad_hints_are_refused(model, face, options):
    with pytest.raises(LandfitError):
        model.fit(face[0], **options)


def test_odd_hints_still_give_a_finite_fit(model, face):
    together = pinned(np.full((68, 2), 50.0), [36, 45])
    for options in ({"box": Box(-9e5, 9, 9e5, 0)}, {"box": Box(5, 5, 1, 1)}, {"pins": together}):
        assert np.isfinite(model.fit(face[0], **options).shape).all()


def test_a_box_holds_against_a_clearer_neighbour(model, face):
    image, truth = face
    left, right = int(truth[:, 0].min()) + 5, int(truth[:, 0].max()) - 5
    pair = np.hstack([cv2.blur(image, (25, 25))[:, : right - 25], image[:, left:]])
    fit = model.fit(pair, Box.around(truth))
    assert abs(fit.shape[:, 0].mean() - truth[:, 0].mean()) < 0.35 * extent(truth)


def test_a_refit_keeps_a_good_shown_pose_that_its_search_misses_and_leaves_a_bad_one(model, strangers):
    sample = strangers.samples[0]
    truth = sample.instances[0].shape
    aside = truth + np.array([1.2 * np.ptp(truth[:, 0]), 0])
    astray = Box(0, 0, 30, 30)
    assert shape_error(model.fit(sample.image, astray).shape, truth, model.scheme) > 30
    for box, shown in ((astray, truth + 2), (Box.around(truth), aside)):
        assert shape_error(model.fit(sample.image, box, shown=shown).shape, truth, model.scheme) < 5
