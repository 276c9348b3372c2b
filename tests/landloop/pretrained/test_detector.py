import zipfile
from unittest import mock

import numpy as np
import pytest

from landfit import Box, Dataset, Instance, NoObjectError, PointState, Sample, Scheme, load_model, train
from landfit.errors import LandfitError
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained import teaching
from landfit.fitting.pretrained.backbone import View
from landfit.fitting.pretrained.weights import BACKBONE
from landfit.metrics import shape_error
from landfit.models import METHODS, fit_samples
from landfit.synthetic import draw_faces, draw_group
from support.creatures import KNEE, PAW, TAIL, WIDTH, creature, creatures, errors

NEW = range(100, 106)


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return creatures(tmp_path_factory.mktemp("creatures"), range(1, 14))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def model(graph, labels, cache):
    with mock.patch.object(teaching, "CLOSE_VIEWS", (96,) * 5):
        return train(labels.with_samples(labels.samples[:12]), cache=cache)


@pytest.fixture
def runs():
    """Counts the runs of the backbone."""
    with mock.patch.object(View, "features", autospec=True, side_effect=View.features) as features:
        yield features


@pytest.mark.parametrize("left", [False, True])
def test_limbs_are_placed_in_either_hand(model, left):
    found = np.array(
        [errors(model.fit(image), shape) for image, shape in (creature(x, left=left) for x in NEW)]
    )
    assert np.mean(found < 10) >= 0.9 and np.median(found) < 2.5


def test_a_point_that_is_not_there_is_absent_unless_it_is_pinned(model):
    fits = [[model.fit(creature(seed, tail=tail)[0]) for seed in NEW[:3]] for tail in (True, False)]
    assert [fit.states[TAIL] for each in fits for fit in each] == [PointState.VISIBLE] * 3 + [
        PointState.ABSENT
    ] * 3
    fit, pins = fits[1][0], np.full((8, 2), np.nan)
    assert np.isnan(fit.shape[TAIL]).all() and np.isnan(fit.confidence[TAIL]) and 0 < fit.score <= 1
    pins[TAIL] = creature(NEW[0])[1][TAIL]
    assert model.fit(creature(NEW[0], tail=False)[0], pins=pins).known.all()


def test_two_objects_are_both_found(model):
    (first, one), (second, other) = creature(100), creature(101, left=True)
    fits = sorted(model.fit_all(np.hstack([first, second])), key=lambda fit: fit.box.x)
    truths = one, np.add(other, (WIDTH, 0))
    assert [np.nanmedian(errors(*pair)) < 4 for pair in zip(fits, truths, strict=True)] == [True, True]


def test_an_image_without_the_object_gets_no_fit(model, tmp_path):
    starter, face = load_model("face68"), draw_faces(tmp_path, 1).samples[0].image
    for each, image in [(model, face), (starter, creature(1)[0]), (starter, np.zeros((3, 900), np.uint8))]:
        with pytest.raises(NoObjectError):
            each.fit(image)
        assert each.fit_all(image) == []
    assert model.fit(face, Box(100, 100, 200, 150)).score < 0.05


def test_drags_on_an_open_image_run_no_network_and_leave_good_points_alone(model, runs):
    pixels, shape = creature(102)
    first = model.fit(image := Pyramid.of(pixels))
    runs.reset_mock()
    pins = np.full((8, 2), np.nan)
    pins[PAW] = shape[PAW] + (40, -10)
    fit = model.fit(image, Box.around(first.shape), pins=pins)
    assert not runs.called and (fit.shape[PAW] == pins[PAW]).all() and fit.confidence[PAW] == 1
    assert errors(fit, first.shape)[:KNEE].max() < 2


def test_a_drag_stays_on_its_object_after_a_look_at_its_neighbour(model):
    (first, one), (second, other) = creature(100), creature(101, left=True)  # Nose to nose.
    left, right = int(one[0, 0]) + 10, int(other[0, 0]) - 10
    image = Pyramid.of(np.hstack([first[:, :left], second[:, right:]]))
    fit = model.fit(image, Box.around(one))
    model.fit(image, Box.around(np.add(other, (left - right, 0))))
    pins = np.where(np.arange(8)[:, None] == 0, one, np.nan)
    assert np.nanmedian(errors(model.fit(image, fit.box, pins=pins), one)) < 5


def test_one_more_label_computes_only_its_own_views(model, labels, cache, runs):
    updated = model.updated(labels, cache=cache)
    assert 0 < runs.call_count <= 10 and updated.fitter.detector.marker is not model.fitter.detector.marker
    assert np.median(errors(updated.fit(creature(100)[0]), creature(100)[1])) < 2.5
    assert model.updated(labels, pretrained=False).fitter.detector is model.fitter.detector


def test_a_file_names_the_weights_and_fits_as_the_model_did_also_after_a_fork(model, labels, tmp_path):
    model.save(path := tmp_path / "model")
    assert BACKBONE in zipfile.ZipFile(path).read("document.json").decode() and path.stat().st_size < 2e6
    files = [Sample(each.image) for each in labels.samples[:2]]
    for fitted, _ in fit_samples(load_model(path), files, fork=True):
        np.testing.assert_array_equal(fitted.instances[0].shape, model.fit(fitted.image).shape)
    assert load_model(path, pretrained=False).backbone is None


@pytest.mark.parametrize("method", METHODS[1:])
def test_every_method_starts_from_the_detector_and_can_be_adapted(model, labels, method):
    other, (image, shape) = model.with_method(method, labels), creature(103)
    fit = other.fit(image, adaptation=other.adapt(labels.with_samples(labels.samples[:3])))
    assert other.backbone and np.median(errors(fit, shape)) < 5


def test_a_detector_is_refused_labels_that_lack_a_point(model, labels):
    with pytest.raises(LandfitError, match="no label has 'tail'"):
        model.with_detector(labels.with_samples(labels.samples[2::3]))


def test_one_label_of_one_point_trains(graph, labels):
    image, (label,) = labels.samples[0].image, labels.samples[0].instances
    eye = Instance.from_shape(label.shape[1:2], box=Box(*label.shape[1] - 30, 60, 60))
    with mock.patch.object(teaching, "CLOSE_VIEWS", (24,) * 5):
        model = train(Dataset(Scheme.numbered(1), (Sample(image, (eye,)),)))
    pixels, shape = creature(104)
    assert model.backbone and errors(model.fit(pixels), shape[1:2])[0] < 5


def test_the_starter_runs_the_network_only_on_hard_faces(graph, runs, tmp_path):
    starter = load_model("face68")
    for face in draw_faces(tmp_path / "easy", 3, seed=3, people=3):
        starter.fit(face.image)
    assert not runs.called
    hard = draw_faces(tmp_path / "hard", 8, seed=4, people=8, hard=True)
    fused, alone = (
        np.mean(
            [
                shape_error(
                    each.fit(x.image, Box.around(x.instances[0].shape)).shape,
                    x.instances[0].shape,
                    hard.scheme,
                )
                for x in hard
            ]
        )
        for each in (starter, starter.without_detector())
    )
    assert runs.called and fused < alone
    assert len(starter.fit_all(draw_group(tmp_path / "group.png", 3).image)) == 3
