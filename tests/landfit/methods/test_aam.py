from dataclasses import replace

import numpy as np
import pytest

from landfit.errors import LandfitError
from landfit.methods.aam import Appearance, appearance_parameters
from landfit.methods.deformation import POSE_AXES, Deformation
from landfit.records import Instance
from support.patterns import POINTS, bent, bent_dataset, crops_and_shapes, dataset_of


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return bent_dataset(tmp_path_factory.mktemp("bent"))


def test_combined_parameters_give_back_the_shape_and_the_texture(training):
    crops, shapes = crops_and_shapes(training)
    model = Appearance.train(crops, Deformation.of(shapes, 40, 5), 40, 3)
    shape, look = np.arange(5.0), np.array([2, -1, 3], np.float32)
    combined = model.combine(shape, model.mean_texture + look @ model.texture_axes)
    assert len(combined) == len(model.deformation.axes) - POSE_AXES + 3
    np.testing.assert_allclose(combined @ model.shape_modes, shape, atol=1e-6)
    np.testing.assert_allclose(combined @ model.texture_modes, look, atol=0.01)


def test_parameters_follow_the_object_and_not_its_pose(training, tmp_path):
    others = [bent(bend=5j), bent(1.1 * np.exp(0.3j), 6 - 4j, bend=5j), bent(bend=-5j)]
    own, (plain, posed, different) = appearance_parameters(training, dataset_of(tmp_path, others))
    assert own.shape == (len(training), len(plain))
    assert np.linalg.norm(posed - plain) < 0.2 * np.linalg.norm(different - plain)


def test_there_is_a_row_for_each_instance_even_with_points_missing(training):
    first, second = training.samples[:2]
    partial = first.instances[0].shape.copy()
    partial[5] = np.nan
    samples = [
        replace(first, instances=(*first.instances, Instance.from_shape(partial))),
        replace(second, instances=()),
    ]
    own, (whole, estimated) = appearance_parameters(training, training.with_samples(samples))
    np.testing.assert_allclose(whole, own[0], atol=1e-4)
    assert np.linalg.norm(estimated - whole) < 0.3 * np.linalg.norm(whole)


def test_a_shape_that_cannot_be_described_is_an_error_and_not_a_missing_row(training):
    first = training.samples[0]
    sample = replace(first, instances=(*first.instances, Instance.from_shape(POINTS * np.nan)))
    with pytest.raises(LandfitError, match=r"0\.png has too few points"):
        appearance_parameters(training, training.with_samples([sample]))
