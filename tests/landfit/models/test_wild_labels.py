from dataclasses import replace

import cv2
import numpy as np
import pytest

from landfit.errors import LandfitError
from landfit.fitting.screening import screened
from landfit.formats import read_dataset
from landfit.metrics import shape_error
from landfit.models import load_adaptation, load_model, train
from landfit.records import Box, Instance
from landfit.schemes import load_scheme
from support.patterns import POINTS, bent, bent_dataset, dataset_of, gap

MIRROR = load_scheme("face68").mirror_order


def changed(dataset, rows, change):
    """The dataset with `change(shape)` as the label of each of `rows`."""
    samples = list(dataset)
    for row in rows:
        (label,) = samples[row].instances
        wild = Instance.from_shape(change(label.shape.copy()), box=label.box, source=f"labels.csv:{row + 2}")
        samples[row] = replace(samples[row], instances=(wild,))
    return dataset.with_samples(samples)


def typo(point, change):
    def edit(shape):
        shape[point] = change(shape[point])
        return shape

    return edit


def left_out(dataset):
    return [(each.sample, each.points) for each in screened(dataset, dataset.scheme)[1]]


@pytest.mark.parametrize(
    ("change", "points"),
    [
        (typo(30, lambda point: point * (100, 1)), ("nose_tip",)),
        (typo(30, lambda point: point * 1e9), ("nose_tip",)),
        (typo(30, lambda point: np.add(point, (0, 200))), ("nose_tip",)),
        (typo(8, lambda point: point * 0), ("chin",)),
        (typo([36, 45], lambda points: points[::-1]), ("right_eye_outer", "left_eye_outer")),
        (lambda shape: shape[:, ::-1], ()),
        (lambda shape: shape[MIRROR], ()),
        (lambda shape: shape * 3, ()),
        (lambda shape: shape / 480, ()),
        (lambda shape: np.roll(shape, 20, axis=0), ()),
        (lambda shape: shape / 2 - (50, 60), ()),
    ],
)
def test_only_the_wild_label_is_left_out(faces, change, points):
    assert left_out(changed(faces, [5], change)) == [(5, points)]


def test_two_alike_mistakes_do_not_vouch_for_each_other(faces):
    assert left_out(changed(faces, [0, 9], lambda shape: shape[MIRROR])) == [(0, ()), (9, ())]


def test_a_shape_on_the_wrong_image_is_left_out_but_a_negative_image_is_kept(faces, tmp_path):
    def with_image(pixels):
        cv2.imwrite(str(path := tmp_path / f"{pixels.sum()}.png"), pixels)
        return faces.with_samples([*faces.samples[1:], replace(faces.samples[0], image=path)])

    pixels = cv2.imread(str(faces.samples[0].image))
    assert left_out(with_image(np.roll(pixels, 150, axis=1))) == [(15, ())]
    assert left_out(with_image(255 - pixels)) == []


def test_a_rare_pose_is_kept_once_three_shapes_have_it(tmp_path):
    raised = POINTS - np.outer(np.arange(16) == 0, (45, 45))
    usual = [bent(bend=bend) for bend in np.linspace(-3, 3, 37)]
    rare = [bent(bend=bend, points=raised) for bend in (-1, 0, 1)]
    assert left_out(dataset_of(tmp_path, usual + rare[:1])) == [(37, ("0",))]
    assert left_out(dataset_of(tmp_path, usual + rare)) == []


def test_a_typo_in_the_only_label_costs_only_its_point(tmp_path):
    model = train(changed(bent_dataset(tmp_path, 1), [0], typo(3, lambda point: point * 100)))
    image, truth = bent(bend=2)
    fit = model.fit(image)
    assert np.flatnonzero(~fit.known).tolist() == [3] and gap(fit.shape[4:], truth[4:]) < 2


def test_a_wild_label_moves_neither_error_nor_score_and_is_named(model, faces, strangers, tmp_path, caplog):
    def quality(each):
        fits = [each.fit(row.image, row.instances[0].box) for row in strangers]
        errors = [
            shape_error(fit.shape, row.instances[0].shape, each.scheme)
            for fit, row in zip(fits, strangers, strict=True)
        ]
        return np.mean(errors), np.median([fit.score for fit in fits])

    wild = changed(faces, [5], typo(30, lambda point: point * (100, 1)))
    trained, (error, score) = train(wild), quality(model)
    assert caplog.messages == [
        f"labels.csv:7 ({faces.samples[5].name}): left out point nose_tip, as it is far outside the image."
    ]
    trained.save(tmp_path / "model")
    for each in (load_model(tmp_path / "model"), model.updated(wild)):
        assert [(x.sample, x.instance, x.points) for x in each.left_out] == [(5, 0, ("nose_tip",))]
        assert quality(each)[0] < 1.03 * error and abs(quality(each)[1] - score) < 0.05
    assert trained.updated(faces).left_out == ()


def test_an_adaptation_of_few_shapes_is_judged_by_the_models_examples(model, strangers, tmp_path):
    own = strangers.with_samples(strangers.samples[:6:2])
    model.adapt(changed(own, [2], lambda shape: shape[MIRROR])).save(tmp_path / "person")
    wild, clean = load_adaptation(tmp_path / "person"), model.adapt(own.with_samples(own.samples[:2]))
    assert [(each.sample, each.points) for each in wild.left_out] == [(2, ())] and not clean.left_out
    first, second = (model.fit(strangers.samples[8].image, adaptation=each).shape for each in (wild, clean))
    np.testing.assert_allclose(first, second, atol=0.05)


def test_indices_count_bare_boxes_and_held_out_rows(model, faces):
    samples = list(changed(faces, [5], lambda shape: shape[MIRROR]))
    bare = Instance.from_shape([], box=Box(0, 0, 9, 9))
    samples[5] = replace(samples[5], instances=(bare, *samples[5].instances))
    samples[0] = replace(samples[0], fields={"split": "test"})
    updated = model.updated(faces.with_samples(samples))
    assert [(each.sample, each.instance) for each in updated.left_out] == [
        (5, 1)
    ] and updated.label_count == 14


def test_labels_of_larger_images_are_refused(faces):
    with pytest.raises(LandfitError, match=r"% of the points lie outside their images, as in labels\.csv:"):
        train(changed(faces, range(16), lambda shape: shape * 4))


@pytest.mark.parametrize("name", ["hard68", "tiger12", "mouse17", "openfield4", "trilobite16", "body14"])
def test_true_shapes_of_turned_faces_and_moving_animals_are_kept(shared, name):
    assert left_out(read_dataset(shared / "data" / name / "labels.csv", split="test")) == []
