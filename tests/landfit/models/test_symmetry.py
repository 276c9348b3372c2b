from dataclasses import replace

import numpy as np
import pytest

from landfit.fitting.geometry import distances
from landfit.fitting.initialising.initialiser import CENTRE
from landfit.fitting.initialising.networks import GRID, information_terms
from landfit.fitting.pixels.features import map_around
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.training_set import TrainingSet
from landfit.models import train
from landfit.records import Dataset, Instance, Scheme


def shifted(dataset, pixels):
    return dataset.with_samples(
        [
            replace(
                row,
                instances=[each.replace(shape=each.shape + np.array([pixels, 0])) for each in row.instances],
            )
            for row in dataset
        ]
    )


def sideways_error(model, dataset, **options):
    errors = [model.fit(row.image, **options).shape - row.instances[0].shape for row in dataset]
    return np.median(np.array(errors)[..., 0])


def test_fits_lean_as_the_labels_do(model, faces, strangers):
    biased, others = train(shifted(faces, 1.5)), shifted(strangers, 1.5)
    assert sideways_error(model, others) < -1.2
    assert abs(sideways_error(biased, others)) < 0.4
    assert abs(sideways_error(biased.updated(shifted(faces, 1.5)), others)) < 0.4
    assert abs(sideways_error(biased, others, adaptation=biased.adapt(others))) < 0.4


def test_a_pin_where_the_fit_is_moves_nothing(model, strangers):
    biased, image = (
        replace(model, fitter=replace(model.fitter, label_bias=0.02)),
        strangers.samples[0].image,
    )
    free = biased.fit(image).shape
    pins = np.where(np.arange(68)[:, None] % 8, np.nan, free)
    assert abs((biased.fit(image, pins=pins).shape - free).mean(axis=0)).max() < 0.2


def test_each_side_says_of_an_image_what_the_other_says_of_its_mirror_image(model, strangers):
    row, shapes, stage = strangers.samples[0], model.fitter.shapes, model.fitter.initialiser.stages[2]
    order, pyramid = model.scheme.mirror_order, Pyramid.of(row.image)

    def terms(pyramid, shape):
        pose = shapes.pose_of(shape)
        points = pose.undo(shape)
        view = map_around(pyramid.frame(pose.zoomed(stage.size)), points * stage.size, GRID, 0.0)
        return information_terms(stage.layers, view, points, CENTRE)

    shape = row.instances[0].shape + (2, -3)  # noqa: RUF005
    seen = terms(pyramid, shape)
    in_mirror = terms(pyramid.transformed(np.diag([-1.0, 1])), shape[order] * (-1, 1))[order] * (
        1,
        -1,
        1,
        -1,
        1,
    )
    paired = order != np.arange(68)
    for column in range(5):
        assert np.corrcoef(seen[paired, column], in_mirror[paired, column])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("mean", "symmetric"), [([[-1, 0], [1, 0], [0, 1]], True), ([[0, -1], [0, 1], [1, 0]], False)]
)
def test_only_an_upright_mean_is_symmetric(mean, symmetric):
    assert Symmetry(np.array([1, 0, 2]), np.zeros(3, bool)).holds_for(np.array(mean, float)) == symmetric


def with_cheek(dataset):
    """With a 69th point on one cheek, and the same mirror pairs."""

    def extended(row):
        shape = row.instances[0].shape
        cheek = shape[[2, 31, 41]].mean(axis=0)
        return replace(row, instances=(Instance.from_shape([*shape, cheek], box=row.instances[0].box),))

    scheme = replace(dataset.scheme, points=(*dataset.scheme.points, "cheek"), template=None)
    return Dataset(scheme, tuple(map(extended, dataset)))


@pytest.mark.parametrize("count", [1, 16])
def test_only_an_unpaired_point_off_the_axis_is_missing_from_mirrored_copies(faces, count):
    dataset = with_cheek(faces.with_samples(faces.samples[:count]))
    training = TrainingSet.of(dataset, dataset.scheme)
    own, mirrored, *_ = training.symmetry.with_mirrored(training.crops)
    assert own.known.all() and np.flatnonzero(~mirrored.known).tolist() == [68]


def test_a_point_whose_partner_was_never_labelled_is_one_sided(faces):
    points = np.delete(np.arange(68), 45)
    assert np.flatnonzero(TrainingSet.of(faces, faces.scheme, points).symmetry.one_sided).tolist() == [36]


@pytest.mark.parametrize("points", [range(69), [36, 45, 68]])
def test_a_one_sided_point_is_fitted_on_its_own_side(faces, strangers, points):
    def chosen(dataset):
        names = tuple(dataset.scheme.points[point] for point in points)
        return (
            dataset if len(names) == 69 else dataset.in_scheme(Scheme("few", names, mirror_pairs=((0, 1),)))
        )

    model, others = train(chosen(with_cheek(faces))), chosen(with_cheek(strangers))
    truths = [row.instances[0] for row in others]
    fits = [model.fit(row.image, truth.box).shape for row, truth in zip(others, truths, strict=True)]
    errors = [
        distances(fit, truth.shape)[-1] / truth.box.size for fit, truth in zip(fits, truths, strict=True)
    ]
    assert np.median(errors) < 0.03
