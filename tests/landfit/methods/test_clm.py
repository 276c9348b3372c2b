from dataclasses import replace

import numpy as np
import pytest

from landfit.fitting.pixels.pyramid import Pyramid
from landfit.methods.clm import WINDOW, Level, settle
from support.patterns import bent, bent_dataset, crops_and_shapes


@pytest.fixture(scope="module")
def level(tmp_path_factory):
    return Level.train(*crops_and_shapes(bent_dataset(tmp_path_factory.mktemp("bent"))), 100)


def peaks_at(places):
    responses = np.exp(-0.5 * ((WINDOW - places[:, None]) ** 2).sum(axis=-1)).astype(np.float32)
    return responses / responses.sum(axis=1, keepdims=True)


def test_response_maps_peak_where_the_points_went(level):
    image, truth = bent()
    responses = level.responses(Pyramid.of(image), *level.deformation.framed(truth - (3, -1.5)))
    np.testing.assert_allclose(responses.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(WINDOW[responses.argmax(axis=1)], [(3, -1.5)] * len(truth))


def test_mean_shift_climbs_to_peaks_between_the_places_asked(level):
    mean = level.deformation.mean
    points, _ = settle(level.deformation, mean, peaks_at(np.tile([2.2, -3.4], (len(mean), 1))))
    np.testing.assert_allclose(points - mean, [(2.2, -3.4)] * len(mean), atol=0.1)


def test_the_prior_overrules_one_mistaken_expert_and_exposes_it(level):
    mean = level.deformation.mean
    places = np.zeros_like(mean)
    places[5] = (6, 6)
    stiff = replace(level.deformation, variances=level.deformation.variances.clip(max=0.1))
    points, density = settle(stiff, mean, peaks_at(places))
    assert np.linalg.norm(points[5] - mean[5]) < 2
    assert density[5] < 0.01 * np.median(density)
