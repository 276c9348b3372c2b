from dataclasses import replace

import numpy as np
import pytest

from landfit.errors import ImageError, LandfitError
from landfit.fitting import training_set
from landfit.formats import read_dataset
from landfit.metrics import shape_error
from landfit.models import train
from landfit.records import Box, Instance, PointState, Scheme
from support.patterns import POINTS, bent, bent_dataset, dataset_of, gap


def without(dataset, missing):
    """The dataset with the points `missing(index)` of each shape removed."""
    samples = []
    for index, sample in enumerate(dataset):
        shape = sample.instances[0].shape.copy()
        shape[missing(index)] = np.nan
        samples.append(replace(sample, instances=(Instance.from_shape(shape),)))
    return dataset.with_samples(samples)


@pytest.mark.parametrize("points", [[5], [4, 7], [0, 5, 10, 15], list(range(16))])
def test_one_shape_of_any_few_points_is_enough(tmp_path, points):
    model = train(bent_dataset(tmp_path, 1, POINTS[points]))
    image, truth = bent(1.1 * np.exp(0.15j), 6 - 4j, points=POINTS[points])
    fit = model.fit(image)
    assert gap(fit.shape, truth) < 2.5
    assert gap(model.fit(image, fit.box).shape, truth) < 2.5


def test_a_dense_scheme_is_fitted(tmp_path):
    points = np.random.default_rng(0).uniform(60, 160, (260, 2))
    image, truth = bent(0.9, 5j, 3, points)
    assert gap(train(bent_dataset(tmp_path, 3, points)).fit(image).shape, truth) < 1


def test_missing_points_are_fitted_once_any_shape_has_them(tmp_path):
    whole = bent_dataset(tmp_path)
    model = train(without(whole, lambda index: [3, 4 + index]))
    image, truth = bent(bend=3j)
    fit = model.fit(image)
    assert fit.states[3] == PointState.UNLABELLED and np.isnan(fit.shape[3]).all()
    assert gap(np.delete(fit.shape, 3, 0), np.delete(truth, 3, 0)) < 1
    assert gap(model.updated(without(whole, lambda index: [3] if index else [])).fit(image).shape, truth) < 1


def test_every_instance_of_a_sample_trains(tmp_path):
    (left, first), (right, second) = bent(bend=4), bent(bend=-4)
    dataset = dataset_of(tmp_path, [(np.hstack([left, right]), first)])
    shapes = (first, second + np.array([left.shape[1], 0]), np.empty((0, 2)), first * np.nan)
    sample = replace(dataset.samples[0], instances=tuple(map(Instance.from_shape, shapes)))
    model = train(dataset.with_samples([sample]))
    assert model.label_count == len(model.fit_all(sample.image)) == 2


def test_boxes_are_read_as_the_training_boxes_were_drawn(tmp_path):
    dataset, far = bent_dataset(tmp_path, 2), Box(-200, -300, 500, 500)
    samples = [replace(each, instances=(each.instances[0].replace(box=far),)) for each in dataset]
    model, (image, truth) = train(dataset.with_samples(samples)), bent(bend=2)
    assert max(gap(model.fit(image, box).shape, truth) for box in (far, Box.around(truth))) < 1


def test_an_update_learns_new_labels_and_keeps_the_initialiser(model, faces, strangers):
    updated = model.updated(faces.with_samples(faces.samples + strangers.samples[:8]))
    assert updated.fitter.initialiser is model.fitter.initialiser and updated.label_count == 24

    def error(each):
        rest = strangers.samples[8:]
        return np.mean(
            [shape_error(each.fit(x.image).shape, x.instances[0].shape, faces.scheme) for x in rest]
        )

    assert error(updated) < 0.95 * error(model)


def test_training_repeats_itself_and_reports_progress(tmp_path):
    dataset, steps = bent_dataset(tmp_path, 2), []
    train(dataset, cache=tmp_path / "cache", progress=lambda _, done: steps.append(done)).save(tmp_path / "a")
    train(dataset, cache=tmp_path / "cache").save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert steps == sorted(steps) and steps[-1] == 1


def test_a_large_set_is_sampled_without_losing_a_rare_point(tmp_path, monkeypatch):
    monkeypatch.setattr(training_set, "MAX_SHAPES", 3)
    for rare in range(8):
        dataset = without(bent_dataset(tmp_path), lambda index, rare=rare: [] if index == rare else [3])
        kept = training_set.TrainingSet.of(dataset, dataset.scheme).objects
        assert len(kept) == 3 and any(each.instance.known.all() for each in kept)


def test_unusable_training_data_is_explained(tmp_path):
    dataset = bent_dataset(tmp_path, 2)
    with pytest.raises(LandfitError, match="no labelled points"):
        train(without(dataset, lambda _: slice(None)))
    with pytest.raises(LandfitError, match="no method 'magic'"):
        train(dataset, "magic")
    with pytest.raises(LandfitError, match="16 points are not the 2 of other"):
        train(dataset, scheme=Scheme("other", ("a", "b")))
    with pytest.raises(LandfitError, match="two points that are apart"):
        train(
            dataset.with_samples([replace(dataset.samples[0], instances=(Instance.from_shape(0 * POINTS),))])
        )
    dataset.samples[1].image.write_bytes(b"not an image")
    with pytest.raises(ImageError, match=r"training image.*1\.png"):
        train(dataset)


def test_fifty_web_photos_train_a_model_for_others(shared):
    rows = read_dataset(shared / "data/wild68/labels.csv", "face68", "train")
    model = train(rows.with_samples(rows.samples[:50]))
    others = [(each.image, each.instances[0]) for each in rows.samples[842:] if "lfpw" in each.name][:100]
    errors = [
        shape_error(model.fit(image, truth.box).shape, truth.shape, rows.scheme) for image, truth in others
    ]
    assert np.median(errors) < 3.8


def test_an_update_keeps_the_frame_when_objects_lie_at_any_angle(tmp_path):
    dataset = dataset_of(tmp_path, [bent(np.exp(1j * angle)) for angle in (0, 1.5, 2, 2.5)])
    model = train(dataset.with_samples(dataset.samples[:1])).updated(dataset)
    image, truth = bent(np.exp(2.2j), bend=2)
    assert gap(model.fit(image).shape, truth) < 1.5
