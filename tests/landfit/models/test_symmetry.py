from dataclasses import replace

import numpy as np
import pytest

from landfit.fitting.initialising.initialiser import CENTRE
from landfit.fitting.initialising.networks import GRID, consult
from landfit.fitting.pixels.orientations import map_around
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.symmetry import Symmetry
from landfit.models import train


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
    leaning, others = train(shifted(faces, 1.5)), shifted(strangers, 1.5)
    assert sideways_error(model, others) < -1.2
    assert abs(sideways_error(leaning, others)) < 0.4
    assert abs(sideways_error(leaning.updated(shifted(faces, 1.5)), others)) < 0.4
    assert abs(sideways_error(leaning, others, adaptation=leaning.adapt(others))) < 0.4


def test_a_pin_where_the_fit_is_moves_nothing(model, strangers):
    leaning, image = replace(model, driver=replace(model.driver, lean=0.02)), strangers.samples[0].image
    free = leaning.fit(image).shape
    pins = np.where(np.arange(68)[:, None] % 8, np.nan, free)
    assert abs((leaning.fit(image, pins=pins).shape - free).mean(axis=0)).max() < 0.2


def test_each_side_says_of_an_image_what_the_other_says_of_its_mirror_image(model, strangers):
    row, shapes, stage = strangers.samples[0], model.driver.shapes, model.driver.initialiser.stages[2]
    order, picture = model.scheme.mirror_order, Picture.of(row.image)

    def clues(picture, shape):
        pose = shapes.pose_of(shape)
        points = pose.undo(shape)
        view = map_around(picture.frame(pose.zoomed(stage.size)), points * stage.size, GRID, 0.0)
        return consult(stage.panel, view, points, CENTRE)

    shape = row.instances[0].shape + (2, -3)  # noqa: RUF005
    seen = clues(picture, shape)
    in_mirror = clues(picture.transformed(np.diag([-1.0, 1])), shape[order] * (-1, 1))[order] * (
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
    assert bool(Symmetry.of(np.array(mean, float), np.array([1, 0, 2]))) == symmetric
