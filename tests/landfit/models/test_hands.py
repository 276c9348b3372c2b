from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landfit import Box, Dataset, NoObjectError, Scheme, load_model, load_scheme, train
from landfit.fitting.geometry import Pose
from landfit.fitting.hands import Hands, mirror_order, reflected
from landfit.fitting.pretrained.augmentation import symmetry_of
from landfit.fitting.training_set import TrainingSet
from support.creatures import creature, creatures, errors

BODY = [0, 1, 3]


@pytest.fixture(scope="module")
def right_handed(tmp_path_factory):
    return train(creatures(tmp_path_factory.mktemp("right"), range(1, 13)))


@given(st.lists(st.tuples(st.booleans(), st.floats(-3, 3)), min_size=1, max_size=12))
def test_hands_are_told_apart_at_any_angle(poses):
    wing = np.array([[0, 0], [100, -5], [220, -40], [240, 10], [150, 70], [60, 35], [130, 5.0]])
    shapes = np.array(
        [Pose(np.exp(1j * angle), 7).apply(reflected(wing) if left else wing) for left, angle in poses]
    )
    left, other = np.array([left for left, _ in poses]), Hands.of(shapes).are_other(shapes)
    assert (other == left).all() or (other != left).all()
    assert other.mean() <= 0.5


def test_the_pairs_of_a_symmetric_object_are_found_from_its_shapes(faces):
    shapes = np.array([each.instances[0].shape for each in faces])
    assert Hands.of(shapes).reference is None
    assert mirror_order(shapes).tolist() == load_scheme("face68").mirror_order.tolist()
    assert mirror_order(np.array([creature(seed)[1] for seed in range(20)])) is None


def test_as_many_of_each_hand_make_no_symmetric_object(tmp_path):
    mixed = creatures(tmp_path, range(12), left=range(0, 12, 2))
    assert symmetry_of(TrainingSet.of(mixed, mixed.scheme)) is None


def test_an_update_that_brings_the_other_hand_looks_for_it(right_handed, tmp_path):
    fitter = right_handed.fitter
    one_handed = replace(right_handed, fitter=replace(fitter, hands=replace(fitter.hands, either=False)))
    image, shape = creature(40, left=True)
    model = one_handed.updated(creatures(tmp_path, range(1, 7), left=(1, 2)))
    assert errors(model.fit(image), shape)[BODY].max() < 4


def test_the_other_hand_is_fitted_with_no_label_of_it(right_handed, tmp_path):
    right_handed.save(tmp_path / "model")
    image, shape = creature(40, left=True)
    pins = np.where(np.arange(8)[:, None] == 0, shape, np.nan)
    model = load_model(tmp_path / "model")
    fits = (
        model.fit(image),
        model.fit(image, Box.around(shape)),
        model.fit(image, pins=pins),
        *model.fit_all(image),
    )
    assert [errors(fit, shape)[BODY].max() < 4 for fit in fits] == [True] * 4


def test_a_mixed_set_trains_whole_and_can_be_updated_and_adapted(tmp_path):
    mixed = creatures(tmp_path, range(1, 15), left=range(1, 15, 2))
    model = train(mixed.with_samples(mixed.samples[:12])).updated(mixed)
    adaptation = model.adapt(mixed.with_samples(mixed.samples[:6:2]))
    assert not model.left_out and not adaptation.left_out
    for left in (False, True):
        image, shape = creature(41, left=left)
        assert errors(model.fit(image, adaptation=adaptation), shape)[BODY].max() < 4


def test_points_on_one_half_of_a_face_are_never_fitted_on_the_other(faces, strangers):
    half = np.r_[0:9, 17:22, 27:32, 36:42, 48:52]
    rows = (each.__class__(each.image, (each.instances[0].reordered(half),)) for each in faces)
    model = train(Dataset(Scheme.numbered(len(half)), tuple(rows)))
    assert not model.fitter.hands.either
    for row in strangers.samples[:4]:
        assert np.median(errors(model.fit(row.image), row.instances[0].shape[half])) < 6


def test_clutter_and_other_objects_get_no_fit(right_handed, model, strangers):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(300, 300)), (0, 0), 3) * 400 + 128
    for fitter, image in [
        (right_handed, strangers.samples[0].image),
        (model, creature(1)[0]),
        (model, noise.clip(0, 255).astype(np.uint8)),
    ]:
        with pytest.raises(NoObjectError):
            fitter.fit(image)
        assert fitter.fit_all(image) == []
